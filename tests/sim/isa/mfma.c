/* The matrix instructions, D = A * B + C on a tile of side S. They ignore EXEC.
 *
 * With E elements in a lane, A[t][k] and B[k][t] are element k % E of lane t + S * (k / E). Rows of
 * D come four at a time: group g is in lanes from S * (g % (64 / S)) and in registers from
 * 4 * (g / (64 / S)).
 *
 * An instruction's products are summed in f32 and C is added last. The hardware aligns and
 * truncates them instead, so the last bit can differ. */
#include "isa/small_floats.h"

#if defined(__FMA__)
#include <immintrin.h>
#endif

typedef enum { FORMAT_FP8, FORMAT_F16, FORMAT_BF16, FORMAT_F32 } input_format;

typedef float eight_floats __attribute__((vector_size(32), may_alias));

/* Every index here is a constant of the tile's shape, and under a sanitizer these loops would be
 * most of the simulator's time. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined", "thread")))

ALWAYS_INLINE UNCHECKED void widen(const lanes *packed, input_format format, int count, lanes *wide)
{
    int bits = format == FORMAT_FP8 ? 8 : format == FORMAT_F32 ? 32 : 16;
    for (int element = 0; element < count; element++) {
        const lanes *row = &packed[element * bits / 32];
        int shift = element * bits % 32;
        FOR_LANES(lane)
        {
            uint32_t code = row->u[lane] >> shift;
            wide[element].f[lane] = format == FORMAT_FP8   ? widen_fp8(code)
                                    : format == FORMAT_F16 ? widen_f16(code)
                                                           : float_of(code << (32 - bits));
        }
    }
}

ALWAYS_INLINE UNCHECKED void add_product(eight_floats *sum, float a, const float *b)
{
#if defined(__FMA__)
    *sum = _mm256_fmadd_ps(_mm256_set1_ps(a), *(const eight_floats *)b, *sum);
#else
    *sum += a * *(const eight_floats *)b;
#endif
}

/* Four rows by sixteen columns, which fills half of AVX2's registers with sums. */
ALWAYS_INLINE UNCHECKED void multiply_block(const lanes *a, const lanes *b, int side, int count,
                                            int row, int column, lanes *products)
{
    eight_floats sums[4][2] = {0};
    for (int first = 0; first < LANES; first += side) {
        for (int element = 0; element < count; element++) {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) {
                float left = a[element].f[first + row + i];
                add_product(&sums[i][0], left, &b[element].f[first + column]);
                add_product(&sums[i][1], left, &b[element].f[first + column + 8]);
            }
        }
    }
    int groups = LANES / side;
    int lane = side * (row / 4 % groups) + column;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        float *target = &products[4 * (row / 4 / groups) + i].f[lane];
        *(eight_floats *)target = sums[i][0];
        *(eight_floats *)(target + 8) = sums[i][1];
    }
}

ALWAYS_INLINE UNCHECKED void multiply(const instruction *in, register_file *r, int side, int count,
                                      input_format format)
{
    lanes a[8];
    lanes b[8];
    lanes products[16];
    widen(&r->v[in->source[0].reg - REG_V0], format, count, a);
    widen(&r->v[in->source[1].reg - REG_V0], format, count, b);
    for (int row = 0; row < side; row += 4) {
        for (int column = 0; column < side; column += 16) {
            multiply_block(a, b, side, count, row, column, products);
        }
    }
    const operand *c = &in->source[2];
    lanes constant;
    FOR_LANES(lane)
    {
        constant.u[lane] = (uint32_t)c->value;
    }
    int rows = side * side / LANES;
    for (int i = 0; i < rows; i++) {
        const lanes *addend = c->kind == OPERAND_VECTOR ? &r->v[c->reg - REG_V0 + i] : &constant;
        FOR_LANES(lane)
        {
            products[i].f[lane] += addend->f[lane];
        }
    }
    memcpy(&r->v[in->result[0].reg - REG_V0], products, (size_t)rows * sizeof *products);
}

/* name, S, E, format, cycles */
#define MATRIX_OPERATIONS(X)                                                                       \
    X(v_mfma_f32_16x16x32_fp8_fp8, 16, 8, FORMAT_FP8, 16)                                          \
    X(v_mfma_f32_32x32x16_fp8_fp8, 32, 8, FORMAT_FP8, 32)                                          \
    X(v_mfma_f32_16x16x16_f16, 16, 4, FORMAT_F16, 16)                                              \
    X(v_mfma_f32_32x32x8_f16, 32, 4, FORMAT_F16, 32)                                               \
    X(v_mfma_f32_16x16x16_bf16, 16, 4, FORMAT_BF16, 16)                                            \
    X(v_mfma_f32_32x32x8_bf16, 32, 4, FORMAT_BF16, 32)                                             \
    X(v_mfma_f32_16x16x4_f32, 16, 1, FORMAT_F32, 32)                                               \
    X(v_mfma_f32_32x32x2_f32, 32, 1, FORMAT_F32, 64)

#define DEFINE(name, side, count, format, cycles)                                                  \
    static UNCHECKED void name(const instruction *in, register_file *r)                            \
    {                                                                                              \
        multiply(in, r, side, count, format);                                                      \
    }
MATRIX_OPERATIONS(DEFINE)

#define ENTRY(name, side, count, format, cycles)                                                   \
    {#name, "f:iif", .compute = (name), .size = (cycles)},
static const opcode opcodes[] = {MATRIX_OPERATIONS(ENTRY)};
DEFINE_OPCODE_TABLE(mfma_table, SIM_CLASS_MFMA, opcodes);
