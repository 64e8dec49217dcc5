/* Cases that vary M, N and K. Unless they say otherwise, rows are padded with NaN to an aligned
 * stride, so that ragged extents reach the fast kernels. */
#include "gemm_cases.h"

#include <math.h>

void add_edge_cases(void)
{
    static const gemm_shape shapes[] = {
        {1, 1, 1},       {1, 16, 16},     {1, 300, 257},   {2, 3, 5},       {7, 129, 128},
        {8, 128, 256},   {9, 65, 130},    {16, 16, 16},    {16, 576, 384},  {17, 255, 127},
        {31, 8, 200},    {32, 256, 512},  {33, 257, 129},  {48, 200, 64},   {63, 63, 63},
        {64, 128, 128},  {65, 193, 72},   {100, 1, 300},   {127, 127, 255}, {128, 256, 128},
        {129, 130, 136}, {200, 576, 272}, {255, 17, 96},   {256, 256, 256}, {257, 264, 144},
        {300, 7, 33},    {385, 392, 264}, {513, 640, 384}, {5, 1100, 140},  {1100, 40, 140},
    };
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(shapes); index++) {
            gemm_spec spec = usual_gemm(input, shapes[index]);
            spec.output = (index + input) % 3 == 0 ? GEMMRT_F32 : spec.output;
            add_gemm(&spec);
        }
    }
}

void add_order_cases(void)
{
    static const gemm_shape shapes[] = {
        {1, 72, 40}, {13, 131, 197}, {64, 64, 64}, {130, 70, 75}, {261, 267, 139}, {256, 512, 256},
    };
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(shapes); index++) {
            for (size_t turn = 1; turn < 4; turn++) {
                gemm_spec spec = varied_gemm(input, shapes[index], turn + (4 * index));
                add_gemm(&spec);
            }
        }
        for (unsigned orders = 1; is_fp8(input) && orders < 4; orders++) {
            gemm_spec spec = usual_gemm(input, (gemm_shape){70, 139, 150});
            spec.a.order = (orders & 1U) != 0 ? COL_MAJOR : ROW_MAJOR;
            spec.b.order = (orders & 2U) != 0 ? COL_MAJOR : ROW_MAJOR;
            add_gemm(&spec);
        }
        for (size_t index = 0; is_fp8(input) && index < COUNT_OF(shapes); index++) {
            gemm_spec spec = usual_gemm(input, shapes[index]);
            spec.b = (matrix_style){.order = SHUFFLED, .padding = index % 2 ? PAD_WIDE : PAD_NONE};
            add_gemm(&spec);
        }
    }
}

/* Every count of K tiles meets every stage count and split, with whole and ragged last tiles. */
void add_depth_cases(void)
{
    static const int64_t short_depths[] = {1, 8, 15, 16, 31, 33, 65, 100};
    static const int64_t long_depths[] = {4096, 4100, 7168, 7169};
    static const int64_t rows[] = {3, 16, 70, 30, 130};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        size_t turn = input;
        for (size_t index = 0; index < COUNT_OF(short_depths); index++, turn++) {
            gemm_shape shape = {rows[turn % COUNT_OF(rows)], 72, short_depths[index]};
            gemm_spec spec = varied_gemm(input, shape, turn);
            add_gemm(&spec);
        }
        /* The two 16-bit dtypes take turns at the counts of 64. */
        for (int64_t blocks = 1; blocks <= 24; blocks++, turn++) {
            int64_t k = (blocks * 128) - (input == GEMMRT_BF16 ? 64 : 0) - (blocks % 3 ? 0 : 27);
            gemm_spec spec = varied_gemm(input, (gemm_shape){rows[turn % 5], 136, k}, turn);
            add_gemm(&spec);
        }
        for (size_t index = 0; index < COUNT_OF(long_depths); index++) {
            gemm_shape shape = {rows[(index + 3) % 5], index < 2 ? 40 : 272, long_depths[index]};
            gemm_spec spec = varied_gemm(input, shape, index + 2);
            add_gemm(&spec);
        }
    }
}

/* Several of the largest tiles for each compute unit, in odd counts with ragged edges. */
static void add_tile_cases(gemmrt_dtype input, size_t first_turn)
{
    const int64_t units = gemmrt_device_facts(test_device())->compute_units;
    const int64_t side = (int64_t)sqrt(2.5 * (double)units) | 1;
    const gemm_shape shapes[] = {
        {(side * 128) - 37, (side * 256) - 24, 392},
        {(side * 256) - 128, side * 128, 128},
        {(side * 128) + 1, (side * 128) + 131, 1160},
        {(side * 256) - 5, (side * 256) - 8, 256},
        {5, (units * 640) + 72, 264},
        {60, (units * 384) + 128, 896},
        {(units * 384) + 77, 24, 520},
        {side * 64, (side * 128) + 64, 7168},
    };
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        gemm_spec spec = varied_gemm(input, shapes[index], first_turn + index);
        spec.output = index == 2 ? GEMMRT_F32 : usual_gemm(input, shapes[index]).output;
        if (index == 2 || index == 5) {
            spec.c_use = C_IS_D;
            spec.bias_dtype = spec.output;
            spec.with_alpha = true;
        }
        add_gemm(&spec);
    }
}

void add_16_bit_tile_cases(void)
{
    add_tile_cases(GEMMRT_F16, 1);
    add_tile_cases(GEMMRT_BF16, 0);
}

void add_fp8_tile_cases(void)
{
    add_tile_cases(GEMMRT_F8_E4M3FN, 0);
    add_tile_cases(GEMMRT_F8_E4M3FNUZ, 0);
}

/* Small problems whose strides put their last elements over 4 GiB away. */
static void add_far_cases(gemmrt_dtype input)
{
    const matrix_style far = {.padding = PAD_FAR_LINES};
    const matrix_style far_batch = {.padding = PAD_FAR_BATCH};
    const gemm_spec usual = usual_gemm(input, (gemm_shape){20, 136, 144});
    gemm_spec specs[] = {usual, usual, usual, usual, usual, usual, usual, usual};
    specs[0].a = far;
    specs[0].m = 260;
    specs[1].b = far;
    specs[2].d = far;
    specs[3].c = far;
    specs[3].c_dtype = usual.output;
    specs[4].b = (matrix_style){.order = COL_MAJOR, .padding = PAD_FAR_LINES};
    specs[5].batch = 3;
    specs[5].a = far_batch;
    specs[6].batch = 2;
    specs[6].d = far_batch;
    specs[7].batch = 4;
    specs[7].b = far_batch;
    specs[7].grouping = GROUPS_PACKED;
    for (size_t index = 0; index < COUNT_OF(specs); index++) {
        add_gemm(&specs[index]);
    }
}

void add_offset_cases(void)
{
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        if (input == GEMMRT_F16) {
            continue;
        }
        add_far_cases(input);
        /* D is just over 2 GiB in bf16 and 4 GiB in f32, and its last tile has one row. */
        gemm_spec wide = usual_gemm(input, (gemm_shape){32897, 32776, 32});
        wide.output = is_fp8(input) ? GEMMRT_F32 : GEMMRT_BF16;
        wide.row_step = 2056;
        add_gemm(&wide);
    }
    gemm_spec tall = usual_gemm(GEMMRT_BF16, (gemm_shape){175000, 16, 12288});
    tall.a.padding = PAD_NONE;
    add_gemm(&tall);
}
