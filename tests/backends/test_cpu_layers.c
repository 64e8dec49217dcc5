/* The cpu plugin's linear and moe, against its own simpler operations and against plain loops. */
#include "common/activation_math.h"
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "tests/core/fixture.h"

#include <math.h>
#include <stdlib.h>

#define FP8 GEMMRT_F8_E4M3FN

static const gemmrt_plan_options invariant = {.size = sizeof invariant,
                                              .flags = GEMMRT_PLAN_BATCH_INVARIANT};

static void *buffers[32];
static size_t buffer_count;

static int open_cpu(void **state)
{
    (void)state;
    unsetenv("GEMMRT_TUNING");
    assert_ok(create_runtime(CPU_FILE));
    assert_ok(gemmrt_get_device(runtime, "cpu", &device));
    return 0;
}

static int close_cpu(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    return 0;
}

static void free_buffers(void)
{
    while (buffer_count > 0) {
        free(buffers[--buffer_count]);
    }
}

/* Exactly sized, and full of NaN. */
static void *new_buffer(int64_t bytes)
{
    void *buffer = buffers[buffer_count++] = malloc((size_t)bytes);
    if (!buffer) {
        abort();
    }
    return memset(buffer, 0xFF, (size_t)bytes);
}

/* Of about unit size, and positive if `are_scales`. NULL for an absent operand. */
static void *random_values(gemmrt_dtype dtype, int64_t bytes, bool are_scales)
{
    uint8_t *values = bytes > 0 ? new_buffer(bytes) : NULL;
    for (int64_t i = 0; values && i < bytes / max(dtype_bytes(dtype), 1); i++) {
        float value = (float)random_normal(next_random());
        if (is_4bit(dtype)) {
            values[i] = (uint8_t)next_random();
        } else {
            store_element(dtype, values, i, are_scales ? (0.5F + fabsf(value)) / 16 : value);
        }
    }
    return values;
}

static void *random_matrix(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, int64_t batch)
{
    return random_values(matrix->dtype, gemmrt_matrix_bytes(matrix, rows, cols, batch), false);
}

static void *random_scales(const gemmrt_scale *scale, int64_t rows, int64_t cols, int64_t batch)
{
    return random_values(scale->dtype, gemmrt_scale_bytes(scale, rows, cols, batch), true);
}

struct weight_format {
    gemmrt_dtype values, scales;
    int64_t block_mn, block_k;
};

static const struct weight_format weight_formats[] = {
    {GEMMRT_BF16, GEMMRT_DTYPE_NONE, 1, 1},    {FP8, GEMMRT_F32, 128, 128},
    {GEMMRT_F8_E4M3FNUZ, GEMMRT_E8M0, 32, 32}, {GEMMRT_F4_E2M1, GEMMRT_E8M0, 1, 32},
    {GEMMRT_INT4, GEMMRT_BF16, 1, 64},
};

static gemmrt_scale scales_of(const struct weight_format *format, int64_t rows, int64_t cols)
{
    gemmrt_scale scale = gemmrt_scale_blocks(format->block_mn, format->block_k, cols);
    scale.dtype = format->scales;
    scale.stride_batch = ceil_div(rows, format->block_mn) * scale.stride_mn;
    return scale;
}

struct weights {
    gemmrt_matrix layout;
    const void *values;
    gemmrt_scale scale;
    const void *scales;
    gemmrt_matrix bias_layout;
    const void *bias;
};

static double plain_dot(const struct weights *weights, int64_t entry, int64_t row, const double *x,
                        int64_t k)
{
    double sum = weights->bias ? load_element(weights->bias_layout.dtype, weights->bias,
                                              matrix_index(&weights->bias_layout, entry, 0, row))
                               : 0.0;
    for (int64_t i = 0; i < k; i++) {
        double scale = weights->scales ? load_element(weights->scale.dtype, weights->scales,
                                                      scale_index(&weights->scale, entry, row, i))
                                       : 1.0;
        sum += x[i] * scale *
               load_element(weights->layout.dtype, weights->values,
                            matrix_index(&weights->layout, entry, row, i));
    }
    return sum;
}

static void widen(gemmrt_dtype dtype, const void *array, int64_t first, int64_t count, double *out)
{
    for (int64_t i = 0; i < count; i++) {
        out[i] = load_element(dtype, array, first + i);
    }
}

