#include "cuda_hopper/moe/config.h"

#include <string.h>

#include "kit/problems.h"

enum { MOST_STAGES = 12 };

static const char other_bits[] = "it adds in an order of its own, which batch invariance forbids";
static const char narrow_indices[] = "its 32-bit indices would overflow";

#define TILES(width, splits, ctas)                                                                 \
    {"moe_w" #width "_k" #splits "_c" #ctas, MOE_TILES, width, splits, ctas}

/* Only narrow tiles fit twice on an SM, and only they are ever too few for the device. */
const moe_config moe_configs[] = {
    TILES(128, 1, 1),
    TILES(64, 1, 1),
    TILES(16, 1, 1),
    TILES(16, 1, 2),
    TILES(16, 2, 1),
    TILES(16, 2, 2),
    TILES(16, 4, 1),
    TILES(16, 4, 2),
    TILES(16, 8, 2),
    {"moe_strips", MOE_STRIPS, MOE_STRIP_PAIRS, 1, 1},
    {"moe_vectors", MOE_VECTORS, 1, 1, 1},
    {"moe_general", MOE_GENERAL, MOE_GENERAL_WIDTH, 1, 1},
    {0},
};

const moe_config *moe_find_config(const char *name)
{
    const moe_config *config = moe_configs;
    while (config->name != NULL && strcmp(config->name, name) != 0) {
        config++;
    }
    return config->name != NULL ? config : NULL;
}

const moe_kernel moe_kernels[MOE_KERNEL_COUNT] = {
#define KERNEL_ENTRY(family, width) {"gemmrt_moe_" #family "_" #width, MOE_FAMILY_##family, width},
    MOE_GEMM_KERNELS(KERNEL_ENTRY)
#undef KERNEL_ENTRY
};

const moe_kernel *moe_find_kernel(const moe_side *side, int width)
{
    const moe_family family = width > MOE_NARROW ? side->wide_family : side->family;
    for (const moe_kernel *kernel = moe_kernels; kernel < moe_kernels + MOE_KERNEL_COUNT;
         kernel++) {
        if (kernel->family == family && kernel->width >= width) {
            return kernel;
        }
    }
    return NULL;
}

bool moe_stands_upright(const moe_problem *problem, const moe_side *side, const moe_config *config)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const bool plain_output = side->gated ? desc->activation == GEMMRT_SILU &&
                                                problem->sides[MOE_DOWN].input_block == MOE_BLOCK_K
                                          : desc->y.dtype != GEMMRT_F32;
    return side->family == MOE_FAMILY_blocks && config->width == MOE_PART_ROWS && plain_output &&
           side->bias->dtype == GEMMRT_DTYPE_NONE && side->outputs % MOE_PART_ROWS == 0 &&
           moe_scales_steps(side) && moe_scales_blocks(problem, side, MOE_PART_ROWS);
}

int64_t moe_most_tiles(const moe_problem *problem, const moe_config *config)
{
    const int64_t experts = min(problem->desc->experts, problem->pairs);
    return experts + (problem->pairs - experts) / config->width;
}

