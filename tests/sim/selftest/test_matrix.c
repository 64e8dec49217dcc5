/* e4m3fnuz against its definition, and the MFMAs' lane maps. */
#include "harness.h"

#include <math.h>

enum { LANES = 64, MOST_SIDE = 32, FP8_NAN = 0x80, A = 0, B = 1, D = 2 };

typedef enum { FP8, F16, BF16, F32 } format;

/* The lane maps that AMD's matrix instruction calculator gives for CDNA3. In each, every bit of an
 * element's row and column is one bit of its place: of the lane (L), the register (R), or the byte
 * within the register (Y). The lists start with the lowest bit. The other index of each matrix, A's
 * row and the column of B and D, is the lane's low bits. */
enum { Y0 = 1, Y1 = 2, L4 = 4 << 4, L5 = 4 << 5, R0 = 4 * LANES, R1 = 2 * R0, R2 = 4 * R0 };
enum { R3 = 8 * R0, INDEX_BITS = 5 };

typedef struct {
    const char *kernel;
    int side, depth;
    format type;
    int k_bits[INDEX_BITS]; /* of A and B; empty where the calculator was not asked */
    int d_row_bits[INDEX_BITS];
} mfma;

static const mfma instructions[] = {
    {"v_mfma_f32_16x16x32_fp8_fp8", 16, 32, FP8, {Y0, Y1, R0, L4, L5}, {R0, R1, L4, L5}},
    {"v_mfma_f32_32x32x16_fp8_fp8", 32, 16, FP8, {Y0, Y1, R0, L5}, {R0, R1, L5, R2, R3}},
    {"v_mfma_f32_16x16x16f16", 16, 16, F16, {Y1, R0, L4, L5}, {R0, R1, L4, L5}},
    {"v_mfma_f32_32x32x8f16", 32, 8, F16, {Y1, R0, L5}, {R0, R1, L5, R2, R3}},
    /* bf16 has f16's layout. */
    {"v_mfma_f32_16x16x16bf16_1k", 16, 16, BF16, {Y1, R0, L4, L5}, {R0, R1, L4, L5}},
    {"v_mfma_f32_32x32x8bf16_1k", 32, 8, BF16, {Y1, R0, L5}, {R0, R1, L5, R2, R3}},
    {"v_mfma_f32_16x16x4f32", 16, 4, F32, {0}, {0}},
    {"v_mfma_f32_32x32x2f32", 32, 2, F32, {0}, {0}},
};

/* For each matrix, row and column, the element's byte offset in that matrix's registers. */
typedef int layout[3][MOST_SIDE][MOST_SIDE];

static int place(int lane, int vgpr, int bit)
{
    return 4 * (LANES * vgpr + lane) + bit / 8;
}

/* Four exponent bits with a bias of 8, three fraction bits, no infinity, and NaN for -0. */
static float fp8_value(int code)
{
    int exponent = code >> 3 & 15;
    float fraction = (float)(code & 7) / 8;
    float magnitude = exponent ? ldexpf(1 + fraction, exponent - 8) : ldexpf(fraction, -7);
    return code == FP8_NAN ? NAN : code & 0x80 ? -magnitude : magnitude;
}

/* By search. The code after the largest would be 256, and stands for overflow. */
static int nearest_fp8(float x, bool saturate)
{
    int best = 0;
    double least = INFINITY;
    for (int code = 0; code <= 0x80; code++) {
        double distance = fabs(fmin(fabsf(x), 256) - (code == 0x80 ? 256 : fp8_value(code)));
        if (distance < least || (distance == least && code % 2 == 0)) {
            best = code;
            least = distance;
        }
    }
    if (!isfinite(x) || (best == 0x80 && !saturate)) {
        return FP8_NAN;
    }
    return (best == 0x80 ? 0x7F : best) | (x < 0 && best ? 0x80 : 0);
}

static void assert_same_float(float got, float expected)
{
    if (got != expected && !(isnan(got) && isnan(expected))) {
        fail_msg("got %a, not %a", got, expected);
    }
}

static void fp8_widens_by_definition(void **state)
{
    (void)state;
    uint32_t in[256];
    float out[256][3];
    for (uint32_t code = 0; code < 256; code++) {
        in[code] = code << 24 | (255 - code) << 16 | 0x1234;
    }
    run_kernel((test_launch){"widen_fp8", 1, .threads = 256}, in, sizeof in, out, sizeof out);
    for (int code = 0; code < 256; code++) {
        assert_same_float(out[code][0], fp8_value(code));
        assert_same_float(out[code][1], fp8_value(code));
        assert_same_float(out[code][2], fp8_value(255 - code));
    }
    assert_same_float(out[0x7F][0], 240);
    assert_same_float(out[0x01][0], 0x1p-10F);
}

