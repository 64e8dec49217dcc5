/* Cases for the linear layer. */
#include "gemm_cases.h"
#include "linear_problem.h"

static void add_with(gemm_spec spec, data_kind data)
{
    spec.data = data;
    add_gemm(&spec);
}

static void add_dense(gemm_spec spec)
{
    spec.a.padding = spec.b.padding = spec.d.padding = PAD_NONE;
    add_gemm(&spec);
}

/* Layers of real models, at the counts of tokens where kernels change. */
static void add_model_shapes(weight_form form, size_t step)
{
    static const gemm_shape shapes[] = {
        {16, 1536, 7168}, {1, 7168, 2048},   {130, 2880, 2880}, {32, 576, 7168},  {4, 18432, 512},
        {64, 3072, 1536}, {600, 1160, 1024}, {100, 7168, 256},  {256, 512, 7168}, {2100, 2056, 384},
    };
    for (size_t index = 0; index < COUNT_OF(shapes); index += step) {
        add_dense(varied_linear(form, shapes[index], index % 4 == 3));
    }
}

static void add_shapes(weight_form form)
{
    static const gemm_shape shapes[] = {
        {1, 1, 1},       {1, 128, 128},  {1, 300, 257},  {2, 3, 5},       {4, 64, 1024},
        {7, 129, 384},   {8, 8, 16},     {9, 65, 130},   {16, 576, 384},  {17, 255, 127},
        {24, 136, 272},  {31, 8, 200},   {32, 256, 512}, {33, 257, 129},  {48, 200, 64},
        {64, 128, 256},  {65, 193, 400}, {100, 1, 300},  {128, 256, 128}, {129, 130, 136},
        {257, 264, 144}, {5, 1100, 256}, {700, 40, 144}, {3, 24, 16400},  {20, 72, 0},
    };
    static const int64_t rows[] = {3, 16, 70, 30, 12};
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        gemm_spec spec = varied_linear(form, shapes[index], index);
        spec.bias_dtype = index % 3 == 0 ? spec.output : GEMMRT_DTYPE_NONE;
        add_gemm(&spec);
    }
    /* Every count of K blocks meets every stage count and split. */
    for (int64_t blocks = 1; blocks <= 20; blocks++) {
        gemm_shape shape = {rows[blocks % 5], 72, (blocks * 128) - (blocks % 3 == 0 ? 48 : 0)};
        add_with(varied_linear(form, shape, (size_t)blocks), DATA_INTEGERS);
    }
    add_model_shapes(form, 1);
}

void add_linear_shape_cases(void)
{
    for_each_encoding(add_shapes);
    static const gemm_shape shapes[] = {{1, 130, 264}, {16, 128, 512}, {133, 72, 100}};
    for (size_t turn = 0; turn < 2 * COUNT_OF(shapes); turn++) {
        gemm_spec spec = varied_linear(plain_form(GEMMRT_F16 + (turn % 2)), shapes[turn / 2], turn);
        spec.bias_dtype = turn % 3 == 0 ? spec.output : GEMMRT_DTYPE_NONE;
        add_with(spec, turn < 2 ? DATA_NORMAL : DATA_INTEGERS);
    }
}

static void add_scale_layouts(weight_form form)
{
    static const scale_style styles[] = {
        {GEMMRT_F32, 0, 0, SCALES_DENSE},          {GEMMRT_F32, 1, 0, SCALES_DENSE},
        {GEMMRT_BF16, 1, 0, SCALES_SPREAD},        {GEMMRT_F32, 1, 128, SCALES_DENSE},
        {GEMMRT_F32, 128, 128, SCALES_TRANSPOSED}, {GEMMRT_F32, 128, 128, SCALES_PADDED},
        {GEMMRT_BF16, 128, 128, SCALES_DENSE},     {GEMMRT_F16, 128, 128, SCALES_SPREAD},
        {GEMMRT_E8M0, 128, 128, SCALES_DENSE},     {GEMMRT_F32, 64, 64, SCALES_DENSE},
        {GEMMRT_E8M0, 32, 32, SCALES_DENSE},       {GEMMRT_F32, 32, 32, SCALES_TRANSPOSED},
        {GEMMRT_E8M0, 1, 32, SCALES_DENSE},        {GEMMRT_F32, 256, 256, SCALES_DENSE},
        {GEMMRT_F32, 7, 24, SCALES_DENSE},         {GEMMRT_DTYPE_NONE, 0, 0, SCALES_DENSE},
    };
    static const gemm_shape shapes[] = {{11, 200, 416}, {70, 264, 288}};
    for (size_t turn = 0; turn < 2 * COUNT_OF(styles); turn++) {
        form.scales = styles[turn / 2];
        gemm_spec spec = varied_linear(form, shapes[turn % 2], turn / 2);
        spec.loose = turn % 3 == 0 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_with(spec, (turn + (turn / 2)) % 2 == 0 ? DATA_INTEGERS : DATA_PROBED);
    }
}

