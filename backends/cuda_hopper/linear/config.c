#include "cuda_hopper/linear/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_hopper/linear/shared_layout.h"
#include "cuda_hopper/linear/vector.h"
#include "cuda_hopper/linear/wide.h"
#include "kit/problems.h"

enum {
    MOST_TILE_ROWS = LINEAR_MAX_GROUPS * LINEAR_GROUP_ROWS,
    ROW_STEP = 8,
    MOST_TABLED_SCALES = 256,
    QUANTIZER_TEAMS = LINEAR_QUANTIZER_THREADS / LINEAR_TEAM
};

#define KERNEL_ROW(form_, weights_, x_, run_, tokens_)                                             \
    {.symbol = "linear_" #form_ "_" #weights_ "_" #x_ "_" #run_ "_" #tokens_,                      \
     .form = LINEAR_##form_,                                                                       \
     .weights = GEMMRT_##weights_,                                                                 \
     .x = GEMMRT_##x_,                                                                             \
     .run = (run_),                                                                                \
     .tokens = (tokens_)},
#define UPRIGHT_ROW(tokens_, rows_)                                                                \
    {.symbol = "linear_upright_" #rows_,                                                           \
     .form = LINEAR_upright,                                                                       \
     .weights = GEMMRT_F8_E4M3FN,                                                                  \
     .x = GEMMRT_F8_E4M3FN,                                                                        \
     .run = LINEAR_BLOCK,                                                                          \
     .tokens = (tokens_),                                                                          \
     .rows = (rows_)},
#define UPRIGHT_ROWS(rows) UPRIGHT_ROW(64, rows) UPRIGHT_ROW(128, rows)
#define VECTOR_ROW(weights_, x_, run_, rows_, pieces_)                                             \
    {.symbol = "linear_vector_" #weights_ "_" #x_ "_" #rows_ "_" #pieces_,                         \
     .form = LINEAR_vector,                                                                        \
     .weights = GEMMRT_##weights_,                                                                 \
     .x = GEMMRT_##x_,                                                                             \
     .run = (run_),                                                                                \
     .tokens = 1,                                                                                  \
     .rows = (rows_),                                                                              \
     .pieces = (pieces_)},

const linear_kernel linear_kernels[LINEAR_KERNEL_COUNT] = {LINEAR_KERNELS(
    KERNEL_ROW) LINEAR_UPRIGHT_WIDTHS(UPRIGHT_ROWS) LINEAR_VECTOR_KERNELS(VECTOR_ROW)};

/* What the two forms that use mma.sync share. */
static bool takes_few_tokens(const linear_problem *problem, const linear_kernel *kernel)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const gemmrt_scale *scale = &desc->weight_scale;
    return !problem->invariant && desc->m <= kernel->tokens && desc->y.dtype == kernel->x &&
           scale->block_mn == 1 && scale->stride_mn <= INT32_MAX / 2 / desc->n &&
           scale->dtype == (kernel->weights == GEMMRT_INT4 ? kernel->x : GEMMRT_E8M0);
}

/* What the specialised forms ask beyond the formats. */
static bool form_suits(const linear_problem *problem, const linear_kernel *kernel)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const gemmrt_scale *scale = &desc->weight_scale;
    switch (kernel->form) {
    case LINEAR_upright:
        return desc->y.dtype != GEMMRT_F32 && linear_stores_vectors(problem, 8) &&
               (problem->scales_constant_along_k || scale->block_mn >= desc->n ||
                scale->block_mn % linear_granule(kernel->rows) == 0);
    case LINEAR_rescaled:
        return !problem->invariant;
    case LINEAR_narrow:
        return takes_few_tokens(problem, kernel) && linear_stores_vectors(problem, 2) &&
               desc->k % 64 == 0;
    case LINEAR_vector:
        return takes_few_tokens(problem, kernel) && vector_suits(problem, kernel);
    case LINEAR_wide:
        return wide_suits(problem);
    default:
        return true;
    }
}

