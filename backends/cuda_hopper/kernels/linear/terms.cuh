// The weights' scales and the bias, in any dtype and layout. Loading and widening are apart, so
// that a load can stay in flight behind other work.
#pragma once

#include <type_traits>

#include "cuda_hopper/kernels/linear/work.cuh"
#include "cuda_hopper/kernels/widen.cuh"

// The f32 bits of terms that are absent.
constexpr uint32_t ABSENT_SCALE = 0x3F800000;
constexpr uint32_t ABSENT_BIAS = 0;

// Each size has a register of its own: even a load that is predicated off waits for an earlier one
// into the same register. The neighbours that L2 also fetches are wanted next.
class LoadedTerm
{
  public:
    // With no `bytes` nothing is read. The value is then 1 in e8m0, 0 in 16 bits, and else
    // `absent`.
    DEVICE void load(const uint8_t *from, uint32_t bytes, uint32_t absent)
    {
        byte = 127;
        half = 0;
        word = absent;
        asm volatile("{ .reg .pred a, b, c; setp.eq.u32 a, %4, 1; setp.eq.u32 b, %4, 2;\n"
                     "setp.eq.u32 c, %4, 4; @a ld.global.L2::128B.u8 %0, [%3];\n"
                     "@b ld.global.L2::128B.u16 %1, [%3]; @c ld.global.L2::128B.u32 %2, [%3]; }"
                     : "+r"(byte), "+r"(half), "+r"(word)
                     : "l"(from), "r"(bytes)
                     : "memory");
    }

    DEVICE uint32_t only_byte() const { return byte; }

    DEVICE float value(const linear_terms &terms) const
    {
        // Byte 0 of e8m0 is a subnormal, and byte 255 is infinite until it is multiplied by
        // zero.
        const float power = __uint_as_float(max(byte << 23, 1U << 22));
        const float from_half = widen(static_cast<uint16_t>(half), terms.dtype == GEMMRT_BF16);
        return terms.bytes == 1   ? fmaf(power, 0.0F, power)
               : terms.bytes == 2 ? from_half
                                  : __uint_as_float(word);
    }

  private:
    uint32_t byte;
    uint32_t half;
    uint32_t word;
};

DEVICE const uint8_t *terms_of_row(const linear_params &p, const linear_terms &terms, uint32_t row)
{
    return terms.data + divide(min(row, p.n - 1), terms.block_rows) * terms.stride_row;
}

// Brings the scales of a lane's two rows, for the runs of K that its warpgroup takes. The four
// lanes that share those rows fetch one run each, four runs ahead.
template <int RUN, bool E8M0_EACH_RUN>
class ScaleFetcher
{
  public:
    DEVICE void start(const linear_params &p, uint32_t row, uint32_t block, uint32_t end_block)
    {
        rows[0] = terms_of_row(p, p.scale, row);
        rows[1] = terms_of_row(p, p.scale, row + 8);
        k = block * LINEAR_BLOCK + lane_index() % 4 * (RUN < LINEAR_BLOCK ? RUN : RUN * p.turns);
        end = min(end_block * LINEAR_BLOCK, p.k);
        blocks_begun = 0;
        fetch(p);
    }

  protected:
    DEVICE void fetch(const linear_params &p)
    {
        // The host has checked that a row's scales lie within 2 GiB.
        const uint32_t byte = (E8M0_EACH_RUN ? k / RUN : divide(k, p.scale.block_k)) *
                              static_cast<uint32_t>(p.scale.stride_k);
        const uint32_t bytes = k >= end ? 0 : E8M0_EACH_RUN ? 1 : p.scale.bytes;
        fetched[0].load(rows[0] + byte, bytes, ABSENT_SCALE);
        fetched[1].load(rows[1] + byte, bytes, ABSENT_SCALE);
        k += 4 * RUN * p.turns;
    }

    // Which of the four lanes has the scale of a run of the latest block.
    DEVICE uint32_t holder(int run) const { return RUN < LINEAR_BLOCK ? run : blocks_begun - 1; }

    DEVICE float2 of_holder(const float (&values)[2], int run) const
    {
        return make_float2(__shfl_sync(ALL_LANES, values[0], holder(run), 4),
                           __shfl_sync(ALL_LANES, values[1], holder(run), 4));
    }

    LoadedTerm fetched[2];
    uint32_t blocks_begun;

  private:
    const uint8_t *rows[2];
    uint32_t k;
    uint32_t end;
};

template <int RUN>
class WeightScales : public ScaleFetcher<RUN, false>
{
  public:
    DEVICE void begin_block(const linear_params &p)
    {
        if (RUN < LINEAR_BLOCK || this->blocks_begun++ % 4 == 0) {
            held[0] = this->fetched[0].value(p.scale);
            held[1] = this->fetched[1].value(p.scale);
            this->fetch(p);
        }
    }

    DEVICE float2 of_run(int run) const { return this->of_holder(held, run); }

  private:
    float held[2];
};

