#include "cuda_hopper/linear/candidates.h"

#include <math.h>
#include <stdio.h>

#include "cuda_hopper/linear/cost.h"
#include "cuda_hopper/linear/vector.h"
#include "cuda_hopper/linear/wide.h"
#include "kit/problems.h"

/* A sweep times the configurations that the model puts within this factor of the best. */
#define SWEEP_MARGIN 1.3

/* Shared tiles take a large workspace, and lose time where other streams hold SMs. */
#define SHARING_HANDICAP 1.02

typedef struct choice {
    linear_config config;
    linear_tiling tiling;
    double microseconds;
} choice;

/* The ways that run different code in one kernel. */
enum { WAY_PLAIN, WAY_TURNS, WAY_SPLIT_K, WAY_COUNT };

typedef struct search_state {
    const kit_query *query;
    linear_problem problem;
    choice best;
    choice best_of_way[WAY_COUNT];
} search_state;

typedef void (*choice_fn)(search_state *state, const choice *option);

static double weigh(const linear_problem *problem, const linear_config *config,
                    const linear_tiling *tiling)
{
    return linear_estimate_microseconds(problem, config, tiling) *
           (linear_shares_tiles(config) ? SHARING_HANDICAP : 1);
}

void linear_offer(const kit_query *query, const linear_problem *problem,
                  const linear_config *config, const linear_tiling *tiling)
{
    char name[LINEAR_NAME_BYTES];
    char note[2 * LINEAR_NAME_BYTES];
    linear_format_name(config, name);
    (void)snprintf(
        note, sizeof note, "%s; %lld tiles on %lld CTAs, %d stages",
        linear_has_two_launches(config->kernel->form, config->kernel->weights) ? "two launches"
                                                                               : "one launch",
        (long long)tiling->token_tiles * tiling->row_tiles,
        (long long)tiling->ctas_m * tiling->ctas_n * linear_cluster_size(config), tiling->stages);
    const gemmrt_candidate candidate = {
        .kernel = name,
        .note = note,
        .workspace_bytes = tiling->workspace_bytes,
        .estimated_microseconds = weigh(problem, config, tiling),
    };
    kit_offer(query, candidate);
}

bool linear_general_suits(const linear_problem *problem)
{
    return problem->widened && (!problem->invariant || problem->objection != NULL);
}

void linear_offer_general(const kit_query *query, const linear_problem *problem)
{
    const gemmrt_candidate candidate = {
        .flags = GEMMRT_CANDIDATE_GENERAL,
        .kernel = LINEAR_GENERAL_NAME,
        .note = problem->objection != NULL ? problem->objection : "takes any layout",
        .estimated_microseconds = linear_general_microseconds(problem),
    };
    kit_offer(query, candidate);
}

static void try_config(search_state *state, linear_config config, choice_fn visit)
{
    choice option = {.config = config};
    if (linear_tile(&state->problem, &config, &option.tiling) == NULL) {
        option.microseconds = weigh(&state->problem, &config, &option.tiling);
        visit(state, &option);
    }
}

static void for_each_turn_count(search_state *state, linear_config config, int most_turns,
                                choice_fn visit)
{
    for (config.turns = 1; config.turns <= most_turns; config.turns++) {
        try_config(state, config, visit);
    }
}

/* For each count of row groups, tries the shortest tiles that take no more waves than full ones:
 * in steps of 8 rows, and of 16, which fill the sectors of y. */
static void for_each_height(search_state *state, linear_config config, choice_fn visit)
{
    const linear_kernel *kernel = config.kernel;
    const linear_problem *problem = &state->problem;
    const int most_groups = linear_most_groups(kernel->form, kernel->run, kernel->tokens);
    for (int groups = 1; groups <= most_groups; groups++) {
        config.tile_rows = groups * LINEAR_GROUP_ROWS;
        linear_tiling full;
        if (!linear_deal_tiles(problem, &config, &full)) {
            continue;
        }
        const int64_t row_tiles = linear_places(problem, config.splits) / full.ctas_m *
                                  ceil_div(full.row_tiles, full.ctas_n);
        const int64_t least = round_up(ceil_div(problem->desc->n, row_tiles), 8);
        for (int64_t rows = least; rows <= round_up(least, 16); rows += 8) {
            config.tile_rows = (int)rows;
            if (ceil_div(rows, LINEAR_GROUP_ROWS) == groups) {
                for_each_turn_count(state, config, most_groups / groups, visit);
            }
        }
    }
}

/* The same for the narrow form, whose CTAs have one tile each. */
static void for_each_narrow_height(search_state *state, linear_config config, choice_fn visit)
{
    const linear_kernel *kernel = config.kernel;
    const int most_warps = linear_most_groups(kernel->form, kernel->run, kernel->tokens);
    const int64_t places = max(linear_places(&state->problem, config.splits), 1);
    const int64_t least = round_up(ceil_div(state->problem.desc->n, places), 8);
    for (int64_t rows = least; rows <= round_up(least, 16); rows += 8) {
        config.tile_rows = (int)rows;
        for_each_turn_count(state, config, (int)(most_warps / ceil_div(rows, LINEAR_NARROW_ROWS)),
                            visit);
    }
}

