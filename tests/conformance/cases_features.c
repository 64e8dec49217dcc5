/* Cases for the parts of a descriptor: strides, scales, the epilogue, batches and groups. */
#include "gemm_cases.h"

static void add_padding_cases(gemmrt_dtype input)
{
    static const struct {
        gemm_shape shape;
        matrix_style a, b, d;
    } layouts[] = {
#define STYLE(order, padding) {order, padding, false}
#define ROWS(padding) STYLE(ROW_MAJOR, padding)
        {{128, 256, 512}, ROWS(PAD_NONE), ROWS(PAD_NONE), ROWS(PAD_NONE)},
        {{37, 144, 272}, ROWS(PAD_NONE), ROWS(PAD_NONE), ROWS(PAD_NONE)},
        {{67, 131, 133}, ROWS(PAD_NONE), ROWS(PAD_NONE), ROWS(PAD_NONE)},
        {{67, 131, 133}, STYLE(COL_MAJOR, PAD_NONE), STYLE(COL_MAJOR, PAD_NONE), ROWS(PAD_NONE)},
        {{70, 192, 256}, ROWS(PAD_WIDE), ROWS(PAD_WIDE), ROWS(PAD_WIDE)},
        {{40, 128, 128}, ROWS(PAD_ODD), ROWS(PAD_ALIGNED), ROWS(PAD_ALIGNED)},
        {{40, 128, 128}, ROWS(PAD_ALIGNED), STYLE(COL_MAJOR, PAD_ODD), ROWS(PAD_ALIGNED)},
        {{140, 130, 256}, ROWS(PAD_ALIGNED), ROWS(PAD_ALIGNED), ROWS(PAD_ODD)},
        {{9, 135, 256}, ROWS(PAD_ALIGNED), ROWS(PAD_ALIGNED), ROWS(PAD_NONE)},
        {{75, 137, 144}, ROWS(PAD_ALIGNED), ROWS(PAD_ALIGNED), STYLE(COL_MAJOR, PAD_ALIGNED)},
        {{33, 70, 140}, STYLE(SPREAD, PAD_ODD), STYLE(SPREAD, PAD_NONE), STYLE(SPREAD, PAD_ODD)},
#undef ROWS
#undef STYLE
    };
    for (size_t index = 0; index < COUNT_OF(layouts); index++) {
        gemm_spec spec = usual_gemm(input, layouts[index].shape);
        spec.a = layouts[index].a;
        spec.b = layouts[index].b;
        spec.d = layouts[index].d;
        add_gemm(&spec);
    }
}

/* Dense rows and columns that start anywhere within 16 bytes, with whole steps of K between the
 * first and the last. */
static void add_skewed_cases(gemmrt_dtype input)
{
    static const gemm_shape shapes[] = {{3, 197, 329}, {18, 130, 258}, {132, 68, 204}};
    for (size_t turn = 0; turn < 2 * COUNT_OF(shapes); turn++) {
        gemm_spec spec = usual_gemm(input, shapes[turn / 2]);
        spec.a =
            (matrix_style){.order = turn % 3 == 2 ? COL_MAJOR : ROW_MAJOR, .padding = PAD_NONE};
        spec.b =
            (matrix_style){.order = turn % 2 == 1 ? COL_MAJOR : ROW_MAJOR, .padding = PAD_NONE};
        spec.loose = (turn + input) % 2 == 0 ? LOOSE_MATRICES : LOOSE_NOTHING;
        spec.batch = turn % 3 == 1 ? 2 : 0;
        add_gemm(&spec);
    }
}

void add_stride_cases(void)
{
    static const gemm_shape thin_shapes[] = {{1, 128, 128}, {40, 1, 256}, {24, 32, 1}};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        add_padding_cases(input);
        add_skewed_cases(input);
        for (size_t index = 0; index < COUNT_OF(thin_shapes); index++) {
            gemm_spec spec = usual_gemm(input, thin_shapes[index]);
            spec.stray_strides = true;
            add_gemm(&spec);
        }
        gemm_spec spec = varied_gemm(input, (gemm_shape){68, 144, 272}, 1);
        spec.bias_dtype = spec.output;
        spec.loose = LOOSE_VECTORS;
        add_gemm(&spec);
        spec.loose = LOOSE_MATRICES;
        spec.c_dtype = spec.output;
        add_gemm(&spec);
    }
}

