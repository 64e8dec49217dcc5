// The entry points of the code object that has an MoE layer's kernels, but for its projections.
#include "combine.hip"
#include "quantize_rows.hip"
#include "route.hip"

// The first workgroup routes while the others quantise x; one that is alone does both.
KERNEL(CDNA3_ROUTE_THREADS, 4) moe_route(cdna3_route_params params)
{
    static SHARED Router::Lds lds;
    uint32_t index = __builtin_amdgcn_workgroup_id_x();
    uint32_t others = params.x.workgroups - 1;
    if (index == 0) {
        Router::run(lds, params);
    }
    if (index != 0 || others == 0) {
        quantize_rows<CDNA3_ROUTE_WAVES>(kernel_params<cdna3_route_params>().x, max(index, 1U) - 1,
                                         max(others, 1U));
    }
}

KERNEL(CDNA3_ROW_QUANTIZE_WAVES *CDNA3_WAVE, 4) moe_quantize(cdna3_row_quantize_params params)
{
    quantize_rows<CDNA3_ROW_QUANTIZE_WAVES>(params, __builtin_amdgcn_workgroup_id_x(),
                                            params.workgroups);
}

KERNEL(CDNA3_WAVE, 4) moe_combine(cdna3_combine_params params)
{
    for (uint32_t item = __builtin_amdgcn_workgroup_id_x(); item < params.items;
         item += params.workgroups) {
        combine_span(kernel_params<cdna3_combine_params>(), item);
    }
}
