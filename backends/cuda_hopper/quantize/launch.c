/* Loads and launches the quantisation kernels. */
#include <stdio.h>

#include "cuda_hopper/quantize/plan.h"
#include "kit/problems.h"

extern const unsigned char quantize_cubin[];

static const char *const family_names[QUANTIZE_FAMILY_COUNT] = {"1x128", "blocks", "general"};

static const struct {
    const char *name;
    gemmrt_dtype dtype;
    bool silu;
} variants[] = {
#define VARIANT_ENTRY(variant, dtype, silu) {#variant, dtype, silu},
    QUANTIZE_VARIANTS(VARIANT_ENTRY)
#undef VARIANT_ENTRY
};
_Static_assert(COUNT_OF(variants) == QUANTIZE_VARIANT_COUNT, "count the variants");

typedef struct quantize_kernels {
    CUfunction functions[QUANTIZE_FAMILY_COUNT][QUANTIZE_VARIANT_COUNT];
} quantize_kernels;

static gemmrt_status load(gemmrt_plugin_device *device, void *memory)
{
    quantize_kernels *kernels = memory;
    for (int family = 0; family < QUANTIZE_FAMILY_COUNT; family++) {
        for (int variant = 0; variant < QUANTIZE_VARIANT_COUNT; variant++) {
            char name[64];
            (void)snprintf(name, sizeof name, "quantize_%s_%s", family_names[family],
                           variants[variant].name);
            KIT_TRY(hopper_load_kernel(device, quantize_cubin, name, 0,
                                       &kernels->functions[family][variant]));
        }
    }
    return GEMMRT_OK;
}

static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    (void)dtype;
    *fast = KIT_USUAL_SCALES | KIT_ANY_SCHEDULE | GEMMRT_FEATURE_SILU_MUL |
            GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_GIVEN_SCALE | GEMMRT_FEATURE_SCALE_16BIT |
            GEMMRT_FEATURE_SCALE_E8M0;
    *supported = *fast | KIT_ANY_LAYOUT;
    return GEMMRT_OK;
}

static int find_variant(const gemmrt_quantize_desc *desc)
{
    bool silu = (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) != 0;
    int variant = QUANTIZE_VARIANT_COUNT - 1;
    while (variant > 0 &&
           (variants[variant].dtype != desc->in.dtype || variants[variant].silu != silu)) {
        variant--;
    }
    return variant;
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    const quantize_kernels *kernels = query->kernels;
    quantize_plan *plan = memory;
    quantize_family family = QUANTIZE_GENERAL;
    KIT_TRY(quantize_choose(query, name, plan, &family));
    plan->grid.function = kernels->functions[family][find_variant(query->request->desc)];
    return GEMMRT_OK;
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const quantize_plan *plan = memory;
    const gemmrt_quantize_args *args = call;
    quantize_params params = plan->params;
    params.in = args->in;
    params.out = args->out;
    params.scale = args->scale;
    params.group_starts = args->group_starts;
    params.group_rows = args->group_rows;
    params.part_maxima = args->workspace;
    params.step = QUANTIZE_ONLY_STEP;
    if (quantize_measures_apart(&params)) {
        params.step = QUANTIZE_MEASURE_STEP;
        KIT_TRY(hopper_launch(&plan->grid, args->stream, (void *[]){&params}));
        params.step = QUANTIZE_CONVERT_STEP;
    }
    return hopper_launch(&plan->grid, args->stream, (void *[]){&params});
}

const kit_operation quantize_operation = {
    .kind = GEMMRT_OP_QUANTIZE,
    .kernels_bytes = sizeof(quantize_kernels),
    .plan_bytes = sizeof(quantize_plan),
    .load = load,
    .features = features,
    .candidates = quantize_candidates,
    .plan = make_plan,
    .launch = launch,
};