static void add_matrix_layouts(weight_form form)
{
    static const gemm_shape shapes[] = {{13, 136, 288}, {70, 131, 160}};
    static const line_padding paddings[] = {PAD_NONE, PAD_WIDE, PAD_ODD, PAD_FAR_LINES};
    for (size_t turn = 0; turn < 3 * COUNT_OF(paddings); turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn % 2], turn);
        matrix_style *styles[] = {&spec.a, &spec.b, &spec.d};
        styles[turn % 3]->padding = paddings[turn / 3];
        add_gemm(&spec);
    }
    for (size_t turn = 0; turn < COUNT_OF(shapes); turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn], turn);
        for (spec.bias_dtype = FIRST_OUTPUT; spec.bias_dtype <= LAST_OUTPUT; spec.bias_dtype++) {
            spec.output = FIRST_OUTPUT + ((spec.bias_dtype + turn) % 3);
            spec.loose = spec.bias_dtype - FIRST_OUTPUT;
            add_gemm(&spec);
        }
        spec = varied_linear(form, shapes[turn], turn);
        (turn == 0 ? &spec.a : &spec.d)->order = COL_MAJOR;
        add_gemm(&spec);
    }
}

static void add_layouts(weight_form form)
{
    static const gemm_shape shapes[] = {{1, 128, 128}, {16, 200, 400}, {70, 144, 256}};
    add_scale_layouts(form);
    add_matrix_layouts(form);
    for (size_t turn = 0; turn < COUNT_OF(shapes); turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn], turn);
        spec.stray_strides = turn == 0;
        spec.b.order = turn == 0 ? ROW_MAJOR : COL_MAJOR;
        add_gemm(&spec);
        spec = varied_linear(form, shapes[turn], turn + 1);
        spec.b = (matrix_style){.order = SHUFFLED, .padding = PAD_NONE};
        add_gemm(&spec);
        spec.prepared = is_native(form.dtype);
        if (spec.prepared) {
            add_with(spec, DATA_NORMAL);
        }
    }
}

void add_linear_layout_cases(void)
{
    for_each_encoding(add_layouts);
}

static const quantize_controls controls[] = {
    {0},
    {.max = 224.0F},
    {.pow2 = true},
    {.given = true},
    {224.0F, true, false},
    {224.0F, false, true},
};