int moe_lay_out_shared(const moe_problem *problem, const moe_side *side, const moe_config *config,
                       moe_shared_layout *layout)
{
    const int room = hopper_shared_room(problem->facts, config->unit_ctas);
    const int token_blocks = side->family == MOE_FAMILY_widened ? 2 : 1;
    const int token_scales = side->family == MOE_FAMILY_groups   ? MOE_BLOCK_K / MOE_GROUP_K
                             : side->family == MOE_FAMILY_blocks ? 1
                                                                 : 0;
    const int stage_bytes = 2 * MOE_PART_ROWS * (int)side->line_bytes +
                            token_blocks * config->width * HOPPER_BLOCK_BYTES;
    const int scale_bytes = 4 * token_scales * config->width;
    const int staging_bytes =
        MOE_STAGED_PAIR_BYTES * (config->width > MOE_NARROW ? MOE_CHUNK : MOE_NARROW);
    const int tile_bytes = MOE_TILE_HEADER_BYTES + 4 * config->width;
    const int barrier_bytes = HOPPER_BARRIER_BYTES * (1 + 2 * (MOE_TILE_SLOTS + MOST_STAGES));
    const int fixed_bytes = staging_bytes + MOE_TILE_SLOTS * tile_bytes + barrier_bytes;
    const int stages = (int)min((room - fixed_bytes) / (stage_bytes + scale_bytes), MOST_STAGES);
    const int staging_offset = stages * (stage_bytes + scale_bytes);
    *layout = (moe_shared_layout){
        .stages = stages,
        .stage_bytes = stage_bytes,
        .line_bytes = (uint32_t)side->line_bytes,
        .weight_bytes = 2 * MOE_PART_ROWS * (uint32_t)side->line_bytes,
        .scales_offset = stages * stage_bytes,
        .stage_scale_bytes = scale_bytes,
        .staging_offset = staging_offset,
        .tiles_offset = staging_offset + staging_bytes,
        .tile_bytes = tile_bytes,
        .barriers_offset = staging_offset + fixed_bytes - barrier_bytes,
    };
    return staging_offset + fixed_bytes;
}

int moe_strip_warps(const moe_side *side)
{
    const int ctas = MOE_STRIP_WARPS / (int)ceil_div(side->steps, MOE_STRIP_WARP_BLOCKS);
    return MOE_STRIP_WARPS / ctas;
}

static moe_rows describe_rows(const gemmrt_moe_desc *desc, gemmrt_dtype dtype, int64_t columns,
                              int64_t block)
{
    const int64_t padded = round_up(columns, MOE_BLOCK_K);
    return (moe_rows){
        .pitch = padded * dtype_bytes(dtype),
        .scale_pitch = is_fp8(dtype) ? (uint32_t)ceil_div(padded, block) : 0,
        .block = (uint32_t)block,
        .block_bits = (uint32_t)__builtin_ctzll(block),
        .dtype = dtype,
        .max = desc->max,
        .pow2_scale = (desc->flags & GEMMRT_QUANTIZE_POW2_SCALE) != 0,
    };
}

/* The gatherer reads whole steps of each row, and counts its 16-byte chunks in 32 bits. */
static bool copies_x(const moe_problem *problem, const moe_config *config)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_side *side = &problem->sides[MOE_GATED];
    if (config->method != MOE_TILES) {
        return config->method == MOE_GENERAL && desc->x.dtype != problem->input_dtype;
    }
    return is_fp8(problem->input_dtype) || desc->x.stride_row / 8 > UINT32_MAX / desc->tokens ||
           side->k * dtype_bits(side->weights->dtype) % (8 * side->line_bytes) != 0;
}

moe_workspace moe_lay_out_workspace(const moe_problem *problem, const moe_config *config)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_side *sides = problem->sides;
    const gemmrt_dtype input = problem->input_dtype;
    const uint64_t pairs = problem->pairs;
    const uint64_t tiles = moe_most_tiles(problem, config);
    const uint64_t split_tiles = config->splits > 1 ? tiles * sides[MOE_GATED].columns : 0;
    const uint64_t counters =
        config->method == MOE_STRIPS ? tiles * MOE_STRIP_COUNTER_PITCH : MOE_PRODUCTS + split_tiles;
    moe_workspace space = {
        .bytes = MOE_BUFFER_ALIGNMENT,
        .counters = (uint32_t)counters,
        .copies_x = copies_x(problem, config),
        .leaves_unquantized = config->method != MOE_TILES && is_fp8(input),
        .x = describe_rows(desc, input, desc->hidden, sides[MOE_GATED].input_block),
        .activated = describe_rows(desc, input, desc->intermediate, sides[MOE_DOWN].input_block),
        .unquantized = describe_rows(desc, GEMMRT_F32, desc->intermediate, 1),
        .results = describe_rows(desc, desc->y.dtype, desc->hidden, 1),
    };
    const uint64_t x_rows = space.copies_x ? desc->tokens : 0;
    const uint64_t sizes[MOE_BUFFERS] = {
        [MOE_COUNTERS] = sizeof(uint32_t) * space.counters,
        [MOE_SORTED_PAIRS] = sizeof(uint32_t) * pairs,
        [MOE_BANDS] = sizeof(moe_band) * tiles,
        [MOE_TILE_COUNT] = sizeof(uint32_t),
        [MOE_PARTIAL_SUMS] = split_tiles * config->splits * MOE_PARTIAL_SUM_BYTES,
        [MOE_X] = x_rows * space.x.pitch,
        [MOE_X_SCALES] = x_rows * space.x.scale_pitch * sizeof(float),
        [MOE_ACTIVATED] = pairs * space.activated.pitch,
        [MOE_ACTIVATED_SCALES] = pairs * space.activated.scale_pitch * sizeof(float),
        [MOE_UNQUANTIZED] = space.leaves_unquantized ? pairs * space.unquantized.pitch : 0,
        [MOE_RESULTS] = pairs * space.results.pitch,
    };
    for (int i = 0; i < MOE_BUFFERS; i++) {
        space.offsets[i] = space.bytes - MOE_BUFFER_ALIGNMENT;
        space.bytes += round_up((int64_t)sizes[i], MOE_BUFFER_ALIGNMENT);
    }
    return space;
}

