/* Converts fp8 weights. A byte that is a number in both fp8 encodings means twice as much in e4m3fn
 * as in e4m3fnuz, so a change of encoding keeps the bytes and doubles or halves the scales. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "conversion.h"
#include "core/error.h"

#include <math.h>

/* Copying goes by patches of SHUFFLE_TILE rows and this many columns, which stay in the cache
 * whichever way each side is laid out. */
#define PATCH_COLS 256

/* Up to a tile's width of one row: consecutive bytes in both packings. */
typedef uint8_t run_bytes __attribute__((vector_size(SHUFFLE_TILE)));

enum recoding {
    KEEP_BYTES,
    TO_FNUZ_HALVED, /* each value is halved */
    TO_FN_DOUBLED,  /* each value is doubled */
    TO_FN_ROUNDED,  /* each value stays, as nearly as it can */
};

struct region {
    int64_t entry;
    int64_t row, row_end;
    int64_t col, col_end;
};

static inline run_bytes replace(run_bytes bytes, run_bytes mask, uint8_t value)
{
    return (bytes & ~mask) | (mask & value);
}

/* The same values in e4m3fn: an exponent one lower, or half the code where that is subnormal. */
static inline run_bytes round_to_fn(run_bytes bytes, int64_t *inexact)
{
    run_bytes code = bytes & 0x7F;
    run_bytes is_small = (run_bytes)(code < 16);
    run_bytes halved = (code + ((code >> 1) & 1)) >> 1;
    run_bytes is_rounded = is_small & code & 1;
    uint64_t flags[2];
    memcpy(flags, &is_rounded, sizeof flags);
    *inexact += (int64_t)((flags[0] + flags[1]) * UINT64_C(0x0101010101010101) >> 56U);
    return (bytes & 0x80) | (halved & is_small) | ((code - 8) & ~is_small);
}

static inline run_bytes recode(run_bytes bytes, enum recoding recoding, int64_t *inexact)
{
    run_bytes is_0x80 = (run_bytes)(bytes == 0x80);
    switch (recoding) {
    case TO_FNUZ_HALVED:
        return replace(bytes & ~is_0x80, (run_bytes)((bytes & 0x7F) == E4M3FN_NAN), E4M3FNUZ_NAN);
    case TO_FN_DOUBLED:
        return replace(bytes, is_0x80, E4M3FN_NAN);
    case TO_FN_ROUNDED:
        return replace(round_to_fn(bytes, inexact), is_0x80, E4M3FN_NAN);
    default:
        return bytes;
    }
}

static inline run_bytes load_run(const uint8_t *first, int64_t stride, int64_t length)
{
    run_bytes bytes = {0};
    if (stride == 1 && length == SHUFFLE_TILE) {
        memcpy(&bytes, first, sizeof bytes);
        return bytes;
    }
    uint8_t gathered[SHUFFLE_TILE] = {0};
    for (int64_t i = 0; i < length; i++) {
        gathered[i] = first[i * stride];
    }
    memcpy(&bytes, gathered, sizeof bytes);
    return bytes;
}

static inline void store_run(uint8_t *first, int64_t stride, int64_t length, run_bytes bytes)
{
    if (stride == 1 && length == SHUFFLE_TILE) {
        memcpy(first, &bytes, sizeof bytes);
        return;
    }
    for (int64_t i = 0; i < length; i++) {
        first[i * stride] = bytes[i];
    }
}

static inline int64_t run_end(int64_t col, int64_t col_end)
{
    return min((col | (SHUFFLE_TILE - 1)) + 1, col_end);
}

static void copy_patch(struct conversion *conversion, struct region patch, enum recoding recoding)
{
    /* Copies, since a store through a byte pointer would make the compiler reload them. */
    const gemmrt_matrix in = conversion->desc.in;
    const gemmrt_matrix out = conversion->desc.out;
    int64_t inexact = 0;
    for (int64_t row = patch.row; row < patch.row_end; row++) {
        const uint8_t *from = conversion->in + matrix_index(&in, patch.entry, row, 0);
        uint8_t *to = conversion->out + matrix_index(&out, patch.entry, row, 0);
        for (int64_t col = patch.col; col < patch.col_end; col = run_end(col, patch.col_end)) {
            int64_t length = run_end(col, patch.col_end) - col;
            run_bytes bytes = load_run(from + matrix_index(&in, 0, 0, col), in.stride_col, length);
            store_run(to + matrix_index(&out, 0, 0, col), out.stride_col, length,
                      recode(bytes, recoding, &inexact));
        }
    }
    conversion->inexact += inexact;
}