/* By the length of the error, as a share of the length of the right row. */
static void assert_row_is_near(const float *got, const double *wanted, int64_t count, double share)
{
    double error = 0.0;
    double length = 0.0;
    for (int64_t i = 0; i < count; i++) {
        error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
        length += wanted[i] * wanted[i];
    }
    if (!(sqrt(error) <= share * sqrt(length))) {
        fail_with("a row of length %g is off by %g", sqrt(length), sqrt(error));
    }
}

TEST(widened_weights_of_every_format_match_plain_loops)
{
    enum { M = 7, N = 131, K = 288 };
    for (size_t i = 0; i < COUNT_OF(weight_formats); i++, free_buffers()) {
        gemmrt_linear_desc desc =
            gemmrt_make_linear_desc(M, N, K, GEMMRT_BF16, weight_formats[i].values);
        desc.flags = GEMMRT_WIDEN_WEIGHTS;
        desc.y.dtype = GEMMRT_F32;
        desc.weight.stride_row += 6;
        desc.weight_scale = scales_of(&weight_formats[i], N, K);
        desc.bias = gemmrt_row_major(GEMMRT_F16, N);
        float y[M][N];
        gemmrt_linear_args args = gemmrt_make_linear_args(random_matrix(&desc.x, M, K, 1),
                                                          random_matrix(&desc.weight, N, K, 1), y);
        args.weight_scale = random_scales(&desc.weight_scale, N, K, 1);
        args.bias = random_matrix(&desc.bias, 1, N, 1);
        assert_ok(gemmrt_linear(device, &desc, NULL, &args));

        struct weights weights = {desc.weight,       args.weight, desc.weight_scale,
                                  args.weight_scale, desc.bias,   args.bias};
        for (int64_t row = 0; row < M; row++) {
            double x[K];
            double wanted[N];
            widen(GEMMRT_BF16, args.x, row * K, K, x);
            for (int64_t col = 0; col < N; col++) {
                wanted[col] = plain_dot(&weights, 0, col, x, K);
            }
            assert_row_is_near(y[row], wanted, N, 1e-6);
        }
    }
}

TEST(linear_has_the_bits_of_quantize_then_gemm)
{
    enum { M = 9, N = 200, K = 300 };
    const struct {
        uint32_t flags;
        float max;
        int64_t weight_block_k, x_block_k;
        gemmrt_scale x_scale;
    } cases[] = {
        {0, 0.0F, 128, 0, gemmrt_scale_blocks(1, 128, K)},
        {0, 224.0F, 0, 0, gemmrt_scale_per_row()},
        {GEMMRT_QUANTIZE_POW2_SCALE, 0.0F, 128, 32, gemmrt_scale_blocks(1, 32, K)},
        {GEMMRT_QUANTIZE_GIVEN_SCALE, 0.0F, 128, 0, gemmrt_scale_per_tensor()},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++, free_buffers()) {
        uint16_t fused[M][N];
        uint16_t apart[M][N];
        uint8_t quantized[M][K];
        float x_scales[M * K] = {0.004F};
        gemmrt_linear_desc desc = gemmrt_make_linear_desc(M, N, K, GEMMRT_F16, FP8);
        desc.flags = cases[i].flags;
        desc.max = cases[i].max;
        desc.x_block_k = cases[i].x_block_k;
        desc.weight_scale = gemmrt_scale_blocks(128, cases[i].weight_block_k, K);
        gemmrt_linear_args args = gemmrt_make_linear_args(
            random_matrix(&desc.x, M, K, 1), random_matrix(&desc.weight, N, K, 1), fused);
        args.weight_scale = random_scales(&desc.weight_scale, N, K, 1);
        args.x_scale = desc.flags & GEMMRT_QUANTIZE_GIVEN_SCALE ? x_scales : NULL;
        assert_ok(gemmrt_linear(device, &desc, &invariant, &args));

        gemmrt_quantize_desc quantize = gemmrt_make_quantize_desc(M, K, GEMMRT_F16, FP8);
        quantize.flags = desc.flags;
        quantize.max = desc.max;
        quantize.scale = cases[i].x_scale;
        gemmrt_quantize_args quantize_args = gemmrt_make_quantize_args(args.x, quantized, x_scales);
        assert_ok(gemmrt_quantize(device, &quantize, &invariant, &quantize_args));
        gemmrt_gemm_desc gemm = gemmrt_make_gemm_desc(M, N, K, FP8, GEMMRT_F16);
        gemm.a_scale = quantize.scale;
        gemm.b_scale = desc.weight_scale;
        gemmrt_gemm_args gemm_args = gemmrt_make_gemm_args(quantized, args.weight, apart);
        gemm_args.a_scale = x_scales;
        gemm_args.b_scale = args.weight_scale;
        assert_ok(gemmrt_gemm(device, &gemm, &invariant, &gemm_args));
        assert_memory_equal(fused, apart, sizeof fused);
    }
}

