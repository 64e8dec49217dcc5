#include "cuda_hopper/gemm/candidates.h"

#include <math.h>
#include <stdio.h>

#include "common/integer_math.h"
#include "cuda_hopper/gemm/choose.h"
#include "cuda_hopper/gemm/cost.h"
#include "cuda_hopper/gemm/defaults.h"
#include "cuda_hopper/gemm/name.h"
#include "cuda_hopper/gemm/realign.h"

/* A sweep times the tilings that the model puts within this factor of the best. */
#define SWEEP_MARGIN 1.25

typedef struct search_state {
    const gemm_problem *problem;
    const kit_query *query;
    gemm_choice best;
} search_state;

void gemm_offer(const gemm_problem *problem, const gemm_config *config, const gemm_tiling *tiling,
                const kit_query *query)
{
    char name[GEMM_NAME_BYTES];
    char note[HOPPER_REASON_BYTES];
    const bool general = config->kernel->form == HOPPER_FORM_general;
    gemm_format_name(problem, config, name);
    snprintf(note, sizeof note, "%s%lld tiles on %lld CTAs",
             problem->copied_bytes > 0 ? "copies what TMA cannot address; then " : "",
             (long long)tiling->expected_spans * (tiling->cluster_size / config->k_splits),
             (long long)tiling->clusters * tiling->cluster_size);
    const gemmrt_candidate candidate = {
        .flags = general ? GEMMRT_CANDIDATE_GENERAL : 0,
        .kernel = name,
        .note = general && problem->general_reason[0] != '\0' ? problem->general_reason : note,
        .workspace_bytes = problem->workspace_bytes,
        .estimated_microseconds = gemm_estimate_microseconds(problem, config, tiling),
    };
    kit_offer(query, candidate);
}

static void offer(const search_state *state, const gemm_choice *option)
{
    gemm_offer(state->problem, &option->config, &option->tiling, state->query);
}

static bool is_best(const search_state *state, const gemm_choice *option)
{
    const gemm_config *best = &state->best.config;
    const gemm_config *config = &option->config;
    return config->kernel == best->kernel && config->share == best->share &&
           config->pair == best->pair && config->k_splits == best->k_splits &&
           config->compact == best->compact;
}

/* The cheapest tiling of a kernel in each of the ways that run different code. */
enum { WAY_PAIRED, WAY_SPLIT_K, WAY_ALTERNATE, WAY_PLAIN, WAY_COUNT };

static void keep_cheapest_of_way(const gemm_problem *problem, gemm_choice *option, void *ways)
{
    const gemm_config *config = &option->config;
    int way = config->pair != PAIR_NONE ? WAY_PAIRED : WAY_PLAIN;
    if (config->k_splits > 1) {
        way = WAY_SPLIT_K;
    } else if (config->share == SHARE_ALTERNATE) {
        way = WAY_ALTERNATE;
    }
    gemm_keep_cheapest(problem, option, (gemm_choice *)ways + way);
}

static void offer_ways(const search_state *state, const gemm_kernel *kernel)
{
    gemm_choice ways[WAY_COUNT];
    for (int way = 0; way < WAY_COUNT; way++) {
        ways[way].microseconds = INFINITY;
    }
    gemm_for_each_tiling(state->problem, kernel, keep_cheapest_of_way, ways);
    for (int way = 0; way < WAY_COUNT; way++) {
        if (ways[way].microseconds < INFINITY && !is_best(state, &ways[way])) {
            offer(state, &ways[way]);
        }
    }
}

static void offer_if_promising(const gemm_problem *problem, gemm_choice *option, void *context)
{
    const search_state *state = context;
    if (option->microseconds <= SWEEP_MARGIN * state->best.microseconds &&
        !is_best(state, option) && gemm_complete_choice(problem, option)) {
        offer(state, option);
    }
}

static void offer_other_pipelines(const search_state *state)
{
    const gemm_problem *problem = state->problem;
    const gemm_config *best = &state->best.config;
    for (int blocks = 1; blocks <= gemm_most_blocks_per_stage(best->kernel); blocks++) {
        for (int store = 0; store < GEMM_STORE_COUNT; store++) {
            gemm_choice option = state->best;
            gemm_config *config = &option.config;
            config->store = &gemm_stores[store];
            config->blocks_per_stage = blocks;
            if ((config->store == best->store && blocks == best->blocks_per_stage) ||
                gemm_tma_buffers(problem, config) < store ||
                gemm_tile(problem, config, &option.tiling) != NULL) {
                continue;
            }
            config->stages = gemm_most_stages(problem, config, &option.tiling);
            if (config->stages > 0) {
                offer(state, &option);
            }
        }
    }
}

static void offer_other_bands(const search_state *state)
{
    enum { WIDEST_BAND = 32 };
    const gemm_choice *best = &state->best;
    if (best->tiling.most_spans <= best->tiling.clusters) {
        return;
    }
    for (int along_m = 0; along_m < 2; along_m++) {
        const int64_t across = along_m ? best->tiling.spans_m : best->tiling.spans_n;
        for (int width = 2; width <= WIDEST_BAND && width / 2 < across; width *= 2) {
            gemm_choice option = *best;
            option.config.band_along_m = along_m;
            option.config.band_width = width;
            if (along_m != best->config.band_along_m || width != best->config.band_width) {
                offer(state, &option);
            }
        }
    }
}

static gemmrt_status search_problem(const kit_query *query, const gemm_problem *problem,
                                    gemmrt_search search)
{
    search_state state = {problem, query, gemm_choose(problem)};
    if (state.best.config.kernel == NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "the batch could need 2^31 tiles or more");
    }
    offer(&state, &state.best);
    if (search == GEMMRT_SEARCH_BEST) {
        return GEMMRT_OK;
    }
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        if (search == GEMMRT_SEARCH_KERNELS) {
            offer_ways(&state, &gemm_kernels[i]);
        } else {
            gemm_for_each_tiling(problem, &gemm_kernels[i], offer_if_promising, &state);
        }
    }
    offer_other_pipelines(&state);
    if (search == GEMMRT_SEARCH_ALL) {
        offer_other_bands(&state);
    }
    return GEMMRT_OK;
}

gemmrt_status gemm_candidates(const kit_query *query, gemmrt_search search)
{
    const gemmrt_plan_options *options = query->request->options;
    gemm_problem problem;
    gemm_realignment realignment;
    gemm_read_problem(&query->device->facts, query->request->desc, options, options->alignment,
                      &problem);
    KIT_TRY(gemm_check_workspace(&problem));
    KIT_TRY(search_problem(query, &problem, search));
    return gemm_realign(&problem, &realignment) == NULL
               ? search_problem(query, &realignment.problem, search)
               : GEMMRT_OK;
}