// A CTA with one tile and few scales has one warp bring them all, which spares sixteen the set-up.
// The table has a column for each block of the span, or only one if they are constant along K.
DEVICE void fill_scale_table(const linear_params &p)
{
    constexpr int BATCH = 2;
    const uint32_t first_block = span_of_split(p, blockIdx.x).first;
    const uint32_t first_row = divide(blockIdx.z * p.tile_rows, p.scale.block_rows);
    const uint32_t last_row = divide(p.n - 1, p.scale.block_rows);
#pragma unroll 1
    for (uint32_t first = 0; first < p.table_entries; first += BATCH * 32) {
        LoadedTerm terms[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const uint32_t entry = min(first + i * 32 + lane_index(), p.table_entries - 1);
            const uint32_t column = divide(entry, p.by_table_rows);
            const uint32_t row = min(first_row + entry - column * p.table_rows, last_row);
            const uint32_t k = min((first_block + column) * LINEAR_BLOCK, p.k - 1);
            terms[i].load(p.scale.data + row * p.scale.stride_row +
                              divide(k, p.scale.block_k) * static_cast<uint32_t>(p.scale.stride_k),
                          p.scale.bytes, ABSENT_SCALE);
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            store_shared(shared_base() + p.tables_offset + (first + i * 32 + lane_index()) * 4,
                         terms[i].value(p.scale));
        }
    }
    barrier_arrive(shared_base() + LINEAR_TABLE_FULL);
}

class TabledScales
{
  public:
    DEVICE void start(const linear_params &p, uint32_t row, uint32_t turn)
    {
        const uint32_t first_row = blockIdx.z * p.tile_rows;
        const uint32_t column_bytes = p.table_entries > p.table_rows ? p.table_rows * 4 : 0;
        column = shared_base() + p.tables_offset + turn * column_bytes -
                 divide(first_row, p.scale.block_rows) * 4;
        step = p.turns * column_bytes;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            rows[i] = divide(first_row + min(row + 8 * i, p.tile_rows - 1), p.scale.block_rows) * 4;
        }
    }

    DEVICE void begin_block(const linear_params &)
    {
        barrier_wait(shared_base() + LINEAR_TABLE_FULL, 0);
        held = make_float2(load_shared(column + rows[0]), load_shared(column + rows[1]));
        column += step;
    }

    DEVICE float2 of_run(int) const { return held; }

  private:
    uint32_t column;
    uint32_t step;
    uint32_t rows[2];
    float2 held;
};

// MXFP4's scales, multiplied into bf16 weights that come as 2^-126 of their value. The product is a
// quarter of the scaled weight, which bf16 holds exactly for every scale. One factor does it for
// scales up to 8; larger ones, and NaN, take a second.
class FoldedScales : public ScaleFetcher<32, true>
{
  public:
    static constexpr int WEIGHT_EXPONENT = -126;
    static constexpr float SUM_FACTOR = 4.0F;

    DEVICE void begin_block(const linear_params &p)
    {
        bytes = fetched[0].only_byte() + (fetched[1].only_byte() << 16);
        large = any_pair_large(bytes);
        fetch(p);
    }

    // With the first row's in the low half.
    DEVICE uint32_t first_factors(int group) const
    {
        return __shfl_sync(ALL_LANES, only_factors(__vminu2(bytes, EIGHT * 0x00010001)), group, 4);
    }

    DEVICE bool has_large() const { return large; }

    // These two take COUNT groups of eight registers, whose rows alternate.
    template <int COUNT>
    DEVICE void scale(int first_group, uint32_t *weights) const
    {
#pragma unroll
        for (int group = 0; group < COUNT; group++) {
            multiply(first_factors(first_group + group), weights + 8 * group);
        }
        if (__builtin_expect(large, 0)) {
            apply_second_factors<COUNT>(first_group, weights);
        }
    }

    template <int COUNT>
    DEVICE void apply_second_factors(int first_group, uint32_t *weights) const
    {
        const uint32_t own =
            __byte_perm(second_factor(bytes & 0xFF), second_factor(bytes >> 16), 0x5410);
#pragma unroll
        for (int group = 0; group < COUNT; group++) {
            multiply(__shfl_sync(ALL_LANES, own, first_group + group, 4), weights + 8 * group);
        }
    }

    // These two take a scale in each half of a word.
    static DEVICE bool any_pair_large(uint32_t bytes)
    {
        return __any_sync(ALL_LANES, (bytes + (255 - EIGHT) * 0x00010001) & 0x01000100);
    }

    static DEVICE uint32_t only_factors(uint32_t bytes) { return bytes * 0x80 + powers(124); }

    static DEVICE uint32_t first_factor(uint32_t byte) { return powers(min(byte, EIGHT) + 124); }

    static DEVICE uint32_t second_factor(uint32_t byte)
    {
        return byte == 0xFF ? ~0U : powers(max(byte, EIGHT) - EIGHT + 127);
    }

  private:
    static constexpr uint32_t EIGHT = 130;

    static DEVICE uint32_t powers(uint32_t biased_exponent) { return biased_exponent * 0x00800080; }