/* It quantises to 256 under a scale of 2^120, and their product is past fp32. */
TEST(the_largest_bf16_gives_finite_products)
{
    enum { N = 3, K = 32 };
    const uint16_t x[K] = {0x7F7F};
    const uint8_t weight[N][K] = {{float_to_e4m3fn(0.25F)}, {0}, {E4M3FN_NAN}};
    float y[N];
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(1, N, K, GEMMRT_BF16, FP8);
    desc.flags = GEMMRT_QUANTIZE_POW2_SCALE;
    desc.y.dtype = GEMMRT_F32;
    gemmrt_linear_args args = gemmrt_make_linear_args(x, weight, y);
    assert_ok(gemmrt_linear(device, &desc, NULL, &args));
    assert_true(y[0] == 0x1p126F && y[1] == 0.0F && isnan(y[2]));

    const uint8_t largest[K] = {float_to_e4m3fn(256.0F)};
    gemmrt_gemm_desc swapped = gemmrt_make_gemm_desc(N, 1, K, FP8, GEMMRT_F32);
    swapped.b_scale = gemmrt_scale_per_tensor();
    gemmrt_gemm_args pointers = gemmrt_make_gemm_args(weight, largest, memset(y, 0, sizeof y));
    pointers.b_scale = &(float){0x1p120F};
    assert_ok(gemmrt_gemm(device, &swapped, NULL, &pointers));
    assert_true(y[0] == 0x1p126F && y[1] == 0.0F && isnan(y[2]));
}

TEST(scales_round_up_to_powers_of_two_or_are_given)
{
    const float in[][2] = {{448.0F, 1.0F}, {449.0F, 1.0F}, {0.0F, 0.0F}, {0x1p-140F, 0.0F}};
    uint8_t out[4][2];
    uint8_t exponents[4];
    gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(4, 2, GEMMRT_F32, FP8);
    desc.flags = GEMMRT_QUANTIZE_POW2_SCALE;
    desc.scale.dtype = GEMMRT_E8M0;
    gemmrt_quantize_args args = gemmrt_make_quantize_args(in, out, exponents);
    assert_ok(gemmrt_quantize(device, &desc, NULL, &args));
    assert_memory_equal(exponents, ((uint8_t[]){127, 128, 127, 1}), sizeof exponents);
    assert_true(e4m3fn_to_float(out[0][1]) == 1.0F && e4m3fn_to_float(out[1][1]) == 0.5F);

    desc.flags = GEMMRT_QUANTIZE_GIVEN_SCALE;
    desc.scale.stride_mn = 0;
    exponents[0] = 125;
    assert_ok(gemmrt_quantize(device, &desc, NULL, &args));
    assert_int_equal(exponents[0], 125);
    assert_true(e4m3fn_to_float(out[1][0]) == 448.0F && e4m3fn_to_float(out[1][1]) == 4.0F);
}

enum { HIDDEN = 160, INNER = 96, EXPERTS = 3, TOP_K = 3 };

static gemmrt_moe_desc moe_desc(int64_t tokens, const struct weight_format *format)
{
    gemmrt_moe_desc desc =
        gemmrt_make_moe_desc(tokens, HIDDEN, INNER, EXPERTS, TOP_K, GEMMRT_BF16, format->values);
    desc.w13_scale = scales_of(format, 2 * INNER, HIDDEN);
    desc.w2_scale = scales_of(format, HIDDEN, INNER);
    desc.y.dtype = GEMMRT_F32;
    return desc;
}