static void add_scaled(gemmrt_dtype input, gemm_shape shape, scale_style a, scale_style b)
{
    gemm_spec spec = usual_gemm(input, shape);
    spec.a_scale = a;
    spec.b_scale = b;
    add_gemm(&spec);
}

static void add_block_cases(gemmrt_dtype input)
{
    /* Rows and columns of a block of A, then of B; 0 is the whole axis. */
    static const int64_t blocks[][4] = {
        {0, 0, 0, 0},     {1, 0, 1, 0},      {1, 0, 0, 0},       {0, 0, 1, 0},
        {1, 128, 1, 128}, {1, 128, 1, 0},    {1, 0, 128, 128},   {0, 0, 128, 128},
        {1, 128, 0, 0},   {1, 64, 64, 64},   {1, 128, 64, 128},  {128, 128, 128, 128},
        {1, 32, 1, 32},   {1, 64, 128, 128}, {1, 256, 256, 256}, {3, 50, 7, 24},
        {0, 128, 0, 128}, {1, 1, 16, 0},
    };
    static const gemm_shape shapes[] = {{11, 192, 400}, {150, 270, 300}};
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        const int64_t *block = blocks[index];
        for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
            scale_style a = f32_blocks(block[0], block[1]);
            scale_style b = f32_blocks(block[2], block[3]);
            a.order = b.order = shape == index % 2 ? SCALES_DENSE : SCALES_TRANSPOSED_BY_4;
            add_scaled(input, shapes[shape], a, b);
        }
    }
}

static void add_scale_layout_cases(gemmrt_dtype input)
{
    static const gemm_shape shapes[] = {{13, 576, 640}, {141, 300, 300}, {128, 256, 512}};
    for (scale_order order = SCALES_DENSE; order < SCALE_ORDER_COUNT; order++) {
        for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
            scale_order b_order = (order + shape) % SCALE_ORDER_COUNT;
            add_scaled(input, shapes[shape], (scale_style){GEMMRT_F32, 1, 128, order},
                       (scale_style){GEMMRT_F32, 128, 128, b_order});
        }
    }
    add_scaled(input, shapes[1], (scale_style){GEMMRT_F32, 1, 0, SCALES_SPREAD},
               (scale_style){GEMMRT_F32, 1, 0, SCALES_PADDED});
    for (gemmrt_dtype dtype = GEMMRT_F16; dtype <= GEMMRT_BF16; dtype++) {
        gemm_spec spec = usual_gemm(input, shapes[dtype % 2]);
        spec.data = DATA_NORMAL;
        spec.b_scale.dtype = dtype;
        add_gemm(&spec);
        spec.a_scale.dtype = dtype;
        spec.loose = LOOSE_VECTORS;
        add_gemm(&spec);
        add_scaled(input, shapes[1], (scale_style){dtype, 1, 0, SCALES_DENSE},
                   (scale_style){dtype, 1, 0, SCALES_DENSE});
    }
}

/* Blocks of 32 along K, for which K may end within a kernel's step. */
static void add_fine_block_cases(gemmrt_dtype input)
{
    static const gemm_shape shapes[] = {{13, 96, 1312}, {141, 200, 208}, {2100, 2080, 1376}};
    for (scale_order order = SCALES_DENSE; order < SCALE_ORDER_COUNT; order++) {
        for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
            add_scaled(input, shapes[shape], (scale_style){GEMMRT_F32, 1, 32, order},
                       (scale_style){GEMMRT_F32, (order + shape) % 2 ? 1 : 32, 32, order});
        }
    }
}

