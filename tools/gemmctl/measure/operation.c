#include "operation.h"

#include <math.h>

static const operation *const operations[] = {
    [GEMMRT_OP_GEMM] = &gemm_operation,
    [GEMMRT_OP_QUANTIZE] = &quantize_operation,
    [GEMMRT_OP_LINEAR] = &linear_operation,
    [GEMMRT_OP_MOE] = &moe_operation,
};

task describe_task(const shape *problem, const layouts *chosen, const gemmrt_device_info *facts)
{
    task job = {.operation = operations[chosen->operation], .shape = *problem};
    job.operation->describe(&job, chosen, facts);
    return job;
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
