#include "hip_cdna3/linear/plan.h"

extern const unsigned char projections_code[];

gemmrt_status load_projections(gemmrt_plugin_device *device, hip_function *functions)
{
    for (int i = 0; i < PROJECTION_KERNEL_COUNT; i++) {
        KIT_TRY(
            kit_load_kernel(device, projections_code, projection_kernels[i].name, &functions[i]));
    }
    return GEMMRT_OK;
}

/* The tiles of a band take the same weights, and an XCD takes a band's column at least. Where there
 * are plenty, it takes as many columns as it runs at once, so that they share x as well. */
static cdna3_tile_order order_tiles(const kit_query *query, const row_tiles *tiles, int64_t across)
{
    enum { MOST_BAND_LOG2 = 2, PATCH_LOG2 = 5, PLENTY_OF_PATCHES = 8 };
    int64_t xcds = query->device->xcds;
    uint32_t band_log2 = 0;
    while (band_log2 < MOST_BAND_LOG2 && tiles->count >= tiles->experts * (2 << band_log2)) {
        band_log2++;
    }
    bool plenty = tiles->count * (double)across >= (double)(PLENTY_OF_PATCHES * xcds << PATCH_LOG2);
    uint32_t run_log2 = plenty ? PATCH_LOG2 : band_log2;
    int64_t items = round_up(round_up(tiles->most, 1 << band_log2) * across, xcds << run_log2);
    return (cdna3_tile_order){
        .items = (uint32_t)items,
        .workgroups = count_workgroups(query->device, query->request->options, items),
        .tiles_down = (uint32_t)tiles->most,
        .band_log2 = band_log2,
        .run_log2 = run_log2,
        .tiles_across = make_divisor(across),
        .xcds = make_divisor(xcds),
    };
}

static cdna3_matrix make_weights(const gemmrt_matrix *weight)
{
    if (dtype_bits(weight->dtype) >= 8) {
        return make_matrix(weight);
    }
    return (cdna3_matrix){
        .stride_row = weight->stride_row / 2,
        .stride_col = 1,
        .stride_batch = weight->stride_batch / 2,
        .dtype = weight->dtype,
    };
}

projection_plan plan_projection(const kit_query *query, const hip_function *functions,
                                const projection *problem, const cdna3_kernel *kernel,
                                const row_tiles *tiles)
{
    static const gemmrt_scale none;
    bool in_epilogue = scales_whole_rows(problem);
    const gemmrt_scale *in_loop = in_epilogue ? &none : &problem->weight_scale;
    cdna3_projection_params params = {
        .order = order_tiles(query, tiles, tiles_across(problem, kernel)),
        .m = (uint32_t)problem->m,
        .n = (uint32_t)problem->n,
        .k = (uint32_t)problem->k,
        .x_scale_bytes = (uint32_t)scale_extent(&problem->x_scale, problem->m, problem->k),
        .weight_scale_bytes = (uint32_t)scale_extent(in_loop, problem->n, problem->k),
        .x = make_matrix(&problem->x),
        .weight = make_weights(&problem->weight),
        .x_scale = make_scale(&problem->x_scale),
        .weight_scale = make_scale(in_loop),
        .gate_order = problem->gate_order,
        .column_scale = make_scale(in_epilogue ? &problem->weight_scale : &none),
        .bias = make_matrix(&problem->bias),
        .output = {.activation = problem->activation, .values = make_matrix(&problem->out)},
    };
    return (projection_plan){kernel, functions[kernel - projection_kernels], params};
}

cdna3_quantizer make_quantizer(uint32_t flags, float largest, int64_t block_k)
{
    return (cdna3_quantizer){
        .max = largest,
        .block_k = (uint32_t)block_k,
        .pow2_scale = (flags & GEMMRT_QUANTIZE_POW2_SCALE) != 0,
    };
}

gemmrt_status launch_projection(projection_plan *plan, const void *weight, const void *weight_scale,
                                const void *bias, gemmrt_stream stream)
{
    cdna3_projection_params *params = &plan->params;
    bool in_epilogue = params->column_scale.values.dtype != GEMMRT_DTYPE_NONE;
    (in_epilogue ? &params->column_scale : &params->weight_scale)->values.address =
        device_address(weight_scale);
    params->weight.address = device_address(weight);
    params->bias.address = device_address(bias);
    return cdna3_launch(plan->kernel, plan->function, params->order.workgroups, params, stream);
}