static void add_e8m0_cases(gemmrt_dtype input)
{
    static const int64_t blocks[][4] = {
        {1, 128, 128, 128}, {1, 32, 32, 32}, {1, 32, 1, 32}, {1, 0, 1, 0}, {0, 0, 0, 0}};
    static const gemm_shape shapes[] = {{11, 200, 416}, {150, 270, 288}, {520, 1056, 1184}};
    for (size_t turn = 0; turn < 3 * COUNT_OF(blocks); turn++) {
        const int64_t *block = blocks[turn / 3];
        gemm_spec spec = usual_gemm(input, shapes[turn % 3]);
        spec.a_scale = (scale_style){turn % 2 == 0 ? GEMMRT_E8M0 : GEMMRT_F32, block[0], block[1],
                                     turn % 4 == 2 ? SCALES_TRANSPOSED_BY_4 : SCALES_DENSE};
        spec.b_scale = (scale_style){GEMMRT_E8M0, block[2], block[3], SCALES_DENSE};
        spec.loose = turn % 4 == 1 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_gemm(&spec);
        if (block[1] == 32) {
            spec.a_scale.dtype = spec.b_scale.dtype = GEMMRT_F32;
            spec.data = DATA_NORMAL;
            spec.batch = 3;
            spec.grouping = GROUPS_PACKED;
            add_gemm(&spec);
        }
    }
    for (int64_t block_k = 32; block_k <= 128; block_k *= 4) {
        gemm_spec spec = usual_gemm(input, (gemm_shape){16, 256, 256});
        spec.a_scale.block_k = block_k;
        spec.b_scale = (scale_style){GEMMRT_E8M0, 1, block_k, SCALES_DENSE};
        spec.output = GEMMRT_F32;
        spec.data = DATA_EXPONENTS;
        add_gemm(&spec);
    }
}

void add_e8m0_scale_cases(void)
{
    for (gemmrt_dtype input = FIRST_FP8; input <= LAST_INPUT; input++) {
        add_e8m0_cases(input);
    }
}

void add_scale_cases(void)
{
    const scale_style none = {0};
    const gemm_shape shape = {70, 144, 272};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        if (is_fp8(input)) {
            add_block_cases(input);
            add_scale_layout_cases(input);
            add_fine_block_cases(input);
            add_scaled(input, shape, none, none);
        } else {
            add_scaled(input, shape, f32_blocks(0, 0), f32_blocks(0, 0));
            add_scaled(input, shape, f32_blocks(1, 128), f32_blocks(128, 128));
        }
        add_scaled(input, shape, f32_blocks(1, 128), none);
        add_scaled(input, shape, none, f32_blocks(1, 0));
    }
}

static void add_epilogue_forms(gemm_spec plain)
{
    gemm_spec specs[] = {plain, plain, plain, plain, plain};
    specs[0].with_alpha = true;
    specs[1].bias_dtype = plain.output;
    specs[2].c_dtype = plain.output;
    specs[2].c.padding = PAD_WIDE;
    specs[3].c_use = C_IS_D;
    specs[3].bias_dtype = plain.output;
    specs[3].with_alpha = true;
    specs[4].c_dtype = plain.output;
    specs[4].c_use = C_UNREAD;
    for (size_t index = 0; index < COUNT_OF(specs); index++) {
        add_gemm(&specs[index]);
    }
}

void add_epilogue_cases(void)
{
    static const gemm_shape shapes[] = {{10, 139, 1040}, {133, 261, 136}, {64, 144, 256}};
    static const matrix_style c_styles[] = {
        {.padding = PAD_ODD}, {.order = COL_MAJOR}, {.order = SPREAD}};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (gemmrt_dtype output = FIRST_OUTPUT; output <= LAST_OUTPUT; output++) {
            gemm_spec spec = usual_gemm(input, shapes[(input + output) % 3]);
            spec.output = output;
            add_epilogue_forms(spec);

            spec = usual_gemm(input, shapes[(input + output + 1) % 3]);
            spec.output = output;
            spec.data = DATA_NORMAL;
            spec.with_alpha = true;
            spec.c_dtype = GEMMRT_F32 + (output % 3);
            spec.bias_dtype = GEMMRT_F32 + ((output + 1) % 3);
            add_gemm(&spec);

            spec.data = DATA_INTEGERS;
            spec.c = c_styles[output % 3];
            spec.bias.order = output == GEMMRT_F32 ? SPREAD : ROW_MAJOR;
            add_gemm(&spec);
        }
        gemm_spec no_depth = usual_gemm(input, (gemm_shape){70, 140, 0});
        add_epilogue_forms(no_depth);
    }
}

