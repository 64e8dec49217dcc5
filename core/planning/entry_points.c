/* The public functions of plans. */
#include "cache.h"
#include "core/error.h"
#include "plan.h"

#include <stdlib.h>

static gemmrt_status plan_operation(const struct operation *operation, gemmrt_device *device,
                                    const void *desc, const gemmrt_plan_options *options,
                                    gemmrt_plan **plan)
{
    gemmrt_plan_options resolved;
    TRY(require(plan, "plan"));
    *plan = NULL;
    TRY(read_options(options, &resolved));
    gemmrt_plan *created = malloc(sizeof *created);
    if (!created) {
        return FAIL_NO_MEMORY();
    }
    gemmrt_status status = build_plan(operation, device, desc, &resolved, created);
    if (status != GEMMRT_OK) {
        free(created);
        return status;
    }
    *plan = created;
    return GEMMRT_OK;
}

static gemmrt_status execute_operation(const struct operation *operation, const gemmrt_plan *plan,
                                       const void *args)
{
    struct call call;
    TRY(require(plan, "plan"));
    if (plan->problem.operation != operation) {
        return FAIL(GEMMRT_INVALID, "the plan was made from a %s, not a %s",
                    plan->problem.operation->desc_type.name, operation->desc_type.name);
    }
    TRY(read_call(operation, args, &call));
    return execute_call(plan, &call);
}

const gemmrt_candidate *gemmrt_plan_choice(const gemmrt_plan *plan)
{
    return plan ? &plan->choice : NULL;
}

void gemmrt_plan_destroy(gemmrt_plan *plan)
{
    if (plan) {
        release_plan(plan);
        free(plan);
    }
}

static gemmrt_status find_features(const struct operation *operation, const void *desc,
                                   const gemmrt_plan_options *options, gemmrt_features *features)
{
    gemmrt_plan_options resolved;
    struct problem problem;
    TRY(require(features, "features"));
    TRY(read_options(options, &resolved));
    TRY(read_problem(operation, desc, &resolved, &problem));
    *features = problem.features;
    return GEMMRT_OK;
}

/* gemmrt_plan_NAME, gemmrt_execute_NAME, gemmrt_NAME, gemmrt_NAME_candidates, gemmrt_NAME_features
 */
#define ENTRY_POINTS(name)                                                                         \
    gemmrt_status gemmrt_plan_##name(gemmrt_device *device, const gemmrt_##name##_desc *desc,      \
                                     const gemmrt_plan_options *options, gemmrt_plan **plan)       \
    {                                                                                              \
        return plan_operation(&name##_operation, device, desc, options, plan);                     \
    }                                                                                              \
    gemmrt_status gemmrt_execute_##name(const gemmrt_plan *plan, const gemmrt_##name##_args *args) \
    {                                                                                              \
        return execute_operation(&name##_operation, plan, args);                                   \
    }                                                                                              \
    gemmrt_status gemmrt_##name(gemmrt_device *device, const gemmrt_##name##_desc *desc,           \
                                const gemmrt_plan_options *options,                                \
                                const gemmrt_##name##_args *args)                                  \
    {                                                                                              \
        return run_cached(&name##_operation, device, desc, options, args);                         \
    }                                                                                              \
    gemmrt_status gemmrt_##name##_candidates(                                                      \
        gemmrt_device *device, const gemmrt_##name##_desc *desc,                                   \
        const gemmrt_plan_options *options, gemmrt_search search, gemmrt_candidate_fn visit,       \
        void *context)                                                                             \
    {                                                                                              \
        return list_candidates(&name##_operation, device, desc, options, search, visit, context);  \
    }                                                                                              \
    gemmrt_status gemmrt_##name##_features(const gemmrt_##name##_desc *desc,                       \
                                           const gemmrt_plan_options *options,                     \
                                           gemmrt_features *features)                              \
    {                                                                                              \
        return find_features(&name##_operation, desc, options, features);                          \
    }

ENTRY_POINTS(gemm)
ENTRY_POINTS(quantize)
ENTRY_POINTS(linear)
ENTRY_POINTS(moe)
