#include "cuda_hopper/gemm/name.h"

#include <stdio.h>
#include <string.h>

#include "common/integer_math.h"
#include "cuda_hopper/gemm/realign.h"

static const char *const form_names[] = {
    [HOPPER_FORM_tiled] = "tiled",         [HOPPER_FORM_swapped] = "swapped",
    [HOPPER_FORM_columns] = "columns",     [HOPPER_FORM_general] = "general",
    [HOPPER_FORM_finetiled] = "finetiled", [HOPPER_FORM_finecolumns] = "finecolumns",
};
static const char *const share_names[SHARE_COUNT] = {"solo", "splitm", "splitn", "alternate"};
static const char *const pair_names[PAIR_COUNT] = {"single", "pairm", "pairn"};
static const char *const band_names[] = {"snaken", "snakem"};

static int block_elements(const gemm_problem *problem)
{
    return HOPPER_BLOCK_BYTES / problem->element_bytes;
}

void gemm_format_name(const gemm_problem *problem, const gemm_config *config,
                      char name[GEMM_NAME_BYTES])
{
    int tile_m = 0;
    int tile_n = 0;
    gemm_tile_extents(config, &tile_m, &tile_n);
    snprintf(name, GEMM_NAME_BYTES, "%s%s-%dx%dx%d-%s-s%d-e%dx%d-%s-k%d-%s%d",
             problem->copied_bytes > 0 ? GEMM_REALIGNED_PREFIX : "",
             form_names[config->kernel->form], tile_m, tile_n,
             block_elements(problem) * config->blocks_per_stage, share_names[config->share],
             config->stages, config->store->columns, config->store->buffers,
             pair_names[config->pair], config->k_splits, band_names[config->band_along_m],
             config->band_width);
}

/* Reads a name from left to right; `rest` is NULL from the first mismatch on. */
typedef struct name_reader {
    const char *rest;
} name_reader;

static bool accept(name_reader *reader, const char *text)
{
    if (reader->rest == NULL || strncmp(reader->rest, text, strlen(text)) != 0) {
        return false;
    }
    reader->rest += strlen(text);
    return true;
}

static int read_word(name_reader *reader, const char *before, const char *const *words,
                     size_t count)
{
    if (accept(reader, before)) {
        for (size_t i = 0; i < count; i++) {
            if (accept(reader, words[i])) {
                return (int)i;
            }
        }
    }
    reader->rest = NULL;
    return 0;
}

static int read_number(name_reader *reader, const char *before)
{
    enum { MAX_DIGITS = 5 };
    const size_t digits = accept(reader, before) ? strspn(reader->rest, "0123456789") : 0;
    if (digits == 0 || digits > MAX_DIGITS || reader->rest[0] == '0') {
        reader->rest = NULL;
        return 0;
    }
    int number = 0;
    for (size_t i = 0; i < digits; i++) {
        number = number * 10 + (*reader->rest++ - '0');
    }
    return number;
}

static bool find_kernel(const gemm_problem *problem, hopper_form form, int tile_m, int tile_n,
                        gemm_config *config)
{
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        int kernel_m = 0;
        int kernel_n = 0;
        config->kernel = &gemm_kernels[i];
        gemm_tile_extents(config, &kernel_m, &kernel_n);
        if (config->kernel->input == problem->input && config->kernel->form == form &&
            gemm_kernel_shares(config->kernel, config->share) && kernel_m == tile_m &&
            kernel_n == tile_n) {
            return true;
        }
    }
    return false;
}

const char *gemm_parse_name(const gemm_problem *problem, const char *name, gemm_config *config)
{
    name_reader reader = {name};
    const hopper_form form = read_word(&reader, "", form_names, COUNT_OF(form_names));
    const int tile_m = read_number(&reader, "-");
    const int tile_n = read_number(&reader, "x");
    const int tile_k = read_number(&reader, "x");
    config->share = read_word(&reader, "-", share_names, SHARE_COUNT);
    config->stages = read_number(&reader, "-s");
    const int columns = read_number(&reader, "-e");
    const int buffers = read_number(&reader, "x");
    config->pair = read_word(&reader, "-", pair_names, PAIR_COUNT);
    config->k_splits = read_number(&reader, "-k");
    config->band_along_m = read_word(&reader, "-", band_names, COUNT_OF(band_names)) == 1;
    config->band_width = read_number(&reader, "");
    config->blocks_per_stage = tile_k / block_elements(problem);
    if (reader.rest == NULL || *reader.rest != '\0') {
        return "a name looks like tiled-128x256x64-splitm-s4-e64x2-pairm-k1-snakem8";
    }
    if (!find_kernel(problem, form, tile_m, tile_n, config)) {
        return "no kernel has that tile for these dtypes";
    }
    if (tile_k % block_elements(problem) != 0 ||
        config->blocks_per_stage > gemm_most_blocks_per_stage(config->kernel)) {
        return "tile K is 128 for fp8, and 64 or (but for the general kernel) 128 otherwise";
    }
    if (config->stages < 2 || config->stages > GEMM_MAX_STAGES) {
        return "stages are from 2 to 28";
    }
    for (int i = 0; i < GEMM_STORE_COUNT; i++) {
        if (gemm_stores[i].columns == columns && gemm_stores[i].buffers == buffers) {
            config->store = &gemm_stores[i];
            return NULL;
        }
    }
    return "the epilogue is e16x1, e32x2, e64x2, e64x3 or e64x4";
}
