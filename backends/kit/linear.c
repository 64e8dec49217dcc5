/* Linear from the plugin's own operations: its quantisation into the workspace, and then its GEMM.
 * A candidate is named after the GEMM's; the quantisation is the cheapest there is. */
#include "common/operations.h"
#include "kit/backend.h"
#include "kit/problems.h"

#include <stdio.h>
#include <string.h>

#define PREFIX "composed-"

enum { NAME_BYTES = 128, NOTE_BYTES = 256, ROW_ALIGNMENT = 16, PART_ALIGNMENT = 256 };

/* The workspace holds the quantised x, its scales, and then what either step needs for itself. */
typedef struct linear_plan {
    gemmrt_plugin_plan *quantize; /* NULL if x is multiplied as it is */
    gemmrt_plugin_plan *gemm;
    uint64_t scales_offset;
    uint64_t steps_offset;
    bool given_scale;
} linear_plan;

typedef struct composition {
    const kit_query *query;
    gemmrt_plugin_device *device;
    gemmrt_plan_options options;
    gemmrt_quantize_desc quantize;
    gemmrt_gemm_desc gemm;
    linear_plan plan;
    char quantizer[NAME_BYTES]; /* empty without one */
    gemmrt_candidate quantizing;
} composition;

static gemmrt_scale scale_of_x(const gemmrt_linear_desc *desc)
{
    if (desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return (gemmrt_scale){GEMMRT_F32, 0, GEMMRT_WHOLE_AXIS, GEMMRT_WHOLE_AXIS, 0, 0, 0};
    }
    const int64_t multiple = kit_table->x_scale_row_multiple;
    gemmrt_scale scale = multiple > 0 ? gemmrt_scale_blocks_transposed(1, desc->x_block_k,
                                                                       round_up(desc->m, multiple))
                                      : gemmrt_scale_blocks(1, desc->x_block_k, desc->k);
    scale.stride_mn = desc->m > 1 ? scale.stride_mn : 0;
    scale.stride_k = desc->k > scale.block_k ? scale.stride_k : 0;
    return scale;
}

static gemmrt_request step_request(const composition *self, gemmrt_operation kind)
{
    const void *desc = kind == GEMMRT_OP_GEMM ? (const void *)&self->gemm : &self->quantize;
    return (gemmrt_request){sizeof(gemmrt_request), kind, desc, &self->options,
                            self->query->request->features & operation_of(kind)->features};
}

static void keep_cheapest_quantizer(void *context, const gemmrt_candidate *candidate)
{
    composition *self = context;
    if (self->quantizer[0] == '\0' ||
        candidate->estimated_microseconds < self->quantizing.estimated_microseconds) {
        (void)snprintf(self->quantizer, sizeof self->quantizer, "%s", candidate->kernel);
        self->quantizing = *candidate;
    }
}

static gemmrt_status add_quantization(composition *self, const gemmrt_linear_desc *desc)
{
    const gemmrt_scale scale = self->gemm.a_scale = scale_of_x(desc);
    self->gemm.a = gemmrt_row_major(desc->weight.dtype, round_up(desc->k, ROW_ALIGNMENT));
    self->quantize = (gemmrt_quantize_desc){
        .size = sizeof self->quantize,
        .flags = desc->flags & (GEMMRT_QUANTIZE_POW2_SCALE | GEMMRT_QUANTIZE_GIVEN_SCALE),
        .rows = desc->m,
        .cols = desc->k,
        .batch = 1,
        .in = desc->x,
        .out = self->gemm.a,
        .scale = scale,
        .max = desc->max,
    };
    const int64_t last_scale =
        (desc->m - 1) * scale.stride_mn + (desc->k - 1) / scale.block_k * scale.stride_k;
    linear_plan *plan = &self->plan;
    plan->given_scale = desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE;
    plan->scales_offset = round_up(desc->m * self->gemm.a.stride_row, PART_ALIGNMENT);
    plan->steps_offset =
        plan->scales_offset + sizeof(float) * round_up(last_scale + 1, PART_ALIGNMENT / 4);
    uint64_t *limit = &self->options.workspace_limit;
    if (*limit != UINT64_MAX) {
        *limit = *limit > plan->steps_offset ? *limit - plan->steps_offset : 0;
    }
    self->options.alignment = (uint32_t)min(self->options.alignment, ROW_ALIGNMENT);
    const gemmrt_request request = step_request(self, GEMMRT_OP_QUANTIZE);
    return kit_plugin.candidates(self->device, &request, GEMMRT_SEARCH_BEST,
                                 keep_cheapest_quantizer, self);
}