    static DEVICE void multiply(uint32_t factors, uint32_t *weights)
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            weights[i] = multiply_pairs<true>(weights[i], half_twice(factors, i % 2));
        }
    }

    uint32_t bytes;
    bool large;
};

// A scale of int4 under bf16, as a power of two and a rest. The power goes into the weights, which
// is exact. The sums are kept in units of the latest rest, which lies in [1, 2) for all but extreme
// scales, so they keep their range. Before each run they are multiplied by the ratio of two rests.
struct SplitScale {
    uint32_t power; // the bits of an f32
    float rest;

    DEVICE explicit SplitScale(float scale)
    {
        const uint32_t bits =
            min(max(__float_as_uint(scale) & EXPONENT_BITS, LEAST_POWER), MOST_POWER);
        power = scale == 0.0F ? 0 : bits;
        rest = scale == 0.0F ? 1.0F : scale * __uint_as_float(2 * ONE - bits);
    }

    // Rests are never subnormal, so this division needs no slow path.
    DEVICE float ratio_from(float rest_before) const
    {
        float inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(rest));
        const float estimate = rest_before * inverse;
        return fmaf(fmaf(-rest, estimate, rest_before), inverse, estimate);
    }

  private:
    static constexpr uint32_t EXPONENT_BITS = 0xFFU << 23;
    static constexpr uint32_t ONE = 127U << 23;
    static constexpr uint32_t LEAST_POWER = 1U << 23;
    static constexpr uint32_t MOST_POWER = (127U + Int4Codes<true>::TOP_FACTOR_EXPONENT) << 23;
};

// Between two wgmmas that keep the sums.
template <int COUNT>
DEVICE void multiply_rows(float2 of_rows, float *sums)
{
    pin_registers<COUNT>(sums);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        sums[i] *= i / 2 % 2 ? of_rows.y : of_rows.x;
    }
    pin_registers<COUNT>(sums);
}

template <int RUN>
class SplitScales : public ScaleFetcher<RUN, false>
{
  public:
    DEVICE void start(const linear_params &p, uint32_t row, uint32_t block, uint32_t end_block)
    {
        ScaleFetcher<RUN, false>::start(p, row, block, end_block);
        rests[0] = rests[1] = 1.0F;
    }

    DEVICE void begin_block(const linear_params &p)
    {
        if (RUN < LINEAR_BLOCK || this->blocks_begun++ % 4 == 0) {
            uint32_t of_rows[2];
#pragma unroll
            for (int i = 0; i < 2; i++) {
                const SplitScale scale(this->fetched[i].value(p.scale));
                const float before = __shfl_sync(
                    ALL_LANES, lane_index() % 4 == 3 ? rests[i] : scale.rest, lane_index() + 3, 4);
                of_rows[i] = scale.power;
                ratios[i] = scale.ratio_from(before);
                rests[i] = scale.rest;
            }
            powers = __byte_perm(of_rows[0], of_rows[1], 0x7632);
            this->fetch(p);
        }
    }

    // As bf16, of the first row in the low half.
    DEVICE uint32_t powers_of_run(int run) const
    {
        return __shfl_sync(ALL_LANES, powers, this->holder(run), 4);
    }

    DEVICE float2 ratios_of_run(int run) const { return this->of_holder(ratios, run); }

  private:
    uint32_t powers;
    float ratios[2];
    float rests[2];
};

template <gemmrt_dtype WEIGHTS, bool BF16, int RUN>
using DecoderOf = std::conditional_t<
    WEIGHTS == GEMMRT_F4_E2M1, E2m1Decoder<BF16, RUN == 0 ? FoldedScales::WEIGHT_EXPONENT : 0>,
    std::conditional_t<WEIGHTS == GEMMRT_INT4, Int4Decoder<BF16>, E4m3Decoder<BF16>>>;

DEVICE uint32_t load_bias(const linear_terms &bias, const uint8_t *from)
{
    return bias.bytes == 4 ? *reinterpret_cast<const uint32_t *>(from)
                           : *reinterpret_cast<const uint16_t *>(from);
}

DEVICE float bias_value(const linear_terms &bias, uint32_t bits)
{
    return bias.bytes == 4 ? __uint_as_float(bits)
                           : widen(static_cast<uint16_t>(bits), bias.dtype == GEMMRT_BF16);
}

class Bias
{
  public:
    // Of all the partial sums of a row, one takes the bias.
    DEVICE void start(const linear_params &p, uint32_t row, bool taken)
    {
        bits[0] = bits[1] = ABSENT_BIAS;
#pragma unroll
        for (int i = 0; i < 2 && p.bias.bytes != 0 && taken; i++) {
            bits[i] = load_bias(p.bias, terms_of_row(p, p.bias, row + 8 * i));
        }
    }

    template <int COUNT>
    DEVICE void add(const linear_params &p, float factor, float *sums) const
    {
        if (factor != 1.0F || p.bias.bytes != 0) {
            const float biases[2] = {bias_value(p.bias, bits[0]), bias_value(p.bias, bits[1])};
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                sums[i] = fmaf(sums[i], factor, biases[i / 2 % 2]);
            }
        }
    }

  private:
    uint32_t bits[2];
};
