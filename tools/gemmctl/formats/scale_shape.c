#include "scale_shape.h"

#include "shapes.h"

#include <inttypes.h>
#include <string.h>

typedef struct axis {
    int64_t extent;
    int64_t stride;
} axis;

/* What a scale's axes may stand for. */
typedef struct reading {
    axis matrices;
    axis row_blocks;
    axis k_blocks;
} reading;

static const axis ONE = {1, 0};

int64_t count_blocks(int64_t extent, int64_t side)
{
    return side > 0 ? ceil_div(extent, side) : 1;
}

bool parse_block(const char *text, scale_block *block)
{
    int64_t sides[2] = {0, 0};
    bool valid = parse_numbers(text, "xX", 0, sides, 2) == 2;
    *block = (scale_block){true, sides[0], sides[1]};
    return valid;
}

static void drop_axis(axis *axes, size_t *rank, size_t place)
{
    memmove(axes + place, axes + place + 1, (--*rank - place) * sizeof *axes);
}

/* Returns how many are left. */
static size_t drop_surplus_axes(const tensor *scale, int64_t matrices, axis *axes)
{
    size_t rank = scale->rank;
    int64_t stride = 1;
    for (size_t i = rank; i-- > 0;) {
        axes[i] = (axis){scale->shape[i], stride};
        stride *= scale->bytes > 0 ? scale->shape[i] : 0;
    }
    if (rank > 3 && axes[rank - 1].extent == 1 && axes[rank - 3].extent == 1) {
        drop_axis(axes, &rank, rank - 3);
        rank--;
    }
    while (rank > 3 && axes[0].extent == 1) {
        drop_axis(axes, &rank, 0);
    }
    while (rank > 3 && axes[rank - 1].extent == 1) {
        rank--;
    }
    return rank == 3 && axes[0].extent != 1 && axes[2].extent == 1 && matrices == 1 ? 2 : rank;
}

static bool fits(const reading *axes, stack scaled, int64_t block_rows, int64_t block_cols)
{
    return axes->row_blocks.extent == count_blocks(scaled.rows, block_rows) &&
           axes->k_blocks.extent == count_blocks(scaled.cols, block_cols);
}

static bool is_usual(const reading *axes, size_t rank, stack scaled)
{
    bool usual = fits(axes, scaled, 0, 0) || fits(axes, scaled, 1, 0);
    for (int64_t side = 32; side <= 128 && rank != 1; side *= 2) {
        usual = usual || fits(axes, scaled, 1, side) || fits(axes, scaled, side, side);
    }
    return usual;
}

/* Scales for each channel or each matrix, in the shapes that inference engines give them. */
static bool read_as_engines_do(const reading *plain, size_t rank, stack scaled, reading *other)
{
    axis first = plain->row_blocks;
    axis second = plain->k_blocks;
    if (first.extent == 1 && second.extent == scaled.rows && scaled.rows != 1) {
        *other = (reading){plain->matrices, second, ONE};
        return true;
    }
    *other = (reading){first, second, ONE};
    return rank < 3 && first.extent == scaled.matrices && scaled.matrices != 1 &&
           (second.extent == 1 || second.extent == scaled.rows);
}

/* The smallest power of two that gives no more blocks than `count`. */
static int64_t implied_side(int64_t extent, int64_t count)
{
    int64_t side = 1;
    while (count > 1 && ceil_div(extent, side) > count) {
        side *= 2;
    }
    return count == 1 ? 0 : side;
}

static scale_block implied_block(const reading *axes, stack scaled)
{
    return (scale_block){false, implied_side(scaled.rows, axes->row_blocks.extent),
                         implied_side(scaled.cols, axes->k_blocks.extent)};
}

static scale_reading take(const reading *axes, stack scaled, scale_block block)
{
    return (scale_reading){
        .certainty = SCALE_CERTAIN,
        .counts = {axes->matrices.extent, axes->row_blocks.extent, axes->k_blocks.extent},
        .layout = {.block_mn = block.rows < scaled.rows ? block.rows : 0,
                   .block_k = block.cols < scaled.cols ? block.cols : 0,
                   .stride_mn = axes->row_blocks.stride,
                   .stride_k = axes->k_blocks.stride,
                   .stride_batch = axes->matrices.extent != 1 ? axes->matrices.stride : 0}};
}

static scale_reading refuse(stack scaled, scale_block stated)
{
    scale_reading refusal = {.certainty = SCALE_REFUSED};
    scale_block example = stated.stated ? stated : (scale_block){false, 128, 128};
    char matrices[32] = "";
    if (scaled.matrices != 1) {
        snprintf(matrices, sizeof matrices, "%" PRId64 ", ", scaled.matrices);
    }
    snprintf(refusal.remark, sizeof refusal.remark,
             "[%s%" PRId64 ", %" PRId64 "] needs %s[%s%" PRId64 ", %" PRId64 "] for %" PRId64
             "x%" PRId64 " blocks",
             matrices, scaled.rows, scaled.cols,
             stated.stated ? "" : "one scale, one for each row, or [row blocks, K blocks] such as ",
             matrices, count_blocks(scaled.rows, example.rows),
             count_blocks(scaled.cols, example.cols), example.rows, example.cols);
    return refusal;
}

scale_reading read_scale_shape(const tensor *scale, bool transposed, stack scaled,
                               scale_block stated)
{
    axis axes[MAX_RANK] = {ONE, ONE};
    size_t rank =
        scale->rank <= MAX_RANK ? drop_surplus_axes(scale, scaled.matrices, axes) : scale->rank;
    if (rank > 3 || (rank == 3 && axes[0].extent != 1 && axes[0].extent != scaled.matrices)) {
        return refuse(scaled, stated);
    }
    reading plain =
        rank == 3 ? (reading){axes[0], axes[1], axes[2]} : (reading){ONE, axes[0], axes[1]};
    if (transposed && rank >= 2) {
        plain = (reading){plain.matrices, plain.k_blocks, plain.row_blocks};
    }
    reading other;
    bool has_other = read_as_engines_do(&plain, rank, scaled, &other);
    if (stated.stated) {
        const reading *meant =
            has_other && !fits(&plain, scaled, stated.rows, stated.cols) ? &other : &plain;
        return fits(meant, scaled, stated.rows, stated.cols) ? take(meant, scaled, stated)
                                                             : refuse(scaled, stated);
    }
    bool usual = is_usual(&plain, rank, scaled);
    if (has_other && !usual) {
        return take(&other, scaled, implied_block(&other, scaled));
    }
    scale_block block = implied_block(&plain, scaled);
    if (!usual && (rank == 1 || !fits(&plain, scaled, block.rows, block.cols))) {
        return refuse(scaled, stated);
    }
    scale_reading taken = take(&plain, scaled, block);
    if (has_other || !usual) {
        taken.certainty = SCALE_DOUBTFUL;
        snprintf(taken.remark, sizeof taken.remark, "%s",
                 !usual                         ? "that is an unusual block"
                 : other.row_blocks.extent == 1 ? "a scale for each matrix (0x0) fits too"
                                                : "a scale for each row (1x0) fits too");
    }
    return taken;
}