static void copy_region(struct conversion *conversion, struct region region, enum recoding recoding)
{
    for (int64_t row = region.row; row < region.row_end; row += SHUFFLE_TILE) {
        for (int64_t col = region.col; col < region.col_end; col += PATCH_COLS) {
            struct region patch = {region.entry, row, min(row + SHUFFLE_TILE, region.row_end), col,
                                   min(col + PATCH_COLS, region.col_end)};
            copy_patch(conversion, patch, recoding);
        }
    }
}

/* +-240 in e4m3fnuz, whose bytes are NaN in e4m3fn. */
static bool holds_fnuz_max(const struct conversion *conversion, struct region block)
{
    const gemmrt_matrix *in = &conversion->desc.in;
    for (int64_t row = block.row; row < block.row_end; row++) {
        for (int64_t col = block.col; col < block.col_end; col = run_end(col, block.col_end)) {
            run_bytes bytes = load_run(conversion->in + matrix_index(in, block.entry, row, col),
                                       in->stride_col, run_end(col, block.col_end) - col);
            run_bytes is_max = (run_bytes)((bytes & 0x7F) == 0x7F);
            uint64_t found[2];
            memcpy(found, &is_max, sizeof found);
            if (found[0] | found[1]) {
                return true;
            }
        }
    }
    return false;
}

static float block_scale(const struct conversion *conversion, struct region block)
{
    const gemmrt_scale *layout = &conversion->desc.in_scale;
    return load_element(layout->dtype, conversion->in_scale,
                        scale_index(layout, block.entry, block.row, block.col));
}

static gemmrt_status check_scale_doubles(struct conversion *conversion, struct region block)
{
    float scale = block_scale(conversion, block);
    if (isfinite(scale) && !isfinite(2.0F * scale)) {
        return FAIL(GEMMRT_INVALID, "the input scale %g is too large to double for e4m3fnuz",
                    (double)scale);
    }
    return GEMMRT_OK;
}

static bool recodes_by_block(const gemmrt_convert_desc *desc)
{
    return desc->in.dtype != desc->out.dtype && desc->out.dtype == GEMMRT_F8_E4M3FN;
}

static gemmrt_status convert_block(struct conversion *conversion, struct region block)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    float scale = block_scale(conversion, block);
    if (recodes_by_block(desc)) {
        bool can_halve = scale * 0.5F * 2.0F == scale && !holds_fnuz_max(conversion, block);
        copy_region(conversion, block, can_halve ? TO_FN_DOUBLED : TO_FN_ROUNDED);
        scale *= can_halve ? 0.5F : 1.0F;
    } else {
        scale *= 2.0F;
    }
    store_element(GEMMRT_F32, conversion->out_scale,
                  scale_index(&desc->out_scale, block.entry, block.row, block.col), scale);
    return GEMMRT_OK;
}

static gemmrt_status for_each_block(struct conversion *conversion,
                                    gemmrt_status (*visit)(struct conversion *, struct region))
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    const gemmrt_scale *scale = &desc->in_scale;
    for (int64_t entry = 0; entry < desc->batch; entry++) {
        for (int64_t row = 0; row < desc->rows; row += scale->block_mn) {
            for (int64_t col = 0; col < desc->cols; col += scale->block_k) {
                struct region block = {entry, row, min(row + scale->block_mn, desc->rows), col,
                                       min(col + scale->block_k, desc->cols)};
                TRY(visit(conversion, block));
            }
        }
    }
    return GEMMRT_OK;
}

/* So that equal weights give equal bytes. */
static void clear_ragged_tiles(struct conversion *conversion, int64_t entry)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    for (int64_t row = 0; row < desc->rows; row += SHUFFLE_TILE) {
        int64_t col = row + SHUFFLE_TILE > desc->rows ? 0 : desc->cols - desc->cols % SHUFFLE_TILE;
        memset(conversion->out + matrix_index(&desc->out, entry, row, col), 0,
               (size_t)((round_up(desc->cols, SHUFFLE_TILE) - col) * SHUFFLE_TILE));
    }
}

gemmrt_status convert_fp8(struct conversion *conversion)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    bool is_to_fnuz = desc->in.dtype != desc->out.dtype && !recodes_by_block(desc);
    if (is_to_fnuz) {
        TRY(for_each_block(conversion, check_scale_doubles));
    }
    for (int64_t entry = 0; entry < desc->batch; entry++) {
        if (desc->out.packing == GEMMRT_SHUFFLED) {
            clear_ragged_tiles(conversion, entry);
        }
        if (!recodes_by_block(desc)) {
            copy_region(conversion, (struct region){entry, 0, desc->rows, 0, desc->cols},
                        is_to_fnuz ? TO_FNUZ_HALVED : KEEP_BYTES);
        }
    }
    return desc->in.dtype == desc->out.dtype ? GEMMRT_OK
                                             : for_each_block(conversion, convert_block);
}