bool linear_kernel_suits(const linear_problem *problem, const linear_kernel *kernel)
{
    const bool follows_quantizer = linear_follows_quantizer(kernel->form);
    const bool widens = !follows_quantizer && kernel->form != LINEAR_fused;
    const bool any_run = kernel->form == LINEAR_narrow || kernel->form == LINEAR_wide ||
                         kernel->form == LINEAR_vector;
    return (kernel->run == problem->run || any_run) &&
           kernel->weights == problem->desc->weight.dtype && widens == problem->widened &&
           (follows_quantizer || kernel->x == problem->desc->x.dtype) &&
           problem->objection == NULL && form_suits(problem, kernel);
}

/* Of the grids with the fewest waves, the one whose wave reads least. */
static void fold_into_waves(const linear_problem *problem, const linear_config *config,
                            linear_tiling *tiling)
{
    const int64_t units = problem->options->compute_units;
    const int64_t token_bytes =
        config->kernel->form == LINEAR_chained ? LINEAR_BLOCK : 2 * LINEAR_BLOCK;
    /* The fused form looks for its tokens' scales only once. */
    const int64_t fewest = config->kernel->form == LINEAR_fused ? tiling->token_tiles : 1;
    int64_t least_bytes = 0;
    tiling->waves = 0;
    for (int64_t ctas_m = min(tiling->token_tiles, units); ctas_m >= fewest; ctas_m--) {
        const int64_t waves_m = ceil_div(tiling->token_tiles, ctas_m);
        ctas_m = ceil_div(tiling->token_tiles, waves_m);
        const int64_t waves_n = ceil_div(tiling->row_tiles, units / ctas_m);
        const int64_t ctas_n = ceil_div(tiling->row_tiles, waves_n);
        const int64_t waves = waves_m * waves_n;
        const int64_t bytes = ctas_m * config->kernel->tokens * token_bytes +
                              ctas_n * config->tile_rows * problem->row_bytes;
        if (tiling->waves == 0 || waves < tiling->waves ||
            (waves == tiling->waves && bytes < least_bytes)) {
            tiling->ctas_m = ctas_m;
            tiling->ctas_n = ctas_n;
            tiling->waves = waves;
            least_bytes = bytes;
        }
    }
}

int64_t linear_places(const linear_problem *problem, int splits)
{
    return min(problem->facts->resident_clusters[splits], problem->options->compute_units / splits);
}

bool linear_deal_tiles(const linear_problem *problem, const linear_config *config,
                       linear_tiling *tiling)
{
    const linear_form form = config->kernel->form;
    tiling->row_groups =
        (int)ceil_div(form == LINEAR_upright ? config->kernel->tokens : config->tile_rows,
                      form == LINEAR_narrow ? LINEAR_NARROW_ROWS : LINEAR_GROUP_ROWS);
    tiling->ctas_m = tiling->token_tiles = ceil_div(problem->desc->m, config->kernel->tokens);
    tiling->ctas_n = tiling->row_tiles = ceil_div(problem->desc->n, config->tile_rows);
    tiling->waves = 1;
    if (tiling->token_tiles * tiling->row_tiles <= linear_places(problem, config->splits)) {
        return true;
    }
    if (config->splits > 1 || form == LINEAR_upright || form == LINEAR_narrow) {
        return false;
    }
    fold_into_waves(problem, config, tiling);
    return tiling->waves > 0;
}