static void add_values(weight_form form)
{
    static const gemm_shape shapes[] = {{16, 136, 272}, {72, 128, 384}};
    static const data_kind kinds[] = {DATA_SPECIAL, DATA_PROBED, DATA_EXTREME};
    for (size_t turn = 0; turn < COUNT_OF(controls) * COUNT_OF(kinds) * 2; turn++) {
        size_t control = turn / 2 / COUNT_OF(kinds);
        gemm_spec spec = varied_linear(form, shapes[turn % 2], (turn / 2) + turn);
        spec.linear.controls = controls[control];
        if (control > 0 && turn % 5 == 0) {
            spec.b_scale = f32_blocks(1, 0);
        }
        add_with(spec, kinds[turn / 2 % COUNT_OF(kinds)]);
    }
    for (size_t turn = 0; turn < 4; turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn / 2], turn);
        add_with(spec, DATA_TIES);
        spec.output = GEMMRT_F32;
        add_with(spec, DATA_EXTREME);
        spec.linear.controls.max = 100.5F;
        add_with(spec, DATA_PROBED);
        spec.linear.controls.max = 0.0F;
        spec.bias_dtype = spec.input;
        add_with(spec, DATA_NORMAL);

        static const int64_t blocks[] = {32, 50, 256, 1 << 20};
        spec = varied_linear(form, shapes[turn % 2], turn);
        spec.linear.x_block_k = blocks[turn];
        add_with(spec, DATA_PROBED);
        spec.b_scale = f32_blocks(1, 0);
        spec.linear.x_block_k = turn < 2 ? 128 : 0;
        add_with(spec, DATA_EXTREME);
    }
    add_with(varied_linear(form, (gemm_shape){16, 256, 144}, 4), DATA_CODES_B);
    add_with(varied_linear(form, (gemm_shape){24, 48, 7168}, 4), DATA_NORMAL);
    /* With one scale for all of K, nothing but precision asks for promotion to fp32. */
    gemm_spec deep = varied_linear(form, (gemm_shape){16, 32, 7168}, 4);
    deep.b_scale = f32_blocks(0, 0);
    deep.linear.controls.given = true;
    add_with(deep, DATA_POSITIVE);
}

void add_linear_value_cases(void)
{
    for_each_encoding(add_values);
}

static void add_determinism(weight_form form, size_t turn)
{
    static const gemm_shape shapes[] = {{24, 72, 1184}, {70, 136, 384}, {300, 264, 4096}};
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        gemm_spec spec = varied_linear(form, shapes[index], index + turn);
        spec.data = DATA_NORMAL;
        spec.output = index == 1 ? spec.input : GEMMRT_F32;
        spec.bias_dtype = index == 1 ? spec.input : GEMMRT_DTYPE_NONE;
        add_gemm_check("repeat/", &spec, check_repeatable);
        spec.plan_flags = GEMMRT_PLAN_BATCH_INVARIANT;
        add_gemm_check("rows/", &spec, check_batch_invariant);
    }
    for (int64_t m = 16; m <= 256; m *= 16) {
        gemm_spec busy = varied_linear(form, (gemm_shape){m, 7168, 4096}, 0);
        add_gemm_at("repeat/busy/", &busy, check_repeatable, SIZE_LARGE);
    }
}

static void add_bits(weight_form form)
{
    static const gemm_shape shapes[] = {{16, 136, 896}, {70, 72, 400}, {3, 576, 7168}};
    static const scale_style scales[] = {{GEMMRT_F32, 1, 0, SCALES_DENSE},
                                         {GEMMRT_F32, 0, 0, SCALES_DENSE},
                                         {GEMMRT_E8M0, 32, 32, SCALES_DENSE}};
    add_determinism(form, 0);
    for (size_t turn = 0; turn < 3 * COUNT_OF(controls); turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn % 3], turn);
        spec.plan_flags = GEMMRT_PLAN_BATCH_INVARIANT;
        spec.linear.controls = controls[turn % 2 == 0 ? turn / 3 : 0];
        spec.b_scale = turn % 5 == 3 ? scales[turn / 5] : spec.b_scale;
        spec.bias_dtype = turn % 5 < 2 ? spec.output : GEMMRT_DTYPE_NONE;
        spec.output = turn % 4 < 2 ? spec.output : GEMMRT_F32;
        spec.data = turn % 9 < 2 ? DATA_EXTREME : DATA_NORMAL;
        add_gemm_check("two-calls/", &spec, check_as_two_calls);
    }
}

void add_linear_bit_cases(void)
{
    for_each_encoding(add_bits);
}

