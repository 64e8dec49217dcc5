/* A moe case: everything that decides its problem and its data. Zero is the plain choice. */
#ifndef CONFORMANCE_MOE_SPEC_H
#define CONFORMANCE_MOE_SPEC_H

#include "patterns.h"
#include "problem.h"
#include "routing.h"
#include "weight_forms.h"

typedef struct moe_shape {
    int64_t tokens;
    int64_t hidden;
    int64_t intermediate;
    int64_t experts;
    int64_t top_k;
} moe_shape;

typedef struct activation_form {
    gemmrt_activation kind;
    float alpha;
    float beta;
    float limit;
} activation_form;

/* Each activation, with and without its parameters. The first is gpt-oss's. */
enum { ACTIVATION_FORMS = 7 };
extern const activation_form activation_forms[ACTIVATION_FORMS];

typedef struct moe_spec {
    moe_shape shape;
    int64_t mapped_experts;
    routing_kind routing;
    gemmrt_dtype input; /* the weights' fp8, if x_scale is set */
    gemmrt_dtype output;
    gemmrt_dtype ids;
    gemmrt_dtype topk_weights;
    gemmrt_dtype w13_bias;
    gemmrt_dtype w2_bias;
    scale_style x_scale;
    weight_form weights;
    bool split_scales; /* w13's blocks have I rows: a scale for gate, and one for up */
    bool shuffled;
    bool prepared;
    int w2_exponent;      /* shifts w2's scales by this power of two */
    line_padding padding; /* of every matrix */
    looseness loose;
    bool interleaved;
    activation_form activation;
    quantize_controls controls;
    /* Of x and w13. w2 is a probe if w13 is one, and normal otherwise. */
    data_kind data;
    uint32_t plan_flags;
    int32_t compute_units;
} moe_spec;

typedef enum moe_weight { MOE_W13, MOE_W2 } moe_weight;

/* PAD_FAR_LINES is for x and y alone, and PAD_FAR_BATCH for the weights. */
static inline matrix_style token_style(const moe_spec *spec)
{
    return (matrix_style){.padding = spec->padding == PAD_FAR_BATCH ? PAD_NONE : spec->padding};
}

static inline matrix_style weight_style(const moe_spec *spec)
{
    return (matrix_style){spec->shuffled ? SHUFFLED : ROW_MAJOR,
                          spec->padding == PAD_FAR_LINES ? PAD_NONE : spec->padding, false};
}

/* `turn` steps through the dtypes of x, and through the two kinds of data that hold an fp8 layer
 * to a tight bound. */
moe_spec varied_moe(weight_form form, moe_shape shape, size_t turn);

extents weight_extents(moe_shape shape, moe_weight which);
gemmrt_convert_desc describe_moe_checkpoint(const moe_spec *spec, moe_weight which);

/* `request` points to `desc`. */
void describe_moe(const moe_spec *spec, gemmrt_moe_desc *desc, problem_request *request);

/* Adds a case that is named after its spec, at the level of its work or else at `lowest`. */
void add_moe_at(const char *prefix, const moe_spec *spec, check_fn check, size_level lowest);

#endif
