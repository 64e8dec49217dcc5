#include "operation.h"

#include "common/formats.h"

#include <math.h>

static const operation *const operations[] = {
    [GEMMRT_OP_GEMM] = &gemm_operation,
    [GEMMRT_OP_QUANTIZE] = &quantize_operation,
};

task describe_task(const shape *problem, const layouts *chosen, const gemmrt_device_info *facts)
{
    task job = {.operation = operations[chosen->operation], .shape = *problem};
    job.operation->describe(&job, chosen, facts);
    return job;
}

gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k)
{
    /* cuBLASLt and DeepGEMM want every row of scales on a 16-byte boundary. */
    if (block_mn == 1) {
        return gemmrt_scale_blocks_transposed(1, block_k, round_up(rows, 4));
    }
    gemmrt_scale scale = gemmrt_scale_blocks(block_mn, block_k, cols);
    scale.stride_mn = round_up(scale.stride_mn, 4);
    return scale;
}

gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen)
{
    return chosen->a_scales_row_major ? gemmrt_scale_blocks(1, SCALE_BLOCK, cols)
                                      : describe_scales(rows, cols, 1, SCALE_BLOCK);
}

rates rates_of(const task *job, const gemmrt_device_info *facts, double microseconds)
{
    double peak = is_fp8(job->arithmetic) ? facts->peak_fp8_tflops : facts->peak_f16_tflops;
    rates result = {.tflops = job->flops / microseconds * 1e-6,
                    .gb_per_second = (job->bytes_read + job->bytes_written) / microseconds * 1e-3};
    result.compute_share = peak > 0 ? result.tflops / peak : NAN;
    result.bandwidth_share =
        facts->peak_gb_per_second > 0 ? result.gb_per_second / facts->peak_gb_per_second : NAN;
    return result;
}
