#include "operations.h"

#include "harness.h"

#define DEFINE_CALLS(op, name)                                                                     \
    static gemmrt_status op##_features(const void *desc, const gemmrt_plan_options *plan_options,  \
                                       gemmrt_features *features)                                  \
    {                                                                                              \
        return gemmrt_##op##_features(desc, plan_options, features);                               \
    }                                                                                              \
    static gemmrt_status op##_candidates(const void *desc,                                         \
                                         const gemmrt_plan_options *plan_options,                  \
                                         gemmrt_candidate_fn visit, void *context)                 \
    {                                                                                              \
        return gemmrt_##op##_candidates(test_device(), desc, plan_options, options.search, visit,  \
                                        context);                                                  \
    }                                                                                              \
    static gemmrt_status op##_plan(const void *desc, const gemmrt_plan_options *plan_options,      \
                                   gemmrt_plan **plan)                                             \
    {                                                                                              \
        return gemmrt_plan_##op(test_device(), desc, plan_options, plan);                          \
    }                                                                                              \
    static gemmrt_status op##_execute(const gemmrt_plan *plan, const void *args)                   \
    {                                                                                              \
        return gemmrt_execute_##op(plan, args);                                                    \
    }                                                                                              \
    static gemmrt_status op##_in_one_call(                                                         \
        const void *desc, const gemmrt_plan_options *plan_options, const void *args)               \
    {                                                                                              \
        return gemmrt_##op(test_device(), desc, plan_options, args);                               \
    }                                                                                              \
    static const operation_calls op##_calls = {name,      op##_features, op##_candidates,          \
                                               op##_plan, op##_execute,  op##_in_one_call}

DEFINE_CALLS(gemm, "GEMM");
DEFINE_CALLS(quantize, "quantisation");
DEFINE_CALLS(linear, "linear");
DEFINE_CALLS(moe, "moe");

const operation_calls *calls_of(gemmrt_operation operation)
{
    static const operation_calls *const table[] = {
        [GEMMRT_OP_GEMM] = &gemm_calls,
        [GEMMRT_OP_QUANTIZE] = &quantize_calls,
        [GEMMRT_OP_LINEAR] = &linear_calls,
        [GEMMRT_OP_MOE] = &moe_calls,
    };
    return table[operation];
}