/* The ids are the caller's to set. */
static gemmrt_moe_args random_moe_args(const gemmrt_moe_desc *desc, const void *ids)
{
    int64_t hidden = desc->hidden;
    int64_t inner = desc->intermediate;
    gemmrt_moe_args args =
        gemmrt_make_moe_args(random_matrix(&desc->x, desc->tokens, hidden, 1),
                             random_matrix(&desc->w13, 2 * inner, hidden, EXPERTS),
                             random_matrix(&desc->w2, hidden, inner, EXPERTS), ids,
                             random_matrix(&desc->topk_weights, desc->tokens, desc->top_k, 1),
                             new_buffer(gemmrt_matrix_bytes(&desc->y, desc->tokens, hidden, 1)));
    args.w13_scale = random_scales(&desc->w13_scale, 2 * inner, hidden, EXPERTS);
    args.w2_scale = random_scales(&desc->w2_scale, hidden, inner, EXPERTS);
    args.w13_bias = random_matrix(&desc->w13_bias, 1, 2 * inner, EXPERTS);
    args.w2_bias = random_matrix(&desc->w2_bias, 1, hidden, EXPERTS);
    return args;
}

/* Without the roundings between the steps. */
static void add_expert(const gemmrt_moe_desc *desc, const gemmrt_moe_args *args, int64_t token,
                       int64_t expert, double weight, double *y)
{
    struct weights w13 = {desc->w13,       args->w13,      desc->w13_scale,
                          args->w13_scale, desc->w13_bias, args->w13_bias};
    struct weights w2 = {desc->w2,       args->w2,      desc->w2_scale,
                         args->w2_scale, desc->w2_bias, args->w2_bias};
    bool is_interleaved = desc->flags & GEMMRT_MOE_INTERLEAVED;
    double x[HIDDEN];
    double inner[INNER];
    widen(desc->x.dtype, args->x, token * HIDDEN, HIDDEN, x);
    for (int64_t i = 0; i < INNER; i++) {
        double gate = plain_dot(&w13, expert, is_interleaved ? 2 * i : i, x, HIDDEN);
        double up = plain_dot(&w13, expert, is_interleaved ? 2 * i + 1 : INNER + i, x, HIDDEN);
        inner[i] = activate(desc->activation, (float)gate, (float)up, desc->alpha, desc->beta,
                            desc->limit);
    }
    for (int64_t i = 0; i < HIDDEN; i++) {
        y[i] += weight * plain_dot(&w2, expert, i, inner, INNER);
    }
}

TEST(moe_matches_plain_loops_in_every_format)
{
    enum { TOKENS = 4 };
    const int32_t map[] = {2, -1, 0, 1, EXPERTS};
    const int64_t ids[TOKENS][TOP_K] = {{0, 2, 3}, {3, 3, 1}, {-1, 4, INT64_C(1) << 32}, {5, 0, 2}};
    const int64_t experts[TOKENS][TOP_K] = {{2, 0, 1}, {1, 1, -1}, {-1, -1, -1}, {-1, 2, 0}};
    for (size_t i = 0; i < 2 * COUNT_OF(weight_formats); i++, free_buffers()) {
        gemmrt_moe_desc desc = moe_desc(TOKENS, &weight_formats[i / 2]);
        desc.mapped_experts = COUNT_OF(map);
        desc.topk_ids.dtype = GEMMRT_I64;
        desc.alpha = 1.0F;
        desc.limit = INFINITY;
        if (i % 2 == 1) {
            desc.flags = GEMMRT_MOE_INTERLEAVED | GEMMRT_WIDEN_WEIGHTS;
            desc.w13_bias = (gemmrt_matrix){GEMMRT_BF16, GEMMRT_STRIDED, 0, 1, 2 * INNER};
            desc.w2_bias = (gemmrt_matrix){GEMMRT_F32, GEMMRT_STRIDED, 0, 1, HIDDEN};
            desc.alpha = 1.702F;
            desc.beta = 1.0F;
            desc.limit = 2.0F;
        }
        gemmrt_moe_args args = random_moe_args(&desc, ids);
        args.expert_map = map;
        float *weights = (float *)args.topk_weights;
        weights[TOP_K + 2] = NAN; /* of a choice that adds nothing */
        assert_ok(gemmrt_moe(device, &desc, NULL, &args));
        for (int64_t token = 0; token < TOKENS; token++) {
            double wanted[HIDDEN] = {0};
            for (int64_t slot = 0; slot < TOP_K; slot++) {
                if (experts[token][slot] >= 0) {
                    add_expert(&desc, &args, token, experts[token][slot],
                               weights[token * TOP_K + slot], wanted);
                }
            }
            bool is_quantized = is_fp8(desc.w13.dtype) && i % 2 == 0;
            assert_row_is_near((float *)args.y + token * HIDDEN, wanted, HIDDEN,
                               is_quantized ? 0.1 : 0.005);
        }
    }
}