void add_batch_cases(void)
{
    static const gemm_shape shapes[] = {{5, 130, 520}, {70, 72, 136}, {130, 144, 128}};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t turn = 0; turn < 8; turn++) {
            gemm_spec spec = varied_gemm(input, shapes[turn % 3], turn);
            spec.batch = turn == 7 ? 1 : 3;
            spec.a.broadcast = turn == 1 || turn == 6;
            spec.b.broadcast = turn == 2 || turn == 6;
            if (turn >= 3 && turn <= 5) {
                spec.c_dtype = spec.output;
                spec.bias_dtype = spec.output;
                spec.c.broadcast = turn == 4;
                spec.bias.broadcast = turn == 5;
            }
            add_gemm(&spec);
        }
        gemm_spec spec = usual_gemm(input, (gemm_shape){33, 48, 144});
        spec.batch = 5;
        spec.a.padding = spec.b.padding = spec.d.padding = PAD_NONE;
        add_gemm(&spec);
        spec.a.padding = spec.b.padding = spec.d.padding = PAD_ODD;
        add_gemm(&spec);

        gemm_spec heads = varied_gemm(input, (gemm_shape){140, 512, 128}, 1);
        heads.batch = 127;
        add_gemm(&heads);
        /* More entries than a grid's second or third dimension holds. */
        gemm_spec many = usual_gemm(input, (gemm_shape){2, 16, 16});
        many.batch = 66000;
        add_gemm(&many);
    }
}

static void add_grouping(gemmrt_dtype input, grouping kind, size_t turn)
{
    static const struct {
        gemm_shape shape;
        int64_t groups;
    } packed[] = {{{45, 136, 264}, 6}, {{420, 72, 136}, 5}, {{3000, 520, 1160}, 11}},
      masked[] = {{{8, 136, 264}, 9}, {{140, 40, 136}, 9}, {{256, 1032, 640}, 37}};
    for (size_t index = 0; index < COUNT_OF(packed); index++, turn++) {
        bool one_matrix = is_packed(kind);
        gemm_spec spec =
            varied_gemm(input, one_matrix ? packed[index].shape : masked[index].shape, turn);
        spec.a.order = ROW_MAJOR;
        spec.batch = one_matrix ? packed[index].groups : masked[index].groups;
        spec.grouping = kind;
        /* The hint may be far from the truth. */
        spec.expected_group_rows = turn % 4 == 0 ? 1 : 0;
        if (turn % 5 == 0) {
            spec.c_use = C_IS_D;
            spec.bias_dtype = spec.output;
        }
        add_gemm(&spec);
    }
}

void add_grouped_cases(void)
{
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (grouping kind = GROUPS_PACKED; kind <= GROUPS_BY_ROW; kind++) {
            if (input != GEMMRT_F16 || kind == GROUPS_PACKED || kind == GROUPS_MASKED) {
                add_grouping(input, kind, kind + input);
            }
        }
        gemm_spec spec = usual_gemm(input, (gemm_shape){700, 128, 256});
        spec.grouping = GROUPS_PACKED;
        spec.batch = 300;
        spec.data = DATA_NORMAL;
        add_gemm(&spec);

        spec = usual_gemm(input, (gemm_shape){90, 70, 150});
        spec.grouping = GROUPS_PACKED;
        spec.batch = 4;
        spec.a = (matrix_style){.order = COL_MAJOR};
        add_gemm(&spec);
        spec.a = spec.d = (matrix_style){.padding = PAD_ODD};
        add_gemm(&spec);

        spec = usual_gemm(input, (gemm_shape){200, 144, 272});
        spec.grouping = GROUPS_PACKED;
        spec.batch = 5;
        spec.a_scale = spec.b_scale = f32_blocks(1, 0);
        add_gemm(&spec);
        spec.a_scale = spec.b_scale = f32_blocks(0, 0);
        add_gemm(&spec);
        spec.a_scale = spec.b_scale = f32_blocks(128, 128);
        add_gemm(&spec);
    }
}

void add_weight_cases(void)
{
    static const gemm_shape shapes[] = {{16, 576, 256}, {5, 100, 200}, {130, 256, 144}};
    gemmrt_dtype native = gemmrt_device_facts(test_device())->native_fp8;
    if (native == GEMMRT_DTYPE_NONE) {
        return;
    }
    for (gemmrt_dtype scales = FIRST_OUTPUT; scales <= LAST_OUTPUT; scales++) {
        for (size_t index = 0; index < COUNT_OF(shapes); index++) {
            static const data_kind data[] = {DATA_NORMAL, DATA_INTEGERS, DATA_CODES_B};
            gemm_spec spec = usual_gemm(native, shapes[index]);
            spec.prepared = true;
            spec.b_scale.dtype = scales;
            spec.data = data[index];
            spec.output = GEMMRT_F32;
            if (index == 1) {
                spec.m = 50;
                spec.batch = 4;
                spec.grouping = GROUPS_PACKED;
            }
            add_gemm(&spec);
        }
    }
}