static const char *tiles_objection(const moe_problem *problem, const moe_side *side,
                                   const moe_config *config)
{
    if (moe_find_kernel(side, config->width) == NULL) {
        return "these weights' scales leave no registers for tiles this wide";
    }
    if (problem->batch_invariant && (config->splits > 1 || (side->family == MOE_FAMILY_widened &&
                                                            config->width == MOE_NARROW))) {
        return other_bits;
    }
    if (side->gated && config->splits > side->steps) {
        return "K has fewer steps than splits";
    }
    return moe_most_tiles(problem, config) * side->columns * config->splits > INT32_MAX / 2
               ? "it would have over 2^30 tiles"
               : NULL;
}

static const char *strips_objection(const moe_problem *problem, const moe_side *side,
                                    const moe_config *config)
{
    if (!is_4bit(side->weights->dtype)) {
        return "it takes 4-bit weights";
    }
    if (side->steps > (int64_t)MOE_STRIP_WARPS * MOE_STRIP_WARP_BLOCKS) {
        return "a token's row does not fit an SM's registers";
    }
    if (problem->batch_invariant) {
        return other_bits;
    }
    return moe_most_tiles(problem, config) * problem->facts->units * MOE_STRIP_WARPS > INT32_MAX ||
                   side->outputs * side->weights->stride_row > UINT32_MAX
               ? narrow_indices
               : NULL;
}

static const char *vectors_objection(const moe_problem *problem, const moe_side *side)
{
    const bool whole_blocks =
        side->input_block == MOE_BLOCK_K &&
        (side->scale->stride_k == 0 || side->scale->block_k % MOE_BLOCK_K == 0);
    if (is_4bit(side->weights->dtype) ? problem->input_dtype != GEMMRT_BF16
                                      : side->family == MOE_FAMILY_widened || !whole_blocks) {
        return "it takes 16-bit weights, 4-bit ones under bf16, and fp8 quantised in blocks of 128";
    }
    if (problem->batch_invariant) {
        return other_bits;
    }
    return problem->pairs * side->outputs > INT32_MAX ||
                   4 * side->outputs * side->weights->stride_row > UINT32_MAX
               ? narrow_indices
               : NULL;
}

const char *moe_objection(const moe_problem *problem, const moe_config *config)
{
    const char *objection = problem->general_reason;
    if (config->method == MOE_GENERAL) {
        return objection == NULL && problem->batch_invariant ? other_bits : NULL;
    }
    for (int i = 0; i < MOE_PRODUCTS && objection == NULL; i++) {
        const moe_side *side = &problem->sides[i];
        objection = config->method == MOE_VECTORS  ? vectors_objection(problem, side)
                    : config->method == MOE_STRIPS ? strips_objection(problem, side, config)
                                                   : tiles_objection(problem, side, config);
    }
    return objection;
}