static void add_launches(weight_form form, size_t turn)
{
    static const gemm_shape shapes[] = {{16, 128, 1024}, {128, 256, 256}, {40, 4096, 2048}};
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        gemm_spec spec = varied_linear(form, shapes[index], (index + turn) % 2);
        spec.a.padding = spec.b.padding = PAD_NONE;
        spec.plan_flags = (index + turn) % 2 == 1 ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
        add_gemm_check("back-to-back/", &spec, check_back_to_back);
        if (index < 2) {
            add_gemm_check("replay/", &spec, check_replay);
            spec.bias_dtype = spec.output;
            add_gemm_at("chain/", &spec, check_chain, SIZE_LARGE);
            spec.compute_units = (int32_t)index + 2;
            spec.n = 400;
            add_gemm(&spec);
        }
    }
}

static void add_calls(weight_form form)
{
    static const gemm_shape shapes[] = {{8, 136, 512}, {100, 128, 256}};
    static const int64_t hints[] = {1, 100003, 1 << 20, 9 << 20};
    add_launches(form, 0);
    add_launches(form, 1);
    for (size_t turn = 0; turn < 4; turn++) {
        gemm_spec spec = varied_linear(form, shapes[turn % 2], turn / 2);
        add_gemm_check(turn < 2 ? "one-call/" : "two-streams/", &spec,
                       turn < 2 ? check_one_call : check_two_streams);
        spec.linear.next_weight_bytes = hints[turn];
        add_gemm(&spec);
    }
    gemm_spec spec = varied_linear(form, (gemm_shape){16, 128, 256}, 0);
    spec.a.padding = spec.b.padding = PAD_NONE;
    spec.linear.controls.given = true;
    spec.plan_flags = GEMMRT_PLAN_CONSTANT_WEIGHTS;
    add_gemm_at("chain/", &spec, check_chain, SIZE_LARGE);
}

void add_linear_call_cases(void)
{
    for_each_encoding(add_calls);
}

/* ---- Widened weights ---- */

static void add_widened_values(weight_form form, size_t turn)
{
    for (size_t index = 0; index < 4; index++) {
        gemm_spec spec = varied_linear(form, (gemm_shape){index < 2 ? 16 : 72, 256, 256}, index);
        spec.output = GEMMRT_F32;
        if (form.scales.dtype == GEMMRT_E8M0 && form.scales.block_mn == 1) {
            add_with(spec, DATA_EXPONENTS);
            spec.prepared = is_native(form.dtype) && index % 3 == 0;
            if (spec.prepared && is_4_bit(form.dtype)) {
                add_with(spec, DATA_EXPONENTS);
            }
        }
        spec.prepared = false;
        spec.output = (index + turn) % 2 == 0 ? GEMMRT_F32 : spec.input;
        static const data_kind kinds[] = {DATA_CODES_B, DATA_NORMAL, DATA_SPECIAL, DATA_PROBED};
        add_with(spec, kinds[(index + turn) % 4]);
    }
}

static void add_widened(weight_form form, size_t turn)
{
    bool in_depth = turn == 0;
    static const gemm_shape shapes[] = {
        {1, 8, 32},    {5, 136, 288},  {70, 264, 416}, {16, 72, 2880},  {33, 131, 96},
        {9, 576, 256}, {130, 40, 160}, {32, 64, 1056}, {260, 136, 128},
    };
    for (size_t index = 0; index < (in_depth ? COUNT_OF(shapes) : 3); index++) {
        gemm_spec spec = varied_linear(form, shapes[index], index + turn);
        spec.bias_dtype = (index + turn) % 3 == 0 ? spec.output : GEMMRT_DTYPE_NONE;
        spec.prepared = index % 4 == 2 && is_native(form.dtype);
        add_dense(spec);
    }
    add_widened_values(form, turn);
    if (!in_depth) {
        return;
    }
    add_matrix_layouts(form);
    add_determinism(form, turn);
    add_launches(form, turn);
    add_model_shapes(form, 2);
    for (form.scales.order = SCALES_PADDED; form.scales.order < SCALE_ORDER_COUNT;
         form.scales.order++) {
        add_with(varied_linear(form, shapes[1 + (form.scales.order % 2)], turn), DATA_INTEGERS);
    }
}

