#include "cuda_hopper/gemm_search.h"

#include <math.h>
#include <stdio.h>

#include "common/integer_math.h"
#include "cuda_common/cuda_device.h"
#include "cuda_hopper/gemm_cost.h"
#include "cuda_hopper/gemm_defaults.h"
#include "cuda_hopper/gemm_name.h"

/* A sweep times the tilings that the model puts within this factor of the best. */
#define SWEEP_MARGIN 1.45

typedef struct choice {
    gemm_config config;
    gemm_tiling tiling;
    double microseconds;
} choice;

typedef struct search_state {
    const gemm_problem *problem;
    gemmrt_candidate_fn visit;
    void *context;
    choice best;
} search_state;

typedef void (*choice_fn)(search_state *state, choice *option, void *own);

void gemm_offer(const gemm_problem *problem, const gemm_config *config, const gemm_tiling *tiling,
                gemmrt_candidate_fn visit, void *context)
{
    char name[GEMM_NAME_BYTES];
    char note[HOPPER_REASON_BYTES];
    const bool general = config->kernel->form == HOPPER_FORM_general;
    gemm_format_name(problem, config, name);
    snprintf(note, sizeof note, "%lld tiles on %lld CTAs",
             (long long)(tiling->spans_m * tiling->spans_n * problem->desc->batch) *
                 (tiling->cluster_size / config->k_splits),
             (long long)tiling->clusters * tiling->cluster_size);
    const gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .flags = general ? GEMMRT_CANDIDATE_GENERAL : 0,
        .kernel = name,
        .note = general && problem->general_reason[0] != '\0' ? problem->general_reason : note,
        .estimated_microseconds = gemm_estimate_microseconds(problem, config, tiling),
    };
    visit(context, &candidate);
}

static void offer(const search_state *state, const choice *option)
{
    gemm_offer(state->problem, &option->config, &option->tiling, state->visit, state->context);
}

/* Each legal share, pair and K split of one kernel. Splits stop once they overfill the device. */
static void for_each_tiling(search_state *state, const gemm_kernel *kernel, choice_fn take,
                            void *own)
{
    const gemm_problem *problem = state->problem;
    if (gemm_kernel_objection(problem, kernel) != NULL) {
        return;
    }
    const int64_t room = (int64_t)problem->facts->units * hopper_ctas_per_unit(kernel->consumers);
    for (int share = 0; share < SHARE_COUNT; share++) {
        for (int pair = 0; pair < PAIR_COUNT && gemm_kernel_shares(kernel, share); pair++) {
            for (int splits = 1; splits <= HOPPER_MAX_CLUSTER; splits++) {
                choice option = {.config = {kernel, share, pair, splits, .blocks_per_stage = 1}};
                if (gemm_tile(problem, &option.config, &option.tiling) != NULL ||
                    (splits > 1 && option.tiling.clusters * option.tiling.cluster_size > room)) {
                    break;
                }
                option.microseconds =
                    gemm_estimate_microseconds(problem, &option.config, &option.tiling);
                take(state, &option, own);
            }
        }
    }
}

static bool complete(const search_state *state, choice *option)
{
    return gemm_complete_config(state->problem, &option->tiling, &option->config);
}

static void keep_cheapest(search_state *state, choice *option, void *own)
{
    choice *cheapest = own;
    if (option->microseconds < cheapest->microseconds && complete(state, option)) {
        *cheapest = *option;
    }
}

static bool is_best(const search_state *state, const choice *option)
{
    const gemm_config *best = &state->best.config;
    const gemm_config *config = &option->config;
    return config->kernel == best->kernel && config->share == best->share &&
           config->pair == best->pair && config->k_splits == best->k_splits;
}

/* The cheapest tiling of a kernel in each of the ways that run different code. */
enum { WAY_PAIRED, WAY_SPLIT_K, WAY_ALTERNATE, WAY_PLAIN, WAY_COUNT };

static void keep_cheapest_of_way(search_state *state, choice *option, void *own)
{
    const gemm_config *config = &option->config;
    int way = config->pair != PAIR_NONE ? WAY_PAIRED : WAY_PLAIN;
    if (config->k_splits > 1) {
        way = WAY_SPLIT_K;
    } else if (config->share == SHARE_ALTERNATE) {
        way = WAY_ALTERNATE;
    }
    keep_cheapest(state, option, (choice *)own + way);
}

