#include "planning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 64 };

typedef struct planner {
    const gemmrt_plugin_device *device;
    const gemmrt_request *request;
    const operation *operation;
    gemmrt_candidate_fn visit;
    void *context;
} planner;

typedef struct choice {
    config config; /* the kernel is NULL until there is one */
    assessment assessment;
} choice;

static planner make_planner(const gemmrt_plugin_device *device, const gemmrt_request *request,
                            gemmrt_candidate_fn visit, void *context)
{
    bool is_gemm = request->operation == GEMMRT_OP_GEMM;
    return (planner){device, request, is_gemm ? &gemm_operation : &quantize_operation, visit,
                     context};
}

static choice assess(const planner *self, config candidate)
{
    assessment found = self->operation->assess(self->device, self->request, candidate);
    if (found.refusal == NULL && found.workspace_bytes > self->request->options->workspace_limit) {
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

static void offer(const planner *self, const choice *offered)
{
    if (offered->config.kernel == NULL) {
        return;
    }
    const assessment *found = &offered->assessment;
    char name[NAME_BYTES];
    format_name(offered->config, name);
    gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .flags = (found->general ? GEMMRT_CANDIDATE_GENERAL : 0) |
                 (found->refusal != NULL ? GEMMRT_CANDIDATE_REFUSED : 0),
        .kernel = name,
        .note = found->refusal != NULL ? found->refusal : found->note,
        .workspace_bytes = found->workspace_bytes,
        .estimated_microseconds = found->microseconds,
    };
    self->visit(self->context, &candidate);
}

/* Offers a kernel whole and at its best count of splits, or at every count. Returns why the whole
 * kernel is refused, or NULL. */
static const char *offer_kernel(const planner *self, const cdna3_kernel *kernel,
                                gemmrt_search search)
{
    choice whole = assess(self, (config){kernel, 1});
    const char *refusal = whole.assessment.refusal;
    if (search == GEMMRT_SEARCH_BEST && (refusal != NULL || whole.assessment.discouraged)) {
        return refusal != NULL ? refusal : "another kernel suits it better";
    }
    offer(self, &whole);
    choice best = {0};
    config split = whole.config;
    while (refusal == NULL && (split.splits = self->operation->next_splits(self->request, split))) {
        choice next = assess(self, split);
        if (next.assessment.refusal != NULL) {
            break;
        }
        if (search == GEMMRT_SEARCH_ALL) {
            offer(self, &next);
        } else if (best.config.kernel == NULL ||
                   next.assessment.microseconds < best.assessment.microseconds) {
            best = next;
        }
    }
    offer(self, &best);
    return refusal;
}

gemmrt_status cdna3_candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                               gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    planner self = make_planner(device, request, visit, context);
    gemmrt_status status = self.operation->check_dtype(request);
    if (status != GEMMRT_OK) {
        return status;
    }
    bool any = false;
    const char *last_refusal = "";
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (self.operation->uses(request, &cdna3_kernels[i])) {
            last_refusal = offer_kernel(&self, &cdna3_kernels[i], search);
            any = any || last_refusal == NULL;
        }
    }
    return any ? GEMMRT_OK
               : cdna3_host->fail(GEMMRT_UNSUPPORTED, "no kernel takes this problem: %s",
                                  last_refusal);
}

/* Takes only the spelling that format_name gives. */
static config parse_name(const char *name)
{
    const char *suffix = strstr(name, "_split");
    int64_t splits = suffix != NULL ? strtoll(suffix + strlen("_split"), NULL, 10) : 1;
    size_t length = suffix != NULL ? (size_t)(suffix - name) : strlen(name);
    for (int i = 0; i < KERNEL_COUNT && splits >= 1 && splits <= INT32_MAX; i++) {
        config found = {&cdna3_kernels[i], splits};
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

gemmrt_status cdna3_create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                const char *name, gemmrt_candidate_fn visit, void *context,
                                gemmrt_plugin_plan **plan)
{
    planner self = make_planner(device, request, visit, context);
    gemmrt_status status = self.operation->check_dtype(request);
    if (status != GEMMRT_OK) {
        return status;
    }
    config named = parse_name(name);
    if (named.kernel == NULL || !self.operation->uses(request, named.kernel)) {
        return cdna3_host->fail(GEMMRT_UNSUPPORTED,
                                "hip_cdna3 has no kernel '%s' for this operation and dtype", name);
    }
    choice chosen = assess(&self, named);
    if (chosen.assessment.refusal != NULL) {
        return cdna3_host->fail(GEMMRT_UNSUPPORTED, "%s cannot run this problem: %s", name,
                                chosen.assessment.refusal);
    }
    gemmrt_plugin_plan *created = calloc(1, sizeof *created);
    if (created == NULL) {
        return cdna3_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a plan");
    }
    created->device = device;
    created->operation = self.operation;
    created->config = named;
    self.operation->prepare(created, request);
    offer(&self, &chosen);
    *plan = created;
    return GEMMRT_OK;
}
