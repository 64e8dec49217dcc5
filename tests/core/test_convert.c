/* Weight preparation. */
#include "common/float_formats.h"
#include "fixture.h"

#include <float.h>
#include <math.h>

#define UNTOUCHED 0x55
#define BUFFER_BYTES 65536

/* All 256 bytes in one row, in blocks of `block`. */
static gemmrt_convert_desc all_bytes(gemmrt_dtype from, gemmrt_dtype to, int64_t block,
                                     uint8_t bytes[256])
{
    for (int i = 0; i < 256; i++) {
        bytes[i] = (uint8_t)i;
    }
    gemmrt_scale scale = gemmrt_scale_blocks(1, block, 256);
    return (gemmrt_convert_desc){
        sizeof(gemmrt_convert_desc), 0,     1,    256, 0, gemmrt_row_major(from, 256),
        gemmrt_row_major(to, 256),   scale, scale};
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

TEST(every_byte_goes_to_fnuz_exactly)
{
    uint8_t in[256];
    uint8_t out[256];
    gemmrt_convert_desc desc = all_bytes(GEMMRT_F8_E4M3FN, GEMMRT_F8_E4M3FNUZ, 0, in);
    const gemmrt_dtype scale_dtypes[] = {GEMMRT_F32, GEMMRT_F16, GEMMRT_BF16};
    for (int i = 0; i < 3; i++) {
        union {
            float wide;
            uint16_t narrow;
        } scale = {0};
        float out_scale = 0.0F;
        int64_t inexact = -1;
        desc.in_scale.dtype = scale_dtypes[i];
        store_element(scale_dtypes[i], &scale, 0, 0.375F);
        assert_ok(gemmrt_convert(&desc, in, &scale, out, &out_scale, &inexact));
        assert_int_equal(inexact, 0);
        for (int j = 0; j < 256; j++) {
            assert_true(
                is_same(e4m3fnuz_to_float(out[j]) * out_scale, e4m3fn_to_float(in[j]) * 0.375F));
        }
    }
}

TEST(every_byte_goes_to_fn_exactly_in_a_block_of_its_own)
{
    uint8_t in[256];
    uint8_t out[256];
    float scale = 3.0F;
    float out_scales[256];
    int64_t inexact = -1;
    gemmrt_convert_desc desc = all_bytes(GEMMRT_F8_E4M3FNUZ, GEMMRT_F8_E4M3FN, 1, in);
    desc.in_scale.stride_k = 0;
    assert_ok(gemmrt_convert(&desc, in, &scale, out, out_scales, &inexact));
    assert_int_equal(inexact, 0);
    for (int i = 0; i < 256; i++) {
        assert_true(
            is_same(e4m3fn_to_float(out[i]) * out_scales[i], e4m3fnuz_to_float(in[i]) * scale));
    }
}

TEST(a_block_with_240_rounds_its_smallest_values_and_counts_them)
{
    uint8_t in[256];
    uint8_t out[256];
    float scale = 3.0F;
    float out_scale = 0.0F;
    int64_t inexact = -1;
    gemmrt_convert_desc desc = all_bytes(GEMMRT_F8_E4M3FNUZ, GEMMRT_F8_E4M3FN, 0, in);
    assert_ok(gemmrt_convert(&desc, in, &scale, out, &out_scale, &inexact));
    assert_true(out_scale == scale);
    assert_int_equal(inexact, 16);
    for (int i = 0; i < 256; i++) {
        assert_int_equal(out[i], float_to_e4m3fn(e4m3fnuz_to_float(in[i])));
    }
}

static int64_t place(const gemmrt_matrix *layout, int64_t entry, int64_t r, int64_t c)
{
    return entry * layout->stride_batch +
           (layout->packing == GEMMRT_STRIDED
                ? r * layout->stride_row + c * layout->stride_col
                : r / 16 * 16 * layout->stride_row + c / 16 * 256 + r % 16 * 16 + c % 16);
}

static gemmrt_matrix random_layout(int64_t rows, int64_t cols)
{
    gemmrt_dtype dtype = random_below(2) ? GEMMRT_F8_E4M3FN : GEMMRT_F8_E4M3FNUZ;
    const gemmrt_matrix layouts[] = {gemmrt_row_major(dtype, cols + random_below(20)),
                                     gemmrt_col_major(dtype, rows + random_below(20)),
                                     gemmrt_shuffled(dtype, cols + random_below(20))};
    gemmrt_matrix layout = layouts[random_below(3)];
    layout.stride_batch = gemmrt_matrix_bytes(&layout, rows, cols, 0) + random_below(9);
    return layout;
}

static double scaled_value(const gemmrt_matrix *layout, const uint8_t *bytes,
                           const gemmrt_scale *scale, const float *scales, int64_t entry, int64_t r,
                           int64_t c)
{
    return (double)load_element(layout->dtype, bytes, place(layout, entry, r, c)) *
           scales[entry * scale->stride_batch + r / scale->block_mn * scale->stride_mn +
                  c / scale->block_k * scale->stride_k];
}

static gemmrt_convert_desc random_conversion(void)
{
    int64_t rows = 1 + random_below(40);
    int64_t cols = 1 + random_below(300);
    gemmrt_scale scale = gemmrt_scale_blocks(1 + random_below(20), 4 + random_below(40), cols);
    scale.stride_batch = 4096;
    gemmrt_scale transposed = scale;
    transposed.stride_mn = 1;
    transposed.stride_k = 40;
    gemmrt_matrix in = random_layout(rows, cols);
    gemmrt_matrix out = random_layout(rows, cols);
    return (gemmrt_convert_desc){sizeof(gemmrt_convert_desc),
                                 0,
                                 rows,
                                 cols,
                                 1 + random_below(2),
                                 in,
                                 out,
                                 scale,
                                 transposed};
}

TEST(values_survive_any_change_of_layout)
{
    static uint8_t in[BUFFER_BYTES];
    static uint8_t out[BUFFER_BYTES];
    static float in_scales[8192];
    static float out_scales[8192];
    for (int i = 0; i < BUFFER_BYTES; i++) {
        in[i] = (uint8_t)random_below(256);
        in_scales[i % 8192] = (float)(1 + random_below(1000));
    }
    for (int trial = 0; trial < 300; trial++) {
        gemmrt_convert_desc desc = random_conversion();
        int64_t inexact = -1;
        memset(out, UNTOUCHED, sizeof out);
        assert_ok(gemmrt_convert(&desc, in, in_scales, out, out_scales, &inexact));
        for (int64_t i = 0; i < desc.batch * desc.rows * desc.cols; i++) {
            int64_t entry = i / desc.cols / desc.rows;
            int64_t r = i / desc.cols % desc.rows;
            int64_t c = i % desc.cols;
            double was = scaled_value(&desc.in, in, &desc.in_scale, in_scales, entry, r, c);
            double is = scaled_value(&desc.out, out, &desc.out_scale, out_scales, entry, r, c);
            assert_true(is_same(was, is) || fabs(was - is) <= 1000 * 0x1p-10);
            inexact -= !is_same(was, is);
            out[place(&desc.out, entry, r, c)] = UNTOUCHED;
        }
        assert_int_equal(inexact, 0);
        /* Only the padding inside shuffled tiles may have been written, with zeros. */
        int64_t tiles_end = desc.out.packing == GEMMRT_SHUFFLED
                                ? gemmrt_matrix_bytes(&desc.out, desc.rows, desc.cols, desc.batch)
                                : 0;
        int strays = 0;
        for (int64_t i = 0; i < BUFFER_BYTES; i++) {
            strays += out[i] != UNTOUCHED && (out[i] != 0 || i >= tiles_end);
        }
        assert_int_equal(strays, 0);
    }
}

TEST(weights_are_described_for_the_device)
{
    probe->native_fp8 = GEMMRT_F8_E4M3FNUZ;
    probe->preferred_packing = GEMMRT_SHUFFLED;
    assert_ok(create_runtime(PROBE_FILE));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    gemmrt_convert_desc desc = {.size = sizeof desc};
    assert_ok(gemmrt_describe_weights(device, 570, 130, 3, GEMMRT_BF16, &desc));
    assert_int_equal(desc.out.dtype, GEMMRT_F8_E4M3FNUZ);
    assert_int_equal(gemmrt_matrix_bytes(&desc.in, 570, 130, 3), 3 * 570 * 130);
    assert_int_equal(gemmrt_matrix_bytes(&desc.out, 570, 130, 3), 3 * 576 * 144);
    assert_int_equal(gemmrt_scale_bytes(&desc.in_scale, 570, 130, 3), 3 * 5 * 2 * 2);
    assert_int_equal(gemmrt_scale_bytes(&desc.out_scale, 570, 130, 3), 3 * 5 * 2 * 4);
    assert_invalid(gemmrt_describe_weights(device, 16, 16, 0, GEMMRT_F8_E4M3FN, &desc),
                   "dtype of input scale");
}

TEST(a_refused_conversion_writes_nothing)
{
    uint8_t in[256];
    uint8_t out[256] = {0};
    float scales[2] = {1.0F, FLT_MAX};
    float out_scales[2] = {0};
    gemmrt_convert_desc desc = all_bytes(GEMMRT_F8_E4M3FN, GEMMRT_F8_E4M3FNUZ, 128, in);
    assert_invalid(gemmrt_convert(&desc, in, scales, out, out_scales, NULL), "too large to double");
    assert_invalid(gemmrt_convert(&desc, in, scales, in, out_scales, NULL),
                   "output overlaps input");
    assert_invalid(gemmrt_convert(&desc, in, NULL, out, out_scales, NULL),
                   "input scale is missing");
    desc.out_scale.block_k = 64;
    assert_invalid(gemmrt_convert(&desc, in, scales, out, out_scales, NULL), "different blocks");
    desc.out_scale.dtype = GEMMRT_DTYPE_NONE;
    assert_invalid(gemmrt_convert(&desc, in, scales, out, NULL, NULL), "describe both");
    desc.in_scale.dtype = GEMMRT_DTYPE_NONE;
    assert_invalid(gemmrt_convert(&desc, in, NULL, out, NULL, NULL), "change of encoding");
    assert_true(out[1] == 0 && out_scales[0] == 0.0F);

    desc.out.dtype = desc.in.dtype;
    assert_ok(gemmrt_convert(&desc, in, NULL, out, NULL, NULL));
    assert_memory_equal(out, in, sizeof in);
}

static gemmrt_convert_desc mx_weights(gemmrt_dtype dtype, int64_t rows, int64_t cols)
{
    gemmrt_convert_desc desc = {.size = sizeof desc, .rows = rows, .cols = cols};
    desc.in = gemmrt_row_major(dtype, cols);
    desc.in_scale = gemmrt_scale_blocks(1, 32, cols);
    desc.in_scale.dtype = GEMMRT_E8M0;
    return desc;
}

/* Two experts with padded rows and transposed scales. Each group has every code in both halves of
 * a byte, negative zero too, and each expert has every exponent, NaN too. */
TEST(every_4bit_code_keeps_its_value_under_every_exponent)
{
    enum { ROWS = 128, COLS = 64, PITCH = COLS / 2 + 3 };
    uint8_t in[2][ROWS][PITCH];
    uint8_t scales[2][2][ROWS];
    for (size_t i = 0; i < sizeof in; i++) {
        ((uint8_t *)in)[i] = (uint8_t)(i % 16 + (i + i / PITCH) % 16 * 16);
        ((uint8_t *)scales)[i % sizeof scales] = (uint8_t)(i + i % sizeof scales / 256);
    }
    for (gemmrt_dtype dtype = GEMMRT_F4_E2M1; dtype <= GEMMRT_INT4; dtype++) {
        uint8_t out[2][ROWS][COLS / 2];
        uint8_t out_scales[2][ROWS][2];
        int64_t inexact = -1;
        gemmrt_convert_desc desc = mx_weights(dtype, ROWS, COLS);
        desc.batch = 2;
        desc.in = (gemmrt_matrix){dtype, GEMMRT_STRIDED, 2 * PITCH, 1, 2 * sizeof in[0]};
        desc.in_scale = (gemmrt_scale){GEMMRT_E8M0, 0, 1, 32, 1, ROWS, sizeof scales[0]};
        assert_ok(gemmrt_describe_conversion(device, &desc));
        assert_int_equal(gemmrt_matrix_bytes(&desc.out, ROWS, COLS, 2), sizeof out);
        assert_int_equal(gemmrt_scale_bytes(&desc.out_scale, ROWS, COLS, 2), sizeof out_scales);
        assert_ok(gemmrt_convert(&desc, in, scales, out, out_scales, &inexact));
        assert_int_equal(inexact, 0);
        for (int i = 0; i < 2 * ROWS; i++) {
            assert_memory_equal(out[i / ROWS][i % ROWS], in[i / ROWS][i % ROWS], COLS / 2);
            assert_int_equal(out_scales[i / ROWS][i % ROWS][0], scales[i / ROWS][0][i % ROWS]);
            assert_int_equal(out_scales[i / ROWS][i % ROWS][1], scales[i / ROWS][1][i % ROWS]);
        }
    }
}

TEST(every_fp8_code_keeps_its_value_under_every_exponent)
{
    static uint8_t in[256][256];
    static uint8_t out[256][256];
    uint8_t scales[256][8];
    float out_scales[256][8];
    for (int i = 0; i < 256 * 256; i++) {
        in[i / 256][i % 256] = (uint8_t)i;
        scales[i / 256][i % 8] = (uint8_t)(i / 256);
    }
    gemmrt_convert_desc desc = mx_weights(GEMMRT_F8_E4M3FN, 256, 256);
    assert_ok(gemmrt_describe_conversion(device, &desc));
    for (; desc.out.dtype <= GEMMRT_F8_E4M3FNUZ; desc.out.dtype++) {
        if (desc.out.dtype == GEMMRT_F8_E4M3FNUZ) {
            assert_invalid(gemmrt_convert(&desc, in, scales, out, out_scales, NULL), "to double");
            memset(scales[254], 253, sizeof scales[254]);
        }
        assert_ok(gemmrt_convert(&desc, in, scales, out, out_scales, NULL));
        for (int i = 0; i < 256 * 256; i++) {
            assert_true(is_same(
                (double)load_element(desc.out.dtype, out, i) * out_scales[i / 256][i % 256 / 32],
                (double)e4m3fn_to_float((uint8_t)i) * e8m0_to_float(scales[i / 256][0])));
        }
    }
}

TEST(e8m0_stays_where_it_is_fast_and_exact)
{
    gemmrt_convert_desc desc = mx_weights(GEMMRT_F8_E4M3FN, 4, 64);
    probe->fast |= GEMMRT_FEATURE_SCALE_E8M0;
    assert_ok(gemmrt_describe_conversion(device, &desc));
    assert_int_equal(desc.out_scale.dtype, GEMMRT_E8M0);
    desc.in.dtype = GEMMRT_F8_E4M3FNUZ;
    assert_invalid(gemmrt_convert(&desc, NULL, NULL, NULL, NULL, NULL), "out_scale.dtype to f32");
    assert_ok(gemmrt_describe_conversion(device, &desc));
    assert_int_equal(desc.out_scale.dtype, GEMMRT_F32);

    desc.in.dtype = GEMMRT_F4_E2M1;
    assert_invalid(gemmrt_convert(&desc, NULL, NULL, NULL, NULL, NULL), "keep their dtype");
    desc.in_scale.block_k = 16;
    assert_invalid(gemmrt_describe_conversion(device, &desc), "needs e8m0 scales of [4, 2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(every_byte_goes_to_fnuz_exactly),
        ON_PROBE(every_byte_goes_to_fn_exactly_in_a_block_of_its_own),
        ON_PROBE(a_block_with_240_rounds_its_smallest_values_and_counts_them),
        ON_PROBE(values_survive_any_change_of_layout),
        ON_PROBE(weights_are_described_for_the_device),
        ON_PROBE(a_refused_conversion_writes_nothing),
        ON_PROBE(every_4bit_code_keeps_its_value_under_every_exponent),
        ON_PROBE(every_fp8_code_keeps_its_value_under_every_exponent),
        ON_PROBE(e8m0_stays_where_it_is_fast_and_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