static void offer_ways(search_state *state, const gemm_kernel *kernel)
{
    choice ways[WAY_COUNT];
    for (int way = 0; way < WAY_COUNT; way++) {
        ways[way].microseconds = INFINITY;
    }
    for_each_tiling(state, kernel, keep_cheapest_of_way, ways);
    for (int way = 0; way < WAY_COUNT; way++) {
        if (ways[way].microseconds < INFINITY && !is_best(state, &ways[way])) {
            offer(state, &ways[way]);
        }
    }
}

static void offer_if_promising(search_state *state, choice *option, void *own)
{
    (void)own;
    if (option->microseconds <= SWEEP_MARGIN * state->best.microseconds &&
        !is_best(state, option) && complete(state, option)) {
        offer(state, option);
    }
}

static void offer_other_pipelines(const search_state *state)
{
    const gemm_problem *problem = state->problem;
    const gemm_config *best = &state->best.config;
    const int limits[] = {problem->facts->shared_bytes, gemm_half_unit_bytes(problem->facts)};
    const bool deep =
        problem->input == HOPPER_INPUT_half && best->kernel->form != HOPPER_FORM_general;
    for (int variant = 0; variant < (deep ? 8 : 4); variant++) {
        choice option = state->best;
        option.config.store_columns = variant & 1 ? 64 : 32;
        option.config.store_buffers = variant & 2 ? 4 : 2;
        option.config.blocks_per_stage = variant & 4 ? 2 : 1;
        const bool stores_exist =
            variant % 4 == 0 || (variant & 1 && gemm_stores_by_tma(problem, best));
        if (!stores_exist || gemm_tile(problem, &option.config, &option.tiling) != NULL) {
            continue;
        }
        int offered_stages = 0;
        for (size_t i = 0; i < COUNT_OF(limits); i++) {
            gemm_config *config = &option.config;
            config->stages = gemm_most_stages(problem, config, &option.tiling, limits[i]);
            const bool same = config->stages == best->stages &&
                              config->store_columns == best->store_columns &&
                              config->store_buffers == best->store_buffers &&
                              config->blocks_per_stage == best->blocks_per_stage;
            if (config->stages > 0 && config->stages != offered_stages && !same) {
                offer(state, &option);
            }
            offered_stages = config->stages;
        }
    }
}

static void offer_other_bands(const search_state *state)
{
    enum { WIDEST_BAND = 32 };
    const choice *best = &state->best;
    if (best->tiling.most_spans <= best->tiling.clusters) {
        return;
    }
    for (int along_m = 0; along_m < 2; along_m++) {
        const int64_t across = along_m ? best->tiling.spans_m : best->tiling.spans_n;
        for (int width = 2; width <= WIDEST_BAND && width / 2 < across; width *= 2) {
            choice option = *best;
            option.config.band_along_m = along_m;
            option.config.band_width = width;
            if (along_m != best->config.band_along_m || width != best->config.band_width) {
                offer(state, &option);
            }
        }
    }
}

gemmrt_status gemm_search(const gemm_problem *problem, gemmrt_search search,
                          gemmrt_candidate_fn visit, void *context)
{
    search_state state = {problem, visit, context, .best.microseconds = INFINITY};
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        for_each_tiling(&state, &gemm_kernels[i], keep_cheapest, &state.best);
    }
    if (state.best.config.kernel == NULL) {
        return cuda_host->fail(GEMMRT_UNSUPPORTED, "the batch could need 2^31 tiles or more");
    }
    offer(&state, &state.best);
    if (search == GEMMRT_SEARCH_BEST) {
        return GEMMRT_OK;
    }
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        if (search == GEMMRT_SEARCH_KERNELS) {
            offer_ways(&state, &gemm_kernels[i]);
        } else {
            for_each_tiling(&state, &gemm_kernels[i], offer_if_promising, NULL);
        }
    }
    offer_other_pipelines(&state);
    if (search == GEMMRT_SEARCH_ALL) {
        offer_other_bands(&state);
    }
    return GEMMRT_OK;
}