/* As checkpoints have it, y and int4's scales are in x's dtype. */
static gemm_spec checkpoint_layer(gemmrt_dtype weights, gemm_shape shape, size_t turn)
{
    static const int64_t groups[] = {32, 128, 96, 0, 32};
    gemm_spec spec = varied_linear((weight_form){.dtype = weights}, shape, turn);
    spec.output = spec.input;
    spec.b_scale = weights == GEMMRT_INT4
                       ? (scale_style){spec.input, 1, groups[turn % COUNT_OF(groups)], SCALES_DENSE}
                       : (scale_style){GEMMRT_E8M0, 1, 32, SCALES_DENSE};
    return spec;
}

/* Each shape twice. With `scales_by_row`, a row's scales are always contiguous. */
static void add_checkpoint_layers(gemmrt_dtype weights, const gemm_shape *shapes, size_t count,
                                  bool scales_by_row)
{
    for (size_t turn = 0; turn < 2 * count; turn++) {
        gemm_spec spec = checkpoint_layer(weights, shapes[turn / 2], turn);
        if (turn % 3 == 1) {
            spec.b_scale.order = scales_by_row ? SCALES_PADDED : turn % SCALE_ORDER_COUNT;
        }
        spec.bias_dtype = turn % 3 == 0 ? FIRST_OUTPUT + (turn / 3 % 3) : GEMMRT_DTYPE_NONE;
        spec.loose = turn % 4 == 2 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_gemm(&spec);
    }
}

static void add_extreme_values(gemmrt_dtype weights, gemm_shape first, gemm_shape second)
{
    static const data_kind kinds[] = {DATA_CODES_B, DATA_SPECIAL, DATA_PROBED, DATA_EXPONENTS};
    const size_t kind_count = COUNT_OF(kinds) - (weights == GEMMRT_INT4);
    for (size_t turn = 0; turn < 4 * kind_count; turn++) {
        add_with(checkpoint_layer(weights, turn % 4 < 2 ? first : second, turn % 2),
                 kinds[turn / 4]);
    }
}

/* Few tokens over 4-bit weights have kernels of their own. */
static void add_decoding_steps(gemmrt_dtype weights)
{
    static const gemm_shape shapes[] = {
        {1, 2, 64},      {8, 130, 320},    {16, 264, 2880},   {3, 1000, 1152},
        {13, 72, 16448}, {7, 6000, 576},   {12, 20002, 2304}, {16, 5000, 8192},
        {19, 200, 704},  {24, 3000, 4096}, {29, 1002, 2880},  {32, 72, 128},
    };
    add_checkpoint_layers(weights, shapes, COUNT_OF(shapes), false);
    add_extreme_values(weights, (gemm_shape){5, 256, 256}, (gemm_shape){16, 256, 256});
    gemm_spec repeated = checkpoint_layer(weights, (gemm_shape){9, 520, 4096}, 0);
    repeated.data = DATA_NORMAL;
    add_gemm_check("repeat/", &repeated, check_repeatable);
}

/* So does one token. Its warps take 768 or 1024 of K, and the last may meet the end. */
static void add_single_tokens(gemmrt_dtype weights)
{
    static const gemm_shape shapes[] = {
        {1, 2, 32},      {1, 7, 768},     {1, 130, 1024}, {1, 264, 2304}, {1, 1001, 2880},
        {1, 3002, 4128}, {1, 9003, 1312}, {1, 10, 32768}, {1, 6, 32800},
    };
    add_checkpoint_layers(weights, shapes, COUNT_OF(shapes), true);
    add_extreme_values(weights, (gemm_shape){1, 256, 288}, (gemm_shape){1, 256, 1024});
    gemm_spec spec = checkpoint_layer(weights, (gemm_shape){1, 4096, 2048}, 0);
    spec.data = DATA_NORMAL;
    add_gemm_check("repeat/", &spec, check_repeatable);
}

