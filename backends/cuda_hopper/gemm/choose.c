#include "cuda_hopper/gemm/choose.h"

#include <math.h>

#include "common/integer_math.h"
#include "cuda_hopper/gemm/cost.h"
#include "cuda_hopper/gemm/defaults.h"
#include "cuda_hopper/gemm/shared_layout.h"

/* There are up to a thousand tilings, too many for a plan that should take microseconds. So each
 * tile is first probed at its likeliest settings, and only the best few are tried in full. */
enum { SHORTLIST = 4 };

static bool pointless(const gemm_problem *problem, const gemm_choice *choice)
{
    const gemm_config *config = &choice->config;
    const gemm_tiling *tiling = &choice->tiling;
    const bool overfull = config->k_splits > 1 && tiling->waves > (config->compact ? 2 : 1);
    const bool idle_consumer = config->share == SHARE_ALTERNATE && tiling->waves == 1;
    const bool idle_partner =
        (config->pair == PAIR_M && problem->expected_rows <= tiling->tile_m) ||
        (config->pair == PAIR_N && problem->desc->n <= tiling->tile_n);
    return overfull || idle_consumer || idle_partner;
}

/* Fills in the tiling and the estimate; false if the configuration is not worth a thought. */
static bool estimate(const gemm_problem *problem, gemm_choice *choice)
{
    if (gemm_tile(problem, &choice->config, &choice->tiling) != NULL ||
        pointless(problem, choice)) {
        return false;
    }
    choice->microseconds = gemm_estimate_microseconds(problem, &choice->config, &choice->tiling);
    return true;
}

static gemm_config plainest(const gemm_kernel *kernel, gemm_share share)
{
    return (gemm_config){.kernel = kernel, .share = share, .k_splits = 1, .blocks_per_stage = 1};
}

/* Of the K splits, 1 and those from `least_splits` up, as far as a cluster has room. */
static void for_each_setting(const gemm_problem *problem, gemm_config config, int least_splits,
                             gemm_choice_fn visit, void *context)
{
    const int footprints = hopper_ctas_per_unit(config.kernel->consumers);
    for (int setting = 0; setting < PAIR_COUNT * footprints; setting++) {
        config.pair = setting % PAIR_COUNT;
        config.compact = setting >= PAIR_COUNT;
        const int least = config.pair == PAIR_NONE ? least_splits
                                                   : (int)min(least_splits, HOPPER_MAX_CLUSTER / 2);
        for (int splits = 1; splits <= HOPPER_MAX_CLUSTER; splits = (int)max(splits + 1, least)) {
            gemm_choice choice = {.config = config};
            choice.config.k_splits = splits;
            if (!estimate(problem, &choice)) {
                break;
            }
            visit(problem, &choice, context);
        }
    }
}

void gemm_for_each_tiling(const gemm_problem *problem, const gemm_kernel *kernel,
                          gemm_choice_fn visit, void *context)
{
    for (int share = 0; share < SHARE_COUNT; share++) {
        if (gemm_kernel_shares(kernel, share) && gemm_kernel_objection(problem, kernel) == NULL) {
            for_each_setting(problem, plainest(kernel, share), 2, visit, context);
        }
    }
}

bool gemm_complete_choice(const gemm_problem *problem, gemm_choice *choice)
{
    return gemm_complete_config(problem, &choice->tiling, &choice->config) &&
           choice->config.compact == gemm_is_compact(problem, &choice->config, &choice->tiling);
}

void gemm_keep_cheapest(const gemm_problem *problem, gemm_choice *choice, void *context)
{
    gemm_choice *cheapest = context;
    if (choice->microseconds < cheapest->microseconds && gemm_complete_choice(problem, choice)) {
        *cheapest = *choice;
    }
}

/* The most splits with which all the tiles still run at once. */
static int most_splits(const gemm_problem *problem, const gemm_tiling *unsplit)
{
    int splits = (int)min(HOPPER_MAX_CLUSTER, unsplit->k_steps);
    while (splits > 1 && unsplit->expected_spans > problem->facts->resident_clusters[splits]) {
        splits--;
    }
    return splits;
}

/* A tile's time unsplit, or split as far as there is room if K is long enough to repay that. It is
 * credited with multicast wherever there are two rows of tiles, as if the pairs came out even. */
static gemm_choice probe(const gemm_problem *problem, const gemm_kernel *kernel, gemm_share share)
{
    enum { STEPS_WORTH_SPLITTING = 8, STEPS_THAT_NEED_SPLITTING = 32 };
    gemm_choice choice = {.config = plainest(kernel, share), .microseconds = INFINITY};
    gemm_tiling *tiling = &choice.tiling;
    if (gemm_tile(problem, &choice.config, tiling) != NULL || pointless(problem, &choice)) {
        return choice;
    }
    gemm_config likely = choice.config;
    likely.pair = tiling->spans_m > 1 ? PAIR_M : PAIR_NONE;
    likely.compact =
        kernel->consumers == 1 && tiling->k_steps * tiling->waves < STEPS_WORTH_SPLITTING;
    gemm_choice split = {.config = choice.config};
    split.config.k_splits =
        tiling->k_steps < STEPS_WORTH_SPLITTING ? 1 : most_splits(problem, tiling);
    if (split.config.k_splits > 1 && estimate(problem, &split)) {
        choice.microseconds = split.microseconds;
        if (split.config.k_splits > 2 && tiling->k_steps >= STEPS_THAT_NEED_SPLITTING) {
            return choice;
        }
    }
    choice.microseconds =
        fmin(choice.microseconds, gemm_estimate_microseconds(problem, &likely, tiling));
    return choice;
}

static void add_to_shortlist(gemm_choice *shortlist, const gemm_choice *choice)
{
    int place = SHORTLIST;
    for (; place > 0 && choice->microseconds < shortlist[place - 1].microseconds; place--) {
        if (place < SHORTLIST) {
            shortlist[place] = shortlist[place - 1];
        }
    }
    if (place < SHORTLIST) {
        shortlist[place] = *choice;
    }
}

gemm_choice gemm_choose(const gemm_problem *problem)
{
    gemm_choice best = {.microseconds = INFINITY};
    gemm_choice shortlist[SHORTLIST];
    for (int i = 0; i < SHORTLIST; i++) {
        shortlist[i] = best;
    }
    for (const gemm_kernel *kernel = gemm_kernels; kernel < gemm_kernels + GEMM_KERNEL_COUNT;
         kernel++) {
        const bool needless =
            kernel->form == HOPPER_FORM_general && problem->general_reason[0] == '\0';
        if (needless || gemm_kernel_objection(problem, kernel) != NULL) {
            continue;
        }
        for (int share = 0; share < SHARE_COUNT; share++) {
            if (gemm_kernel_shares(kernel, share)) {
                const gemm_choice probed = probe(problem, kernel, share);
                add_to_shortlist(shortlist, &probed);
            }
        }
    }
    for (int i = 0; i < SHORTLIST && shortlist[i].microseconds < INFINITY; i++) {
        const int least_splits = most_splits(problem, &shortlist[i].tiling) - 2;
        for_each_setting(problem, shortlist[i].config, least_splits, gemm_keep_cheapest, &best);
    }
    return best;
}
