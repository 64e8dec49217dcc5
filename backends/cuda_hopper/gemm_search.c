#include "cuda_hopper/gemm_search.h"

#include <math.h>
#include <stdio.h>

#include "common/integer_math.h"
#include "cuda_common/cuda_device.h"
#include "cuda_hopper/gemm_cost.h"
#include "cuda_hopper/gemm_defaults.h"
#include "cuda_hopper/gemm_name.h"

/* A sweep times the tilings that the model puts within this factor of the best. */
#define SWEEP_MARGIN 1.25

/* Multicast never gains this much, so planning tries it only on tiles that come this close. */
#define PAIR_MARGIN 1.3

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
    double pair_margin;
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
             (long long)tiling->expected_spans * (tiling->cluster_size / config->k_splits),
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

static void estimate_and_take(search_state *state, choice *option, choice_fn take, void *own)
{
    option->microseconds =
        gemm_estimate_microseconds(state->problem, &option->config, &option->tiling);
    take(state, option, own);
}

/* Each K split of a tile and pair, until the splits overfill the device. Returns the least time. */
static double for_each_split(search_state *state, gemm_config config, choice_fn take, void *own)
{
    const int ctas_per_unit = hopper_ctas_per_unit(config.kernel->consumers);
    double least = INFINITY;
    for (config.k_splits = 1; config.k_splits <= HOPPER_MAX_CLUSTER; config.k_splits++) {
        choice option = {.config = config};
        if (gemm_tile(state->problem, &config, &option.tiling) != NULL) {
            break;
        }
        const int64_t together = config.k_splits > 1 ? option.tiling.waves : 1;
        if (together > ctas_per_unit) {
            break;
        }
        for (int ctas = (int)together; ctas <= ctas_per_unit; ctas++) {
            option.config.compact = ctas == 2;
            estimate_and_take(state, &option, take, own);
            least = option.microseconds < least ? option.microseconds : least;
        }
    }
    return least;
}

static void for_each_tiling(search_state *state, const gemm_kernel *kernel, choice_fn take,
                            void *own)
{
    const gemm_problem *problem = state->problem;
    if (gemm_kernel_objection(problem, kernel) != NULL) {
        return;
    }
    for (int share = 0; share < SHARE_COUNT; share++) {
        gemm_config config = {.kernel = kernel, .share = share, .blocks_per_stage = 1};
        int tile_m = 0;
        int tile_n = 0;
        gemm_tile_extents(&config, &tile_m, &tile_n);
        if (!gemm_kernel_shares(kernel, share) ||
            for_each_split(state, config, take, own) >
                state->pair_margin * state->best.microseconds) {
            continue;
        }
        for (config.pair = PAIR_M; config.pair <= PAIR_N; config.pair++) {
            if (config.pair == PAIR_M ? problem->expected_rows > tile_m
                                      : problem->desc->n > tile_n) {
                for_each_split(state, config, take, own);
            }
        }
    }
}

static bool complete(const search_state *state, choice *option)
{
    if (!gemm_complete_config(state->problem, &option->tiling, &option->config)) {
        return false;
    }
    /* What turns out compact anyway is offered as such, not twice. */
    return option->config.compact ==
           gemm_is_compact(state->problem, &option->config, &option->tiling);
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
           config->pair == best->pair && config->k_splits == best->k_splits &&
           config->compact == best->compact;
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
    if (option->microseconds > SWEEP_MARGIN * state->best.microseconds || is_best(state, option) ||
        !complete(state, option)) {
        return;
    }
    offer(state, option);
}

static void offer_other_pipelines(const search_state *state)
{
    const gemm_problem *problem = state->problem;
    const gemm_config *best = &state->best.config;
    for (int blocks = 1; blocks <= gemm_most_blocks_per_stage(best->kernel); blocks++) {
        for (int store = 0; store < GEMM_STORE_COUNT; store++) {
            choice option = state->best;
            gemm_config *config = &option.config;
            config->store = &gemm_stores[store];
            config->blocks_per_stage = blocks;
            if ((config->store == best->store && blocks == best->blocks_per_stage) ||
                (store != STORE_DIRECT && !gemm_stores_by_tma(problem, config)) ||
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
    search_state state = {problem, visit, context, .best.microseconds = INFINITY, PAIR_MARGIN};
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
    state.pair_margin = INFINITY;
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
