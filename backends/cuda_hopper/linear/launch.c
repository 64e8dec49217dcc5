/* Loads and launches the kernels of the linear layer. */
#include <stdio.h>

#include "cuda_hopper/linear/candidates.h"
#include "cuda_hopper/linear/plan.h"
#include "cuda_hopper/linear/vector.h"
#include "kit/problems.h"

extern const unsigned char linear_fp8_cubin[], linear_upright_cubin[], linear_widened_cubin[],
    linear_rescaled_cubin[], linear_narrow_cubin[], linear_vector_cubin[], linear_wide_cubin[];

/* More of the next layer's weights than this would hold up what runs between the layers. */
enum { MOST_PREFETCHED_BYTES = 4 << 20 };

static gemmrt_status load(gemmrt_plugin_device *device, void *kernels)
{
    static const void *const cubins[] = {
        [LINEAR_fused] = linear_fp8_cubin,         [LINEAR_chained] = linear_fp8_cubin,
        [LINEAR_upright] = linear_upright_cubin,   [LINEAR_widened] = linear_widened_cubin,
        [LINEAR_rescaled] = linear_rescaled_cubin, [LINEAR_narrow] = linear_narrow_cubin,
        [LINEAR_wide] = linear_wide_cubin,         [LINEAR_vector] = linear_vector_cubin,
    };
    linear_functions *functions = kernels;
    for (int i = 0; i < LINEAR_KERNEL_COUNT; i++) {
        const linear_kernel *kernel = &linear_kernels[i];
        KIT_TRY(hopper_load_kernel(device, cubins[kernel->form], kernel->symbol,
                                   device->facts.shared_bytes, &functions->products[i]));
        if (kernel->form == LINEAR_wide) {
            char symbol[LINEAR_NAME_BYTES];
            (void)snprintf(symbol, sizeof symbol, "%s_sharing", kernel->symbol);
            KIT_TRY(hopper_load_kernel(device, linear_wide_cubin, symbol,
                                       device->facts.shared_bytes,
                                       &functions->sharing_products[i]));
        }
    }
    for (int i = 0; i < LINEAR_QUANTIZER_COUNT; i++) {
        const char *symbol = linear_quantizers[i].symbol;
        KIT_TRY(hopper_load_kernel(device, linear_fp8_cubin, symbol, LINEAR_RING,
                                   &functions->quantizers[i]));
        /* An SM cannot trade L1 for shared memory while it is busy, so the product could not start
         * beside a quantiser that had kept the L1. */
        KIT_TRY(cuda_check(cuda.FuncSetAttribute(functions->quantizers[i],
                                                 CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                 CU_SHAREDMEM_CARVEOUT_MAX_SHARED),
                           symbol));
    }
    KIT_TRY(hopper_load_kernel(device, linear_wide_cubin, "linear_recast", 0, &functions->recast));
    return hopper_load_kernel(device, linear_widened_cubin, "linear_general", 0,
                              &functions->general);
}

/* Prefetches take whole pieces of 16 bytes. */
static void bind_next_weights(const gemmrt_linear_args *args, linear_params *params)
{
    const uint64_t skipped = -(uintptr_t)args->next_weights % HOPPER_TMA_ALIGNMENT;
    if (args->next_weight_bytes > skipped) {
        const uint64_t bytes = args->next_weight_bytes - skipped;
        params->next_weights = (const uint8_t *)args->next_weights + skipped;
        params->next_bytes = bytes < MOST_PREFETCHED_BYTES
                                 ? (uint32_t)(bytes - bytes % HOPPER_TMA_ALIGNMENT)
                                 : MOST_PREFETCHED_BYTES;
    }
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const linear_plan *plan = memory;
    const gemmrt_linear_args *args = call;
    linear_maps maps = {0};
    KIT_TRY(hopper_encode_map(&plan->weight_map, args->weight, &maps.weight));
    KIT_TRY(hopper_encode_map(&plan->x_map, args->x, &maps.x));
    KIT_TRY(hopper_encode_map(&plan->short_x_map, args->x, &maps.short_x));
    wide_maps own_maps;
    KIT_TRY(hopper_encode_map(&plan->y_map, args->y, &own_maps.y));
    KIT_TRY(hopper_encode_map(&plan->recast_x_map, args->workspace, &own_maps.recast_x));
    linear_params params = plan->params;
    params.x.data = (uint8_t *)args->x;
    params.weight.data = (uint8_t *)args->weight;
    params.y.data = args->y;
    params.scale.data = args->weight_scale;
    params.bias.data = args->bias;
    params.quantization.given_scale = args->x_scale;
    params.quantization.workspace = args->workspace;
    bind_next_weights(args, &params);
    if (plan->is_vector) {
        vector_params own = vector_make_params(&params);
        return hopper_launch(&plan->product, args->stream, (void *[]){&own});
    }
    /* A kernel takes as many of these as it needs. */
    void *parameters[] = {&params, &maps, (void *)&plan->wide, &own_maps};
    if (plan->preparation.function != NULL) {
        KIT_TRY(hopper_launch(&plan->preparation, args->stream, parameters));
    }
    return hopper_launch(&plan->product, args->stream, parameters);
}

const kit_operation linear_operation = {
    .kind = GEMMRT_OP_LINEAR,
    .kernels_bytes = sizeof(linear_functions),
    .plan_bytes = sizeof(linear_plan),
    .load = load,
    .features = linear_features,
    .candidates = linear_candidates,
    .plan = linear_make_plan,
    .launch = launch,
};