/* The quantiser's grid with the fewest rounds, and then the fewest CTAs. */
static linear_quantizing share_among_ctas(const linear_problem *problem, int tile_tokens)
{
    const int64_t units = problem->options->compute_units;
    const int64_t items = ceil_div(problem->blocks, 2);
    linear_quantizing best = {.rounds = INT64_MAX};
    for (int bits = 0; 1 << bits <= min(tile_tokens, QUANTIZER_TEAMS); bits++) {
        const int64_t ctas_m = ceil_div(problem->desc->m, 1 << bits);
        const int64_t teams = QUANTIZER_TEAMS >> bits;
        const int64_t most_k = problem->x_scales == LINEAR_SCALE_EACH_TOKEN ? 1 : units / ctas_m;
        const int64_t passes = ceil_div(items, teams * max(most_k, 1));
        const linear_quantizing option = {bits, 2 * passes * teams,
                                          passes * ceil_div(ctas_m, units), ctas_m,
                                          ceil_div(items, passes * teams)};
        if (option.rounds < best.rounds ||
            (option.rounds == best.rounds && ctas_m * option.ctas_k < best.ctas_m * best.ctas_k)) {
            best = option;
        }
    }
    return best;
}

static const char *plan_quantizing(const linear_problem *problem, const linear_config *config,
                                   linear_tiling *tiling)
{
    const linear_kernel *kernel = config->kernel;
    linear_quantizing *quantizing = &tiling->quantizing;
    if (linear_follows_quantizer(kernel->form)) {
        *quantizing = share_among_ctas(problem, kernel->tokens);
        tiling->token_bytes = kernel->tokens * (LINEAR_BLOCK + LINEAR_BLOCK / kernel->run * 4);
        tiling->workspace_bytes =
            (uint64_t)(tiling->token_tiles * problem->blocks * tiling->token_bytes);
        if (problem->budgeted && quantizing->ctas_m > problem->options->compute_units) {
            return "its quantiser needs more compute units than the budget";
        }
        if (tiling->workspace_bytes > problem->options->workspace_limit) {
            return "it needs more workspace than the limit";
        }
    } else {
        quantizing->token_bits = ceil_log2(min(problem->desc->m, kernel->tokens));
        tiling->token_bytes = (int)min(problem->desc->m, kernel->tokens) * 2 * LINEAR_BLOCK *
                              (kernel->form == LINEAR_narrow ? 2 : 1);
    }
    return NULL;
}

/* With a routed store, scales for whole blocks come through a table. False if that is too long. */
static bool plan_scale_table(const linear_problem *problem, const linear_config *config,
                             linear_tiling *tiling)
{
    if (config->kernel->run != LINEAR_BLOCK) {
        return true;
    }
    const gemmrt_scale *scale = &problem->desc->weight_scale;
    const int64_t rows = scale->dtype == GEMMRT_DTYPE_NONE
                             ? 1
                             : ceil_div(config->tile_rows - 1, scale->block_mn) + 1;
    const int64_t entries = rows * (problem->scales_constant_along_k ? 1 : tiling->split_blocks);
    if (entries > MOST_TABLED_SCALES) {
        return false;
    }
    tiling->table_rows = (int)rows;
    tiling->table_entries = (int)entries;
    return true;
}

static linear_store choose_store(const linear_problem *problem, const linear_config *config,
                                 linear_tiling *tiling)
{
    if (config->turns == 1 && config->splits == 1 && problem->desc->y.dtype != GEMMRT_F32 &&
        linear_stores_vectors(problem, 8)) {
        return LINEAR_STORE_STAGED;
    }
    if (!linear_stores_vectors(problem, 4)) {
        return LINEAR_STORE_SINGLES;
    }
    if (problem->desc->y.dtype == GEMMRT_F32) {
        return LINEAR_STORE_FLOAT_QUADS;
    }
    const int tokens = config->kernel->tokens;
    const bool one_pass = min(problem->desc->m, tokens) <= 8 * (int64_t)config->turns;
    return one_pass && tiling->waves == 1 && tokens <= LINEAR_MOST_ROUTED_TOKENS &&
                   config->kernel->form != LINEAR_narrow &&
                   plan_scale_table(problem, config, tiling)
               ? LINEAR_STORE_ROUTED
               : LINEAR_STORE_QUADS;
}

