/* A GEMM with its inputs on the device and its reference on the host, for any number of runs. */
#ifndef CONFORMANCE_GEMM_PROBLEM_H
#define CONFORMANCE_GEMM_PROBLEM_H

#include "factor.h"
#include "support/reference.h"

typedef struct gemm_problem {
    const gemm_spec *spec;
    gemmrt_gemm_desc desc;
    problem_request request;
    kernel_list kernels;
    row_groups groups;
    factor a;
    factor b;
    buffer c;
    buffer bias;
    float alpha;
    float beta;
    expectation *products; /* of each pair of patterns */
} gemm_problem;

/* A D, and the workspace of the call that writes it. */
typedef struct gemm_output {
    buffer d;
    buffer workspace;
    bool verified; /* d.expected holds a result that has passed */
} gemm_output;

/* Both last until the case ends. A problem that the device refuses ends the case. */
gemm_problem *gemm_problem_create(const gemm_spec *spec);
gemm_output gemm_output_create(const gemm_problem *problem);

/* Poisons the output for a run of `kernel`, and gives that run's arguments. */
gemmrt_gemm_args gemm_prepare_run(const gemm_problem *problem, gemm_output *output,
                                  const listed_kernel *kernel, gemmrt_stream stream);

/* Waits for the run and downloads D. */
void gemm_collect(const gemm_output *output, gemmrt_stream stream);

/* The three steps in one, on the default stream. False after a failure. */
bool gemm_run(const gemm_problem *problem, gemm_output *output, const listed_kernel *kernel,
              const gemmrt_plan *plan);

void gemm_check_inputs_unchanged(const gemm_problem *problem);

#endif