/* The wide form's row groups are always full. */
static void for_each_wide_height(search_state *state, linear_config config, choice_fn visit)
{
    for (int groups = 1; groups <= LINEAR_MAX_GROUPS; groups++) {
        config.tile_rows = groups * LINEAR_GROUP_ROWS;
        for_each_turn_count(state, config, 1, visit);
    }
}

static void for_each_choice(search_state *state, const linear_kernel *kernel, choice_fn visit)
{
    const linear_problem *problem = &state->problem;
    if (kernel->form == LINEAR_vector) {
        try_config(state, (linear_config){kernel, kernel->rows, vector_warps(problem, kernel), 1},
                   visit);
        return;
    }
    const int form_splits = kernel->form == LINEAR_wide ? WIDE_MOST_SPLITS : HOPPER_MAX_CLUSTER;
    const int64_t most_splits = min(problem->invariant ? 1 : form_splits, problem->blocks);
    for (int splits = 1; splits <= most_splits; splits++) {
        const linear_config config = {kernel, kernel->rows, 1, splits};
        if (kernel->form == LINEAR_upright) {
            for_each_turn_count(state, config,
                                linear_most_groups(kernel->form, kernel->run, kernel->tokens),
                                visit);
        } else if (kernel->form == LINEAR_narrow) {
            for_each_narrow_height(state, config, visit);
        } else if (kernel->form == LINEAR_wide) {
            for_each_wide_height(state, config, visit);
        } else {
            for_each_height(state, config, visit);
        }
    }
}

static void keep_cheapest(search_state *state, const choice *option)
{
    if (option->microseconds < state->best.microseconds) {
        state->best = *option;
    }
}

static void offer_unless_best(search_state *state, const choice *option)
{
    const linear_config *best = &state->best.config;
    const linear_config *config = &option->config;
    if (config->kernel != best->kernel || config->tile_rows != best->tile_rows ||
        config->turns != best->turns || config->splits != best->splits) {
        linear_offer(state->query, &state->problem, config, &option->tiling);
    }
}

static void offer_if_promising(search_state *state, const choice *option)
{
    if (option->microseconds <= SWEEP_MARGIN * state->best.microseconds) {
        offer_unless_best(state, option);
    }
}

static void keep_cheapest_of_way(search_state *state, const choice *option)
{
    const int unsplit_way = option->config.turns > 1 ? WAY_TURNS : WAY_PLAIN;
    choice *best = &state->best_of_way[option->config.splits > 1 ? WAY_SPLIT_K : unsplit_way];
    if (option->microseconds < best->microseconds) {
        *best = *option;
    }
}

static void offer_ways(search_state *state, const linear_kernel *kernel)
{
    for (int way = 0; way < WAY_COUNT; way++) {
        state->best_of_way[way].microseconds = INFINITY;
    }
    for_each_choice(state, kernel, keep_cheapest_of_way);
    for (int way = 0; way < WAY_COUNT; way++) {
        if (state->best_of_way[way].microseconds < INFINITY) {
            offer_unless_best(state, &state->best_of_way[way]);
        }
    }
}

gemmrt_status linear_candidates(const kit_query *query, gemmrt_search search)
{
    search_state state = {.query = query, .best.microseconds = INFINITY};
    const linear_problem *problem = &state.problem;
    const linear_kernel *end = linear_kernels + LINEAR_KERNEL_COUNT;
    KIT_TRY(linear_read_problem(&query->device->facts, query->request, &state.problem));
    for (const linear_kernel *kernel = linear_kernels; kernel < end; kernel++) {
        if (linear_kernel_suits(problem, kernel)) {
            for_each_choice(&state, kernel, keep_cheapest);
        }
    }
    const bool found = state.best.config.kernel != NULL;
    if (found) {
        linear_offer(query, problem, &state.best.config, &state.best.tiling);
    } else if (!problem->widened) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "only a composed kernel can run this layer within these options");
    }
    for (const linear_kernel *kernel = linear_kernels; kernel < end; kernel++) {
        if (search == GEMMRT_SEARCH_KERNELS && linear_kernel_suits(problem, kernel)) {
            offer_ways(&state, kernel);
        } else if (search == GEMMRT_SEARCH_ALL && linear_kernel_suits(problem, kernel)) {
            for_each_choice(&state, kernel, offer_if_promising);
        }
    }
    if (linear_general_suits(problem) && (!found || search == GEMMRT_SEARCH_KERNELS)) {
        linear_offer_general(query, problem);
    }
    return GEMMRT_OK;
}