static void fp8_narrows_to_nearest_even(void **state)
{
    (void)state;
    float in[768] = {INFINITY, NAN, 1e30F, 1e-40F};
    uint8_t out[COUNT_OF(in)][4];
    for (int code = 0, count = 4; code < 0x80; code++) {
        float tie = (fp8_value(code) + (code == 0x7F ? 256 : fp8_value(code + 1))) / 2;
        in[count++] = fp8_value(code);
        in[count++] = nextafterf(tie, 0);
        in[count++] = tie;
        in[count++] = nextafterf(tie, INFINITY);
    }
    for (int saturate = 0; saturate < 2; saturate++) {
        run_kernel((test_launch){"narrow_fp8", 3, 256, .choice = saturate}, in, sizeof in, out,
                   sizeof out);
        for (size_t i = 0; i < COUNT_OF(in); i++) {
            assert_int_equal(out[i][0], nearest_fp8(in[i], saturate));
            assert_int_equal(out[i][1], nearest_fp8(-in[i], saturate));
            assert_int_equal(out[i][2], 0x40);
            assert_int_equal(out[i][3], out[i][0]);
        }
    }
}

static void mfma_reads_every_fp8_code(void **state)
{
    (void)state;
    for (int code = 0; code < 256; code++) {
        uint32_t in[8][LANES] = {{(uint32_t)code}, {0}, {0x40}};
        float out[4][LANES];
        run_kernel((test_launch){instructions[0].kernel, 1, .threads = LANES}, in, sizeof in, out,
                   sizeof out);
        assert_same_float(out[0][0], fp8_value(code));
    }
}

/* Stores an integer of at most 15, which every format holds. */
static void encode(format type, float value, uint8_t *bytes)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t half =
        value == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits & 0x7FFFFFFF) - (112 << 23)) >> 13;
    const uint32_t codes[] = {(uint32_t)nearest_fp8(value, false), half, bits >> 16, bits};
    memcpy(bytes, &codes[type], type == FP8 ? 1 : type == F32 ? 4 : 2);
}

static float random_element(format type, uint8_t *bytes)
{
    float value = (float)((int)(next_random() % 31) - 15);
    encode(type, value, bytes);
    return value;
}

/* Places random integers by the layout, and expects their exact product where it says. */
static void check_layout(const mfma *op, layout places)
{
    uint8_t in[20][4 * LANES] = {0};
    uint8_t *registers = (uint8_t *)in;
    float out[16 * LANES];
    float a[MOST_SIDE][MOST_SIDE];
    float b[MOST_SIDE][MOST_SIDE];
    float c[MOST_SIDE][MOST_SIDE];
    for (int t = 0; t < op->side; t++) {
        for (int k = 0; k < op->depth; k++) {
            a[t][k] = random_element(op->type, registers + places[A][t][k]);
            b[k][t] = random_element(op->type, registers + 2 * sizeof *in + places[B][k][t]);
        }
        for (int j = 0; j < op->side; j++) {
            c[t][j] = random_element(F32, registers + 4 * sizeof *in + places[D][t][j]);
        }
    }
    run_kernel((test_launch){op->kernel, 1, .threads = LANES}, in, sizeof in, out, sizeof out);
    for (int i = 0; i < op->side; i++) {
        for (int j = 0; j < op->side; j++) {
            for (int k = 0; k < op->depth; k++) {
                c[i][j] += a[i][k] * b[k][j];
            }
            assert_same_float(out[places[D][i][j] / 4], c[i][j]);
        }
    }
}

static void lane_maps_follow_the_formulas(void **state)
{
    (void)state;
    for (const mfma *op = instructions; op < instructions + COUNT_OF(instructions); op++) {
        layout places = {0};
        int per_lane = op->depth * op->side / LANES;
        for (int t = 0; t < op->side; t++) {
            for (int k = 0; k < op->depth; k++) {
                int bit = k % per_lane * (64 / per_lane);
                places[A][t][k] = place(t + op->side * (k / per_lane), bit / 32, bit % 32);
                places[B][k][t] = places[A][t][k];
            }
            for (int j = 0; j < op->side; j++) {
                places[D][t][j] = op->side == 16
                                      ? place(j + 16 * (t / 4), t % 4, 0)
                                      : place(j + 32 * (t / 4 % 2), 4 * (t / 8) + t % 4, 0);
            }
        }
        check_layout(op, places);
    }
}

static int scatter_bits(int index, const int places[INDEX_BITS])
{
    int offset = 0;
    for (int bit = 0; bit < INDEX_BITS; bit++) {
        offset += (index >> bit & 1) * places[bit];
    }
    return offset;
}

static void lane_maps_match_amds_table(void **state)
{
    (void)state;
    for (const mfma *op = instructions; op->k_bits[0] != 0; op++) {
        layout places = {0};
        for (int t = 0; t < op->side; t++) {
            for (int k = 0; k < op->depth; k++) {
                places[A][t][k] = places[B][k][t] = place(t, 0, 0) + scatter_bits(k, op->k_bits);
            }
            for (int row = 0; row < op->side; row++) {
                places[D][row][t] = place(t, 0, 0) + scatter_bits(row, op->d_row_bits);
            }
        }
        check_layout(op, places);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(fp8_widens_by_definition),   SIM_TEST(fp8_narrows_to_nearest_even),
        SIM_TEST(mfma_reads_every_fp8_code),  SIM_TEST(lane_maps_follow_the_formulas),
        SIM_TEST(lane_maps_match_amds_table),
    };
    return RUN_SIM_TESTS(tests);
}
