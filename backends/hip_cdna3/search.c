#include "hip_cdna3/search.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 64 };

typedef struct choice {
    config config; /* the kernel is NULL until there is one */
    assessment assessment;
} choice;

static bool uses(const cdna3_planner *planner, const kit_query *query, const cdna3_kernel *kernel)
{
    return planner->uses == NULL || planner->uses(query->request, kernel);
}

static choice assess(const cdna3_planner *planner, const kit_query *query, config candidate)
{
    assessment found = planner->assess(query->device, query->request, candidate);
    if (found.refusal == NULL && found.workspace_bytes > query->request->options->workspace_limit) {
        found.refusal = "its workspace is over the limit";
    }
    return (choice){candidate, found};
}

static void format_name(config named, char name[NAME_BYTES])
{
    if (named.splits > 1) {
        (void)snprintf(name, NAME_BYTES, "%s_split%" PRId64, named.kernel->name, named.splits);
    } else {
        (void)memccpy(name, named.kernel->name, '\0', NAME_BYTES);
    }
}

static void offer(const kit_query *query, const choice *offered)
{
    if (offered->config.kernel == NULL) {
        return;
    }
    const assessment *found = &offered->assessment;
    char name[NAME_BYTES];
    format_name(offered->config, name);
    gemmrt_candidate candidate = {
        .flags = (found->general ? GEMMRT_CANDIDATE_GENERAL : 0) |
                 (found->refusal != NULL ? GEMMRT_CANDIDATE_REFUSED : 0),
        .kernel = name,
        .note = found->refusal != NULL ? found->refusal : found->note,
        .workspace_bytes = found->workspace_bytes,
        .estimated_microseconds = found->microseconds,
    };
    kit_offer(query, candidate);
}

/* Offers a kernel whole and at its best count of splits, or at every count. Returns why the whole
 * kernel is refused, or NULL. */
static const char *offer_kernel(const cdna3_planner *planner, const kit_query *query,
                                const cdna3_kernel *kernel, gemmrt_search search)
{
    choice whole = assess(planner, query, (config){kernel, 1});
    const char *refusal = whole.assessment.refusal;
    if (search == GEMMRT_SEARCH_BEST && (refusal != NULL || whole.assessment.discouraged)) {
        return refusal != NULL ? refusal : "another kernel suits it better";
    }
    offer(query, &whole);
    choice best = {0};
    config split = whole.config;
    while (refusal == NULL && planner->next_splits != NULL &&
           (split.splits = planner->next_splits(query->request, split))) {
        choice next = assess(planner, query, split);
        if (next.assessment.refusal != NULL) {
            break;
        }
        if (search == GEMMRT_SEARCH_ALL) {
            offer(query, &next);
        } else if (best.config.kernel == NULL ||
                   next.assessment.microseconds < best.assessment.microseconds) {
            best = next;
        }
    }
    offer(query, &best);
    return refusal;
}

gemmrt_status cdna3_search(const cdna3_planner *planner, const kit_query *query,
                           gemmrt_search search)
{
    bool any = false;
    const char *last_refusal = "";
    for (int i = 0; i < planner->kernel_count; i++) {
        if (uses(planner, query, &planner->kernels[i])) {
            last_refusal = offer_kernel(planner, query, &planner->kernels[i], search);
            any = any || last_refusal == NULL;
        }
    }
    return any ? GEMMRT_OK
               : kit_host->fail(GEMMRT_UNSUPPORTED, "no kernel takes this problem: %s",
                                last_refusal);
}

/* Takes only the spelling that format_name gives. */
static config parse_name(const cdna3_planner *planner, const char *name)
{
    const char *suffix = strstr(name, "_split");
    int64_t splits = suffix != NULL ? strtoll(suffix + strlen("_split"), NULL, 10) : 1;
    size_t length = suffix != NULL ? (size_t)(suffix - name) : strlen(name);
    int64_t most = planner->next_splits != NULL ? INT32_MAX : 1;
    for (int i = 0; i < planner->kernel_count && splits >= 1 && splits <= most; i++) {
        config found = {&planner->kernels[i], splits};
        if (strncmp(name, found.kernel->name, length) == 0) {
            char spelled[NAME_BYTES];
            format_name(found, spelled);
            if (strcmp(name, spelled) == 0) {
                return found;
            }
        }
    }
    return (config){NULL, 0};
}

gemmrt_status cdna3_choose(const cdna3_planner *planner, const kit_query *query, const char *name,
                           config *chosen)
{
    *chosen = parse_name(planner, name);
    if (chosen->kernel == NULL || !uses(planner, query, chosen->kernel)) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "hip_cdna3 has no kernel '%s' for this operation and dtype", name);
    }
    choice named = assess(planner, query, *chosen);
    if (named.assessment.refusal != NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "%s cannot run this problem: %s", name,
                              named.assessment.refusal);
    }
    offer(query, &named);
    return GEMMRT_OK;
}
