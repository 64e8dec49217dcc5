#include "cuda_hopper/moe/candidates.h"

#include <inttypes.h>

#include "cuda_hopper/device.h"
#include "cuda_hopper/moe/cost.h"

static const char *objection_to(const moe_problem *problem, const moe_config *config)
{
    const char *objection = moe_objection(problem, config);
    if (objection == NULL &&
        moe_lay_out_workspace(problem, config).bytes > problem->options->workspace_limit) {
        return "it needs more workspace than the limit";
    }
    return objection;
}

static const char *describe(const moe_problem *problem, const moe_config *config)
{
    if (config->method == MOE_GENERAL) {
        return problem->general_reason != NULL ? problem->general_reason : "takes any layout";
    }
    if (config->method == MOE_STRIPS) {
        return "four launches; reads an expert once for each eight of its tokens";
    }
    return config->method == MOE_VECTORS
               ? "two launches; reads an expert once for each of its tokens"
               : "four launches";
}

static void offer(const kit_query *query, const moe_problem *problem, const moe_config *config)
{
    gemmrt_candidate candidate = {.flags = GEMMRT_CANDIDATE_REFUSED,
                                  .kernel = config->name,
                                  .note = objection_to(problem, config)};
    if (candidate.note == NULL) {
        candidate.flags = config->method == MOE_GENERAL ? GEMMRT_CANDIDATE_GENERAL : 0;
        candidate.note = describe(problem, config);
        candidate.workspace_bytes = moe_lay_out_workspace(problem, config).bytes;
        candidate.estimated_microseconds = moe_microseconds(problem, config);
    }
    kit_offer(query, candidate);
}

gemmrt_status moe_candidates(const kit_query *query, gemmrt_search search)
{
    moe_problem problem;
    KIT_TRY(moe_read_problem(&query->device->facts, query->request, &problem));
    uint64_t least_workspace = UINT64_MAX;
    for (const moe_config *config = moe_configs; config->name != NULL; config++) {
        const bool usual = moe_objection(&problem, config) == NULL &&
                           (config->method != MOE_GENERAL || problem.general_reason != NULL);
        const uint64_t bytes = usual ? moe_lay_out_workspace(&problem, config).bytes : UINT64_MAX;
        least_workspace = bytes < least_workspace ? bytes : least_workspace;
        if (search != GEMMRT_SEARCH_BEST || (usual && bytes <= problem.options->workspace_limit)) {
            offer(query, &problem, config);
        }
    }
    if (least_workspace > problem.options->workspace_limit) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "this layer needs a workspace of %" PRIu64
                              " bytes; the limit is %" PRIu64,
                              least_workspace, problem.options->workspace_limit);
    }
    return GEMMRT_OK;
}

gemmrt_status moe_take_candidate(const kit_query *query, const moe_problem *problem,
                                 const char *name, moe_config *taken)
{
    const moe_config *config = moe_find_config(name);
    if (config == NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "there is no MoE kernel named %s", name);
    }
    const char *objection = objection_to(problem, config);
    if (objection != NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "%s cannot run this problem: %s", name,
                              objection);
    }
    *taken = *config;
    offer(query, problem, config);
    return GEMMRT_OK;
}
