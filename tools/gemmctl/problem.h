/* The GEMM that a shape and the layout options stand for on one device. */
#ifndef GEMMCTL_PROBLEM_H
#define GEMMCTL_PROBLEM_H

#include "device.h"

enum { SCALE_BLOCK = 128 };

gemmrt_gemm_desc describe_problem(const shape *problem, const layouts *chosen,
                                  const gemmrt_device_info *facts);

/* The f32 layout that every device runs fast: transposed if a block is one row, and padded. */
gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k);

/* The 1x128 scales of `rows` by `cols` activations. */
gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen);

/* These count the active rows alone. */
double problem_flops(const shape *problem);
double problem_input_bytes(const shape *problem, const gemmrt_gemm_desc *desc);
double problem_output_bytes(const shape *problem, const gemmrt_gemm_desc *desc);

/* Rates that a time stands for. A share is NaN where the device's peak is unknown. */
typedef struct rates {
    double tflops;
    double gb_per_second;
    double compute_share;
    double bandwidth_share;
} rates;

rates rates_of(const shape *problem, const gemmrt_gemm_desc *desc, const gemmrt_device_info *facts,
               double microseconds);

/* Starts a sweep's report: the head of its JSON, or a line that names the device and the types. */
void begin_sweep(const options *given, const device *target, const device *peer);

/* Reports a shape that could not be planned, with the library's message. */
outcome report_refusal(gemmrt_status status, const shape *problem, bool json);

#endif
