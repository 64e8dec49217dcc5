/* Loads the MoE kernels, and launches a plan's with the pointers of a call. */
#include "common/integer_math.h"
#include "cuda_hopper/moe/candidates.h"
#include "cuda_hopper/moe/plan.h"

extern const unsigned char moe_gemm_cubin[], moe_steps_cubin[], moe_strips_cubin[];

static gemmrt_status load(gemmrt_plugin_device *device, void *memory)
{
    moe_functions *functions = memory;
    for (int i = 0; i < MOE_KERNEL_COUNT; i++) {
        KIT_TRY(hopper_load_kernel(device, moe_gemm_cubin, moe_kernels[i].symbol,
                                   device->facts.shared_bytes, &functions->gemm[i]));
    }
#define LOAD_STRIPS(name, weight_dtype, input_dtype, decoder)                                      \
    KIT_TRY(hopper_load_kernel(device, moe_strips_cubin, "gemmrt_moe_strips_" #name,               \
                               device->facts.shared_bytes,                                         \
                               &functions->strips[weight_dtype][input_dtype]));
    MOE_STRIP_FORMATS(LOAD_STRIPS)
#undef LOAD_STRIPS
    const struct {
        const char *symbol;
        CUfunction *function;
    } steps[] = {{"gemmrt_moe_prepare", &functions->prepare},
                 {"gemmrt_moe_general", &functions->general},
                 {"gemmrt_moe_sum", &functions->sum},
#define VECTOR_KERNELS(name, dtype, round)                                                         \
    {"gemmrt_moe_vector_" #name "_gated", &functions->vectors[dtype][MOE_GATED]},                  \
        {"gemmrt_moe_vector_" #name "_down", &functions->vectors[dtype][MOE_DOWN]},
                 MOE_VECTOR_FORMATS(VECTOR_KERNELS)
#undef VECTOR_KERNELS
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        KIT_TRY(hopper_load_kernel(device, moe_steps_cubin, steps[i].symbol, 0, steps[i].function));
    }
    return GEMMRT_OK;
}

typedef struct moe_call {
    const moe_plan *plan;
    const gemmrt_moe_args *args;
    void *buffers[MOE_BUFFERS];
} moe_call;

/* What one product reads and writes. */
typedef struct moe_operands {
    const void *weights;
    const void *scale;
    const void *bias;
    const void *in;
    const void *in_scale;
    void *out;
} moe_operands;

static void bind_choices(const moe_call *call, moe_choices *choices)
{
    choices->ids.data = call->args->topk_ids;
    choices->expert_map = call->args->expert_map;
}

static void bind_routing(const moe_call *call, moe_routing *routing)
{
    bind_choices(call, &routing->choices);
    routing->sorted_pairs = call->buffers[MOE_SORTED_PAIRS];
    routing->bands = call->buffers[MOE_BANDS];
    routing->tile_count = call->buffers[MOE_TILE_COUNT];
}

static void bind_product(const moe_call *call, const moe_operands *operands, moe_product *product)
{
    product->bias.data = operands->bias;
    product->out.values = operands->out;
    product->out.scales = call->buffers[MOE_ACTIVATED_SCALES];
}

static gemmrt_status launch_prepare(const moe_call *call, const moe_prepare_launch *launch,
                                    const void *in, moe_buffer out, moe_buffer out_scales)
{
    if (launch->grid.ctas == 0) {
        return GEMMRT_OK;
    }
    moe_prepare_params params = launch->params;
    bind_routing(call, &params.routing);
    params.counters = call->buffers[MOE_COUNTERS];
    params.in.data = in;
    params.in_scale.values.data = call->args->x_scale;
    params.out.values = call->buffers[out];
    params.out.scales = call->buffers[out_scales];
    return hopper_launch(&launch->grid, call->args->stream, (void *[]){&params});
}

static gemmrt_status launch_general(const moe_call *call, int side, const moe_operands *operands)
{
    const moe_product_launch *launch = &call->plan->products[side];
    moe_general_params params = launch->general;
    bind_routing(call, &params.routing);
    bind_product(call, operands, &params.product);
    params.in.data = operands->in;
    params.in_scale.values.data = operands->in_scale;
    params.weights.data = operands->weights;
    params.weight_scale.values.data = operands->scale;
    return hopper_launch(&launch->grid, call->args->stream, (void *[]){&params});
}

static gemmrt_status launch_vectors(const moe_call *call, int side, const moe_operands *operands)
{
    const moe_product_launch *launch = &call->plan->products[side];
    moe_vector_params params = launch->vector;
    bind_choices(call, &params.choices);
    bind_product(call, operands, &params.product);
    params.in.data = operands->in;
    params.in_scale.values.data = operands->in_scale;
    params.weights = operands->weights;
    params.weight_scale.values.data = operands->scale;
    params.topk_weights.data = call->args->topk_weights;
    return hopper_launch(&launch->grid, call->args->stream, (void *[]){&params});
}

static gemmrt_status launch_strips(const moe_call *call, int side, const moe_operands *operands)
{
    const moe_product_launch *launch = &call->plan->products[side];
    moe_strip_params params = launch->strip;
    bind_routing(call, &params.routing);
    bind_product(call, operands, &params.product);
    params.in.data = operands->in;
    params.claims = (uint32_t *)call->buffers[MOE_COUNTERS] + side;
    params.weights.values = operands->weights;
    params.next_weights.values = call->args->w2;
    params.scale.values.data = operands->scale;
    return hopper_launch(&launch->grid, call->args->stream, (void *[]){&params});
}

static gemmrt_status launch_gemm(const moe_call *call, int side, const moe_operands *operands)
{
    const moe_product_launch *launch = &call->plan->products[side];
    CUtensorMap map;
    KIT_TRY(hopper_encode_map(&launch->map, operands->weights, &map));
    moe_gemm_params params = launch->gemm;
    bind_routing(call, &params.routing);
    bind_product(call, operands, &params.product);
    uint32_t *counters = call->buffers[MOE_COUNTERS];
    params.schedule.claimed_items = counters + side;
    params.schedule.arrivals = counters + MOE_PRODUCTS;
    params.schedule.partial_sums = call->buffers[MOE_PARTIAL_SUMS];
    params.in.values = (uint8_t *)operands->in;
    params.in.scales = (float *)operands->in_scale;
    params.step_scale.values.data = params.row_scale.values.data = operands->scale;
    return hopper_launch(&launch->grid, call->args->stream, (void *[]){&params, &map});
}

static gemmrt_status launch_sum(const moe_call *call)
{
    moe_sum_params params = call->plan->sum;
    bind_choices(call, &params.choices);
    params.topk_weights.data = call->args->topk_weights;
    params.in.values = call->buffers[MOE_RESULTS];
    params.y.data = call->args->y;
    return hopper_launch(&call->plan->sum_grid, call->args->stream, (void *[]){&params});
}

static gemmrt_status launch(const void *memory, const void *arguments)
{
    const moe_plan *plan = memory;
    const gemmrt_moe_args *args = arguments;
    moe_call call = {plan, args, {0}};
    char *aligned = (char *)args->workspace + -(uintptr_t)args->workspace % MOE_BUFFER_ALIGNMENT;
    for (int i = 0; i < MOE_BUFFERS; i++) {
        call.buffers[i] = aligned + plan->workspace.offsets[i];
    }
    const bool copies = plan->workspace.copies_x;
    const bool vectors = plan->config.method == MOE_VECTORS;
    void *activated =
        call.buffers[plan->workspace.leaves_unquantized ? MOE_UNQUANTIZED : MOE_ACTIVATED];
    const moe_operands gated = {args->w13,
                                args->w13_scale,
                                args->w13_bias,
                                copies ? call.buffers[MOE_X] : args->x,
                                copies ? call.buffers[MOE_X_SCALES] : args->x_scale,
                                activated};
    const moe_operands down = {args->w2,
                               args->w2_scale,
                               args->w2_bias,
                               vectors ? activated : call.buffers[MOE_ACTIVATED],
                               call.buffers[MOE_ACTIVATED_SCALES],
                               vectors ? args->y : call.buffers[MOE_RESULTS]};
    static gemmrt_status (*const launch_product[])(const moe_call *, int, const moe_operands *) = {
        [MOE_TILES] = launch_gemm,
        [MOE_STRIPS] = launch_strips,
        [MOE_VECTORS] = launch_vectors,
        [MOE_GENERAL] = launch_general};
    KIT_TRY(launch_prepare(&call, &plan->prepare, args->x, MOE_X, MOE_X_SCALES));
    KIT_TRY(launch_product[plan->config.method](&call, MOE_GATED, &gated));
    KIT_TRY(launch_prepare(&call, &plan->quantize, activated, MOE_ACTIVATED, MOE_ACTIVATED_SCALES));
    KIT_TRY(launch_product[plan->config.method](&call, MOE_DOWN, &down));
    return vectors ? GEMMRT_OK : launch_sum(&call);
}

const kit_operation moe_operation = {
    .kind = GEMMRT_OP_MOE,
    .kernels_bytes = sizeof(moe_functions),
    .plan_bytes = sizeof(moe_plan),
    .load = load,
    .features = moe_features,
    .candidates = moe_candidates,
    .plan = moe_make_plan,
    .launch = launch,
};