const char *linear_tile(const linear_problem *problem, const linear_config *config,
                        linear_tiling *tiling)
{
    const linear_kernel *kernel = config->kernel;
    *tiling = (linear_tiling){0};
    if (kernel->form == LINEAR_vector) {
        return vector_tile(problem, config, tiling);
    }
    if (config->tile_rows % ROW_STEP != 0) {
        return "a tile's rows are a multiple of 8";
    }
    if (kernel->form == LINEAR_wide) {
        return wide_tile(problem, config, tiling);
    }
    tiling->blocks = ceil_div(problem->blocks, kernel->form == LINEAR_narrow ? 2 : 1);
    if (kernel->form == LINEAR_narrow && config->turns % 2 != 0) {
        return "its turns come in pairs";
    }
    if (kernel->form == LINEAR_upright &&
        (int64_t)config->splits * config->turns > problem->blocks) {
        return "each turn of each K split needs a block of 128";
    }
    if (config->splits > min(tiling->blocks, HOPPER_MAX_CLUSTER)) {
        return "K splits are at most 8, and each fills a stage";
    }
    if (problem->invariant && config->splits * config->turns > 1) {
        return "turns and K splits are not batch-invariant";
    }
    if (!linear_deal_tiles(problem, config, tiling)) {
        return "its tiles do not all fit the compute units at once";
    }
    if (tiling->row_groups * config->turns >
        linear_most_groups(kernel->form, kernel->run, kernel->tokens)) {
        return "its rows and turns take more warps than the registers allow";
    }
    tiling->split_blocks = ceil_div(tiling->blocks, config->splits);
    tiling->store = choose_store(problem, config, tiling);
    const char *objection = plan_quantizing(problem, config, tiling);
    if (objection == NULL && !linear_lay_out_shared(problem, config, tiling)) {
        return "it does not fit shared memory";
    }
    return objection;
}

void linear_format_name(const linear_config *config, char name[LINEAR_NAME_BYTES])
{
    static const char *const forms[] = {
        [LINEAR_fused] = "fused",     [LINEAR_chained] = "chained",   [LINEAR_upright] = "upright",
        [LINEAR_widened] = "widened", [LINEAR_rescaled] = "rescaled", [LINEAR_narrow] = "narrow",
        [LINEAR_wide] = "wide",       [LINEAR_vector] = "vector"};
    (void)snprintf(name, LINEAR_NAME_BYTES, "%s-%dx%d-t%d-k%d", forms[config->kernel->form],
                   config->kernel->tokens, config->tile_rows, config->turns, config->splits);
}

/* The number after the first `mark`; 0 if there is none, or it is past any that a name holds. */
static int number_after(const char *name, const char *mark)
{
    const char *found = strstr(name, mark);
    const long number = found != NULL ? strtol(found + strlen(mark), NULL, 10) : 0;
    return number > 0 && number <= MOST_TILE_ROWS ? (int)number : 0;
}

const char *linear_parse_name(const linear_problem *problem, const char *name,
                              linear_config *config)
{
    *config = (linear_config){NULL, number_after(name, "x"), number_after(name, "-t"),
                              number_after(name, "-k")};
    if (config->tile_rows * config->turns * config->splits == 0) {
        return "a name looks like fused-16x64-t4-k2, with up to 256 rows";
    }
    for (int i = 0; i < LINEAR_KERNEL_COUNT; i++) {
        char own[LINEAR_NAME_BYTES];
        config->kernel = &linear_kernels[i];
        linear_format_name(config, own);
        if (linear_kernel_suits(problem, config->kernel) && strcmp(own, name) == 0 &&
            (config->kernel->rows == 0 || config->kernel->rows == config->tile_rows)) {
            return NULL;
        }
    }
    return problem->objection != NULL ? problem->objection
                                      : "no kernel for these formats has that form and tile";
}
