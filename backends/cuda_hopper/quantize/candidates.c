/* Offers the methods that can run a quantisation, with their estimated times. */
#include <string.h>

#include "cuda_hopper/quantize/plan.h"
#include "kit/problems.h"

static const quantize_method methods[] = {
    {"quantize_1x128", QUANTIZE_1X128, false, 21e3, "one pass"},
    {"quantize_blocks", QUANTIZE_BLOCKS, false, 15e3, "reads each block twice"},
    {"quantize_blocks_two_step", QUANTIZE_BLOCKS, true, 12e3, "spreads each block over many CTAs"},
    {"quantize_general", QUANTIZE_GENERAL, false, 4e3, "takes any layout"},
    {"quantize_general_two_step", QUANTIZE_GENERAL, true, 3e3, "takes any layout"},
};

/* The larger of the time to move the bytes and the time of one thread's chain of loads. */
static double estimate_microseconds(const quantize_method *method, const gemmrt_request *request,
                                    const quantize_params *params)
{
    const double launch_microseconds = 1.0;
    const double round_microseconds = 0.6;
    double bytes = kit_quantize_bytes(request->desc, 1);
    double moving = bytes / (method->bytes_per_microsecond * request->options->compute_units);
    int64_t rounds =
        ceil_div(quantize_rounds(params, method->family), (int64_t)params->team * params->parts);
    double waiting =
        (method->family == QUANTIZE_1X128 ? 1 : 2) * round_microseconds * (double)rounds;
    return ((quantize_measures_apart(params) ? 2 : 1) * launch_microseconds) +
           (moving > waiting ? moving : waiting);
}

static void offer(const quantize_method *method, const kit_query *query, const quantize_plan *plan)
{
    bool general = method->family == QUANTIZE_GENERAL;
    const char *why_general = general ? quantize_why_not_in_pieces(query->request) : NULL;
    const gemmrt_candidate candidate = {
        .flags = general ? GEMMRT_CANDIDATE_GENERAL : 0,
        .kernel = method->name,
        .note = why_general != NULL ? why_general : method->note,
        .workspace_bytes = quantize_workspace_bytes(&plan->params),
        .estimated_microseconds = estimate_microseconds(method, query->request, &plan->params),
    };
    kit_offer(query, candidate);
}

gemmrt_status quantize_candidates(const kit_query *query, gemmrt_search search)
{
    bool in_pieces = quantize_why_not_in_pieces(query->request) == NULL;
    for (const quantize_method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (search == GEMMRT_SEARCH_BEST && in_pieces && method->family == QUANTIZE_GENERAL) {
            continue;
        }
        quantize_plan plan;
        const char *why_not = quantize_configure(method, query->request, &plan);
        if (why_not == NULL) {
            offer(method, query, &plan);
        } else if (search != GEMMRT_SEARCH_BEST) {
            kit_offer(query, (gemmrt_candidate){.flags = GEMMRT_CANDIDATE_REFUSED,
                                                .kernel = method->name,
                                                .note = why_not});
        }
    }
    return GEMMRT_OK;
}

gemmrt_status quantize_choose(const kit_query *query, const char *name, quantize_plan *plan,
                              quantize_family *family)
{
    for (const quantize_method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (strcmp(name, method->name) == 0) {
            const char *why_not = quantize_configure(method, query->request, plan);
            if (why_not != NULL) {
                return kit_host->fail(GEMMRT_UNSUPPORTED, "%s cannot run this problem: %s", name,
                                      why_not);
            }
            *family = method->family;
            offer(method, query, plan);
            return GEMMRT_OK;
        }
    }
    return kit_host->fail(GEMMRT_UNSUPPORTED, "there is no quantisation kernel named %s", name);
}
