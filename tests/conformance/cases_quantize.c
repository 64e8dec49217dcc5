/* Cases for quantisation. */
#include "formats.h"
#include "groups.h"
#include "options.h"
#include "quantize_check.h"

/* Activations, weights, per-row and per-tensor, then blocks that few devices tune for. */
static const int64_t blocks[][2] = {{1, 128}, {128, 128}, {1, 0}, {0, 0}, {1, 32}, {7, 50}, {0, 1}};

enum { USUAL_BLOCKS = 4 };

/* `turn` steps through the input dtypes and the scale orders. */
static quantize_spec varied(gemmrt_dtype output, extents shape, size_t block, size_t turn)
{
    return (quantize_spec){
        .shape = shape,
        .input = FIRST_OUTPUT + (turn % 3),
        .output = output,
        .data = DATA_PROBED,
        .scale = {GEMMRT_F32, blocks[block][0], blocks[block][1], turn % SCALE_ORDER_COUNT},
    };
}

static void add_shape_cases(gemmrt_dtype output)
{
    static const extents shapes[] = {{1, 1, 0},     {3, 127, 0},   {16, 7168, 0}, {37, 1000, 0},
                                     {130, 257, 0}, {256, 384, 0}, {9, 144, 3},   {2, 40000, 0}};
    size_t turn = 0;
    for (size_t block = 0; block < COUNT_OF(blocks); block++) {
        for (size_t shape = 0; shape < COUNT_OF(shapes); shape++, turn++) {
            quantize_spec spec = varied(output, shapes[shape], block, turn);
            spec.silu_mul = (shape + block) % 4 == 3;
            if (block < USUAL_BLOCKS || shape % 3 == 1) {
                add_quantize(&spec);
            }
        }
    }
    for (size_t block = 0; block < USUAL_BLOCKS; block++) {
        quantize_spec spec = varied(output, (extents){2100, 2304, 0}, block, 2);
        spec.in.padding = spec.out.padding = PAD_NONE;
        add_quantize(&spec);
        spec.shape = (extents){140, 400, 0};
        spec.compute_units = 1;
        add_quantize(&spec);
    }
}

static void add_arithmetic_cases(gemmrt_dtype output)
{
    static const float maxima[] = {224.0F, 1.0F, 100.5F};
    for (size_t turn = 0; turn < 3; turn++) {
        for (size_t block = 0; block < USUAL_BLOCKS; block++) {
            quantize_spec spec = varied(output, (extents){16, 272, 0}, block, turn);
            spec.data = DATA_EXTREME;
            add_quantize(&spec);
            spec.data = block % 2 == turn % 2 ? DATA_TIES : DATA_PROBED;
            spec.controls.max = spec.data == DATA_TIES ? 0.0F : maxima[turn];
            add_quantize(&spec);
        }
        quantize_spec spec = varied(output, (extents){24, 256, 0}, 0, turn);
        spec.silu_mul = true;
        add_quantize(&spec);
        spec.data = DATA_EXTREME;
        add_quantize(&spec);
    }
    /* The one row is all zeros. */
    for (size_t block = 1; block < USUAL_BLOCKS; block++) {
        quantize_spec spec = varied(output, (extents){1, 256, 0}, block, block);
        spec.data = DATA_EXTREME;
        add_quantize(&spec);
    }
}

static void add_control_cases(gemmrt_dtype output)
{
    static const gemmrt_dtype given_dtypes[] = {GEMMRT_F32, GEMMRT_BF16, GEMMRT_E8M0, GEMMRT_F16};
    static const extents shapes[] = {{16, 272, 0}, {131, 384, 0}, {5, 131, 2}};
    for (size_t turn = 0; turn < 3 * (USUAL_BLOCKS + 1); turn++) {
        size_t block = turn / 3;
        quantize_spec spec = varied(output, shapes[turn % 3], block, turn + block);
        spec.data = turn % 3 == 0 ? DATA_EXTREME : DATA_PROBED;
        spec.silu_mul = turn % 7 == 1;
        spec.controls = (quantize_controls){.max = turn % 4 == 3 ? 224.0F : 0.0F, .pow2 = true};
        add_quantize(&spec);
        spec.scale.dtype = GEMMRT_E8M0;
        add_quantize(&spec);
        spec.controls.pow2 = false;
        spec.controls.given = true;
        spec.scale.dtype = block == 3 ? GEMMRT_F32 : given_dtypes[turn % 4];
        add_quantize(&spec);
    }
    /* A scale that is a power of two already is kept. */
    quantize_spec spec = varied(output, (extents){16, 256, 0}, 0, 0);
    spec.data = DATA_TIES;
    spec.controls.pow2 = true;
    add_quantize(&spec);
    spec = varied(output, (extents){70, 272, 6}, 0, 2);
    spec.grouping = GROUPS_PACKED;
    spec.controls.pow2 = true;
    add_quantize(&spec);
    spec.controls = (quantize_controls){.given = true};
    add_quantize(&spec);
}

static void add_layout_cases(gemmrt_dtype output)
{
    static const matrix_style styles[] = {{.padding = PAD_NONE},
                                          {.padding = PAD_ODD},
                                          {.order = COL_MAJOR},
                                          {.order = SPREAD},
                                          {.padding = PAD_FAR_LINES}};
    for (size_t index = 0; index < COUNT_OF(styles); index++) {
        quantize_spec spec = varied(output, (extents){19, 261, 0}, index % USUAL_BLOCKS, index);
        spec.in = styles[index];
        spec.silu_mul = index == 0;
        add_quantize(&spec);
        spec.in = (matrix_style){0};
        spec.out = styles[index];
        add_quantize(&spec);
    }
    quantize_spec spec = varied(output, (extents){20, 256, 0}, 0, 2);
    spec.loose = LOOSE_MATRICES;
    add_quantize(&spec);

    for (grouping kind = GROUPS_PACKED; kind <= GROUPS_EMPTY; kind++) {
        extents shape = is_packed(kind) ? (extents){70, 272, 6} : (extents){12, 272, 9};
        spec = varied(output, shape, 0, kind);
        spec.grouping = kind;
        spec.silu_mul = kind % 2 == 0;
        add_quantize(&spec);
        spec = varied(output, shape, kind % 2 == 0 ? 0 : 2, kind + 1);
        spec.grouping = kind;
        spec.silu_mul = kind % 2 == 1;
        add_quantize(&spec);
    }
}

void add_quantize_cases(void)
{
    for (gemmrt_dtype output = FIRST_FP8; output <= LAST_INPUT; output++) {
        add_shape_cases(output);
        add_arithmetic_cases(output);
        add_layout_cases(output);
    }
}

void add_quantize_control_cases(void)
{
    for (gemmrt_dtype output = FIRST_FP8; output <= LAST_INPUT; output++) {
        add_control_cases(output);
    }
}
