/* The ways to quantise, and a plan for one of them. */
#ifndef GEMMRT_HOPPER_QUANTIZE_PLAN_H
#define GEMMRT_HOPPER_QUANTIZE_PLAN_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/kernels/quantize/params.h"

typedef struct quantize_method {
    const char *name;
    quantize_family family;
    bool two_steps;
    double bytes_per_microsecond; /* that one multiprocessor moves */
    const char *note;
} quantize_method;

typedef struct quantize_plan {
    hopper_grid grid;
    quantize_params params; /* without the pointers */
} quantize_plan;

/* NULL if the request can be moved in whole pieces. */
const char *quantize_why_not_in_pieces(const gemmrt_request *request);

/* Fills all of the plan but its function, or says why the method cannot run the request. */
const char *quantize_configure(const quantize_method *method, const gemmrt_request *request,
                               quantize_plan *plan);

/* The rounds of loads in which one thread would read a whole block. */
int64_t quantize_rounds(const quantize_params *params, quantize_family family);
/* Whether a first launch finds the maxima of the blocks' parts. */
bool quantize_measures_apart(const quantize_params *params);
uint64_t quantize_workspace_bytes(const quantize_params *params);

gemmrt_status quantize_candidates(const kit_query *query, gemmrt_search search);

/* Configures and offers the method of this name. */
gemmrt_status quantize_choose(const kit_query *query, const char *name, quantize_plan *plan,
                              quantize_family *family);

#endif