/* So do many tokens of bf16, and those may move x and the scales into a narrower range. */
static void add_prefills(gemmrt_dtype weights)
{
    static const gemm_shape shapes[] = {
        {17, 8, 32},     {100, 200, 608}, {300, 264, 1056}, {81, 72, 4736},
        {40, 72, 32768}, {20, 64, 32800}, {50000, 24, 640},
    };
    for (size_t turn = 0; turn < COUNT_OF(shapes); turn++) {
        gemm_spec spec = checkpoint_layer(weights, shapes[turn], 2 * turn);
        spec.b_scale.order = turn % 3 == 1 ? turn % SCALE_ORDER_COUNT : SCALES_DENSE;
        spec.bias_dtype = turn % 2 == 0 ? FIRST_OUTPUT + (turn / 2 % 3) : GEMMRT_DTYPE_NONE;
        spec.loose = turn % 4 == 2 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_with(spec, turn % 3 == 0 ? DATA_NORMAL : DATA_INTEGERS);
        spec = checkpoint_layer(weights, shapes[turn], 0);
        add_with(spec, DATA_RANGES);
        add_with(spec, DATA_RANGES_PROBED);
    }
    add_with(checkpoint_layer(weights, (gemm_shape){1700, 3080, 288}, 0), DATA_INTEGERS);
    static const data_kind kinds[] = {DATA_CODES_B, DATA_SPECIAL, DATA_PROBED, DATA_EXPONENTS};
    for (size_t turn = 0; turn < COUNT_OF(kinds) - (weights == GEMMRT_INT4); turn++) {
        add_with(checkpoint_layer(weights, (gemm_shape){100, 256, 384}, 0), kinds[turn]);
    }
    gemm_spec spec = checkpoint_layer(weights, (gemm_shape){100, 200, 1024}, 0);
    spec.a.padding = spec.b.padding = PAD_NONE;
    add_gemm_check("replay/", &spec, check_replay);
    add_gemm_check("back-to-back/", &spec, check_back_to_back);
    add_gemm_at("chain/", &spec, check_chain, SIZE_LARGE);
    spec = checkpoint_layer(weights, (gemm_shape){600, 4096, 1024}, 0);
    spec.data = DATA_NORMAL;
    add_gemm_at("repeat/busy/", &spec, check_repeatable, SIZE_LARGE);
}

/* Just past a wave of tiles, compute units may share some. A budget brings that to small layers. */
static void add_uneven_waves(gemmrt_dtype weights)
{
    static const gemm_shape shapes[] = {{260, 9000, 4224}, {530, 5000, 256}, {200, 17000, 1120}};
    for (size_t turn = 0; turn < 2 * COUNT_OF(shapes); turn++) {
        gemm_spec spec = checkpoint_layer(weights, shapes[turn / 2], 2 * turn);
        spec.bias_dtype = turn % 4 == 0 ? spec.output : GEMMRT_DTYPE_NONE;
        add_with(spec, turn % 2 == 0 ? DATA_INTEGERS : DATA_RANGES);
    }
    static const data_kind kinds[] = {DATA_INTEGERS, DATA_SPECIAL, DATA_EXPONENTS};
    for (size_t turn = 0; weights == GEMMRT_F4_E2M1 && turn < COUNT_OF(kinds); turn++) {
        gemm_spec spec = checkpoint_layer(weights, (gemm_shape){530, 256, 608}, 0);
        spec.compute_units = 5;
        add_with(spec, kinds[turn]);
    }
}

void add_linear_widened_cases(void)
{
    for_each_widened(GEMMRT_F8_E4M3FN, add_widened);
    for_each_widened(GEMMRT_F8_E4M3FNUZ, add_widened);
}

void add_linear_mxfp4_cases(void)
{
    for_each_widened(GEMMRT_F4_E2M1, add_widened);
    add_decoding_steps(GEMMRT_F4_E2M1);
    add_single_tokens(GEMMRT_F4_E2M1);
}

void add_linear_int4_cases(void)
{
    for_each_widened(GEMMRT_INT4, add_widened);
    add_decoding_steps(GEMMRT_INT4);
    add_single_tokens(GEMMRT_INT4);
}

void add_linear_mxfp4_prefill_cases(void)
{
    add_prefills(GEMMRT_F4_E2M1);
    add_uneven_waves(GEMMRT_F4_E2M1);
}

void add_linear_int4_prefill_cases(void)
{
    add_prefills(GEMMRT_INT4);
    add_uneven_waves(GEMMRT_INT4);
}