static gemmrt_status compose(const kit_query *query, composition *self)
{
    const gemmrt_linear_desc *desc = query->request->desc;
    *self = (composition){
        .query = query,
        .device = (gemmrt_plugin_device *)query->device,
        .options = *query->request->options,
        .gemm = {.size = sizeof self->gemm,
                 .m = desc->m,
                 .n = desc->n,
                 .k = desc->k,
                 .batch = 1,
                 .a = desc->x,
                 .b = desc->weight,
                 .d = desc->y,
                 .bias = desc->bias,
                 .b_scale = desc->weight_scale},
    };
    if (desc->weight.dtype == desc->x.dtype) {
        return GEMMRT_OK;
    }
    if (desc->flags & GEMMRT_WIDEN_WEIGHTS) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "the GEMM of %s does not widen %s weights",
                              kit_table->name, format_of(desc->weight.dtype)->name);
    }
    self->gemm.a.dtype = desc->weight.dtype;
    return desc->k > 0 ? add_quantization(self, desc) : GEMMRT_OK;
}

static void offer_with_gemm(void *context, const gemmrt_candidate *gemm)
{
    const composition *self = context;
    const gemmrt_candidate *quantizing = &self->quantizing;
    char name[NAME_BYTES];
    char note[NOTE_BYTES];
    (void)snprintf(name, sizeof name, PREFIX "%s", gemm->kernel);
    (void)snprintf(note, sizeof note, "%s%s%s", self->quantizer,
                   self->quantizer[0] != '\0' ? ", then GEMM: " : "", gemm->note);
    const gemmrt_candidate candidate = {
        .flags = gemm->flags | quantizing->flags,
        .kernel = name,
        .note = note,
        .workspace_bytes = self->plan.steps_offset + max((int64_t)gemm->workspace_bytes,
                                                         (int64_t)quantizing->workspace_bytes),
        .estimated_microseconds = gemm->estimated_microseconds +
                                  quantizing->estimated_microseconds +
                                  kit_table->composed_start_microseconds,
    };
    kit_offer(self->query, candidate);
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    if (search == GEMMRT_SEARCH_BEST && kit_table->wants_one_launch != NULL &&
        kit_table->wants_one_launch(query)) {
        return GEMMRT_OK;
    }
    composition self;
    KIT_TRY(compose(query, &self));
    const gemmrt_request request = step_request(&self, GEMMRT_OP_GEMM);
    return kit_plugin.candidates(self.device, &request, search, offer_with_gemm, &self);
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    linear_plan *plan = memory;
    composition self;
    KIT_TRY(compose(query, &self));
    *plan = self.plan;
    if (self.quantizer[0] != '\0') {
        const gemmrt_request request = step_request(&self, GEMMRT_OP_QUANTIZE);
        KIT_TRY(kit_plugin.create_plan(self.device, &request, self.quantizer,
                                       keep_cheapest_quantizer, &self, &plan->quantize));
    }
    const gemmrt_request request = step_request(&self, GEMMRT_OP_GEMM);
    return kit_plugin.create_plan(self.device, &request, name + strlen(PREFIX), offer_with_gemm,
                                  &self, &plan->gemm);
}

static void release(void *memory)
{
    const linear_plan *plan = memory;
    kit_plugin.destroy_plan(plan->quantize);
    kit_plugin.destroy_plan(plan->gemm);
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const linear_plan *plan = memory;
    const gemmrt_linear_args *args = call;
    gemmrt_gemm_args gemm = gemmrt_make_gemm_args(args->x, args->weight, args->y);
    gemm.bias = args->bias;
    gemm.b_scale = args->weight_scale;
    gemm.workspace = args->workspace;
    gemm.workspace_bytes = args->workspace_bytes - plan->steps_offset;
    gemm.stream = args->stream;
    if (plan->quantize != NULL) {
        char *workspace = args->workspace;
        void *scales = plan->given_scale ? (void *)args->x_scale : workspace + plan->scales_offset;
        gemmrt_quantize_args quantize = gemmrt_make_quantize_args(args->x, workspace, scales);
        quantize.workspace = gemm.workspace = workspace + plan->steps_offset;
        quantize.workspace_bytes = gemm.workspace_bytes;
        quantize.stream = args->stream;
        gemm.a = workspace;
        gemm.a_scale = scales;
        KIT_TRY(kit_plugin.execute(plan->quantize, &quantize));
    }
    return kit_plugin.execute(plan->gemm, &gemm);
}

static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    const gemmrt_features controls = GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_GIVEN_SCALE;
    gemmrt_features quantized = 0;
    gemmrt_features quantized_fast = 0;
    KIT_TRY(kit_plugin.device_features(device, GEMMRT_OP_GEMM, dtype, supported, fast));
    if (is_fp8(dtype)) {
        KIT_TRY(kit_plugin.device_features(device, GEMMRT_OP_QUANTIZE, dtype, &quantized,
                                           &quantized_fast));
    }
    const gemmrt_features possible = operation_of(GEMMRT_OP_LINEAR)->features;
    *supported = (*supported | (quantized & controls)) & possible;
    *fast = (*fast | (quantized_fast & controls)) & possible;
    return GEMMRT_OK;
}

const kit_operation kit_composed_linear = {
    .kind = GEMMRT_OP_LINEAR,
    .prefix = PREFIX,
    .plan_bytes = sizeof(linear_plan),
    .features = features,
    .candidates = candidates,
    .plan = make_plan,
    .release = release,
    .launch = launch,
};
