/* The API's operations behind one set of signatures. */
#ifndef CONFORMANCE_OPERATIONS_H
#define CONFORMANCE_OPERATIONS_H

#include <gemmrt/gemmrt.h>

typedef union any_desc {
    struct {
        uint32_t size;
        uint32_t flags;
        int64_t rows;
    } head; /* how each of the others begins */
    gemmrt_gemm_desc gemm;
    gemmrt_linear_desc linear;
    gemmrt_moe_desc moe;
} any_desc;

typedef union any_args {
    uint32_t size;
    gemmrt_gemm_args gemm;
    gemmrt_linear_args linear;
    gemmrt_moe_args moe;
} any_args;

typedef struct operation_calls {
    const char *name;
    gemmrt_status (*features)(const void *desc, const gemmrt_plan_options *plan_options,
                              gemmrt_features *features);
    gemmrt_status (*candidates)(const void *desc, const gemmrt_plan_options *plan_options,
                                gemmrt_candidate_fn visit, void *context);
    gemmrt_status (*plan)(const void *desc, const gemmrt_plan_options *plan_options,
                          gemmrt_plan **plan);
    gemmrt_status (*execute)(const gemmrt_plan *plan, const void *args);
    gemmrt_status (*in_one_call)(const void *desc, const gemmrt_plan_options *plan_options,
                                 const void *args);
} operation_calls;

/* They act on the device under test. */
const operation_calls *calls_of(gemmrt_operation operation);

#endif
