/* A widened layer as two, by its tokens. Just past a count that fills the SMs, the few that are
 * left over cost less in a launch of their own than in a second wave. "parted-768" gives the first
 * launch 768 tokens; each is the cheapest there is. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_hopper/linear/candidates.h"
#include "kit/problems.h"

#define PREFIX "parted-"

/* Measured: what two parts take beyond their own estimates. */
#define PAUSE_MICROSECONDS 1.5

/* The first part is a multiple of the step, which also keeps the second's pointers aligned. */
enum { PARTS = 2, TOKEN_STEP = 64, FEWEST_FIRST_TOKENS = 128 };

typedef struct part {
    gemmrt_linear_desc desc;
    gemmrt_request request;
    char kernel[LINEAR_NAME_BYTES];
    double microseconds;
    uint64_t workspace_bytes;
} part;

typedef struct parted_plan {
    gemmrt_plugin_plan *parts[PARTS];
    int64_t x_offset; /* bytes, of the second part */
    int64_t y_offset;
} parted_plan;

static bool can_part(const kit_query *query)
{
    const gemmrt_linear_desc *desc = query->request->desc;
    linear_problem problem;
    return (desc->flags & GEMMRT_WIDEN_WEIGHTS) != 0 &&
           linear_read_problem(&query->device->facts, query->request, &problem) == GEMMRT_OK &&
           !problem.invariant && problem.objection == NULL;
}

static void note_choice(void *context, const gemmrt_candidate *candidate)
{
    part *self = context;
    (void)snprintf(self->kernel, sizeof self->kernel, "%s", candidate->kernel);
    self->microseconds = candidate->estimated_microseconds;
    self->workspace_bytes = candidate->workspace_bytes;
}

static gemmrt_status choose_parts(const kit_query *query, int64_t first_tokens, part parts[PARTS])
{
    const gemmrt_linear_desc *whole = query->request->desc;
    for (int i = 0; i < PARTS; i++) {
        part *self = &parts[i];
        *self = (part){.desc = *whole, .request = *query->request};
        self->desc.m = i == 0 ? first_tokens : whole->m - first_tokens;
        self->request.desc = &self->desc;
        const kit_query own = {query->device, NULL, &self->request, note_choice, self};
        KIT_TRY(linear_candidates(&own, GEMMRT_SEARCH_BEST));
    }
    return GEMMRT_OK;
}

static void offer(const kit_query *query, const part parts[PARTS])
{
    char name[LINEAR_NAME_BYTES];
    char note[3 * LINEAR_NAME_BYTES];
    (void)snprintf(name, sizeof name, PREFIX "%lld", (long long)parts[0].desc.m);
    (void)snprintf(note, sizeof note, "two parts: %s, then %s", parts[0].kernel, parts[1].kernel);
    const gemmrt_candidate candidate = {
        .kernel = name,
        .note = note,
        /* The second part starts only when the first has ended. */
        .workspace_bytes =
            (uint64_t)max((int64_t)parts[0].workspace_bytes, (int64_t)parts[1].workspace_bytes),
        .estimated_microseconds =
            parts[0].microseconds + PAUSE_MICROSECONDS + parts[1].microseconds,
    };
    kit_offer(query, candidate);
}

/* Leaves over up to one step of tokens, or up to two. */
static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    (void)search;
    const gemmrt_linear_desc *desc = query->request->desc;
    const int64_t most = (desc->m - 1) / TOKEN_STEP * TOKEN_STEP;
    if (most < FEWEST_FIRST_TOKENS || !can_part(query)) {
        return GEMMRT_UNSUPPORTED;
    }
    for (int64_t first = max(most - TOKEN_STEP, FEWEST_FIRST_TOKENS); first <= most;
         first += TOKEN_STEP) {
        part parts[PARTS];
        KIT_TRY(choose_parts(query, first, parts));
        offer(query, parts);
    }
    return GEMMRT_OK;
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    parted_plan *plan = memory;
    const gemmrt_linear_desc *desc = query->request->desc;
    const char *digits = name + strlen(PREFIX);
    char *end = NULL;
    const int64_t first = strtoll(digits, &end, 10);
    if (*digits < '1' || *digits > '9' || *end != '\0' || first % TOKEN_STEP != 0 ||
        first >= desc->m || !can_part(query)) {
        return kit_host->fail(
            GEMMRT_UNSUPPORTED,
            "kernel %s cannot run this problem: it takes a multiple of 64 below M, "
            "and widened weights that need no general kernel or batch invariance",
            name);
    }
    part parts[PARTS];
    KIT_TRY(choose_parts(query, first, parts));
    for (int i = 0; i < PARTS; i++) {
        part planned;
        KIT_TRY(kit_plugin.create_plan((gemmrt_plugin_device *)query->device, &parts[i].request,
                                       parts[i].kernel, note_choice, &planned, &plan->parts[i]));
    }
    plan->x_offset = first * desc->x.stride_row * dtype_bytes(desc->x.dtype);
    plan->y_offset = first * desc->y.stride_row * dtype_bytes(desc->y.dtype);
    offer(query, parts);
    return GEMMRT_OK;
}

static void release(void *memory)
{
    const parted_plan *plan = memory;
    for (int i = 0; i < PARTS; i++) {
        kit_plugin.destroy_plan(plan->parts[i]);
    }
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const parted_plan *plan = memory;
    gemmrt_linear_args first = *(const gemmrt_linear_args *)call;
    gemmrt_linear_args second = first;
    first.next_weight_bytes = 0;
    second.x = (const char *)first.x + plan->x_offset;
    second.y = (char *)first.y + plan->y_offset;
    KIT_TRY(kit_plugin.execute(plan->parts[0], &first));
    return kit_plugin.execute(plan->parts[1], &second);
}

const kit_operation parted_linear_operation = {
    .kind = GEMMRT_OP_LINEAR,
    .prefix = PREFIX,
    .plan_bytes = sizeof(parted_plan),
    .features = linear_features,
    .candidates = candidates,
    .plan = make_plan,
    .release = release,
    .launch = launch,
};