TEST(tokens_that_came_quantized_give_the_same_bits)
{
    enum { TOKENS = 2 };
    const int32_t ids[TOKENS][TOP_K] = {{0, 1, 2}, {2, 0, 7}};
    float first[TOKENS][HIDDEN];
    uint8_t quantized[TOKENS][HIDDEN];
    float scales[TOKENS][2];
    gemmrt_moe_desc desc = moe_desc(TOKENS, &weight_formats[1]);
    gemmrt_moe_args args = random_moe_args(&desc, ids);
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    memcpy(first, args.y, sizeof first);

    gemmrt_quantize_desc quantize = gemmrt_make_quantize_desc(TOKENS, HIDDEN, GEMMRT_BF16, FP8);
    gemmrt_quantize_args quantize_args = gemmrt_make_quantize_args(args.x, quantized, scales);
    assert_ok(gemmrt_quantize(device, &quantize, NULL, &quantize_args));
    desc.x = quantize.out;
    desc.x_scale = quantize.scale;
    args.x = quantized;
    args.x_scale = scales;
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    assert_memory_equal(first, args.y, sizeof first);
    free_buffers();
}

/* So many that they take more than one batch. One token of NaN disturbs no other. */
TEST(the_most_tokens_give_each_the_bits_that_it_has_alone)
{
    enum { TOKENS = GEMMRT_MOE_MAX_TOKENS, CHOICES = GEMMRT_MOE_MAX_TOP_K, WIDTH = 4 };
    gemmrt_moe_desc desc =
        gemmrt_make_moe_desc(TOKENS, WIDTH, WIDTH, EXPERTS, CHOICES, GEMMRT_F16, GEMMRT_F16);
    int32_t *ids = new_buffer(gemmrt_matrix_bytes(&desc.topk_ids, TOKENS, CHOICES, 1));
    for (int64_t token = 0; token < TOKENS; token++) {
        ids[token * CHOICES + token % CHOICES] = (int32_t)random_below(EXPERTS);
    }
    desc.topk_weights.stride_row = 0;
    gemmrt_moe_args args = random_moe_args(&desc, ids);
    ((uint16_t *)args.x)[WIDTH] = float_to_f16(NAN);
    assert_ok(gemmrt_moe(device, &desc, &invariant, &args));
    const uint16_t *all = args.y;
    assert_true(isnan(f16_to_float(all[WIDTH])));
    desc.tokens = 1;
    for (int64_t token = 0; token < TOKENS; token += 257) {
        uint16_t alone[WIDTH];
        gemmrt_moe_args one = args;
        one.x = (const uint16_t *)args.x + token * WIDTH;
        one.topk_ids = ids + token * CHOICES;
        one.y = alone;
        assert_ok(gemmrt_moe(device, &desc, &invariant, &one));
        assert_false(isnan(f16_to_float(alone[0])));
        assert_memory_equal(alone, all + token * WIDTH, sizeof alone);
    }
    free_buffers();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(widened_weights_of_every_format_match_plain_loops),
        cmocka_unit_test(linear_has_the_bits_of_quantize_then_gemm),
        cmocka_unit_test(the_largest_bf16_gives_finite_products),
        cmocka_unit_test(scales_round_up_to_powers_of_two_or_are_given),
        cmocka_unit_test(moe_matches_plain_loops_in_every_format),
        cmocka_unit_test(tokens_that_came_quantized_give_the_same_bits),
        cmocka_unit_test(the_most_tokens_give_each_the_bits_that_it_has_alone),
    };
    return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
