// The weights' scales and the bias, in any dtype and layout. Loading and widening are apart, so
// that a load can stay in flight behind other work.
#pragma once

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
    // With no `bytes` nothing is read.
    DEVICE void load(const uint8_t *from, uint32_t bytes, uint32_t absent)
    {
        byte = half = 0;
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
            held = make_float2(this->fetched[0].value(p.scale), this->fetched[1].value(p.scale));
            this->fetch(p);
        }
    }

    DEVICE float2 of_run(int run) const
    {
        const uint32_t holder = RUN < LINEAR_BLOCK ? run : this->blocks_begun - 1;
        return make_float2(__shfl_sync(ALL_LANES, held.x, holder, 4),
                           __shfl_sync(ALL_LANES, held.y, holder, 4));
    }

  private:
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
        bytes[0] = fetched[0].only_byte();
        bytes[1] = fetched[1].only_byte();
        has_large = __any_sync(ALL_LANES, max(bytes[0], bytes[1]) > EIGHT);
        fetch(p);
    }

    // Of COUNT groups of eight registers, whose rows alternate.
    template <int COUNT>
    DEVICE void scale(int first_group, uint32_t *weights) const
    {
        const auto power = [](uint32_t biased_exponent) { return biased_exponent * 0x00800080; };
        multiply<COUNT>(first_group, weights,
                        [&](uint32_t byte) { return power(min(byte, EIGHT) + 124); });
        if (__builtin_expect(has_large, 0)) {
            multiply<COUNT>(first_group, weights, [&](uint32_t byte) {
                return byte == 0xFF ? ~0U : power(max(byte, EIGHT) - EIGHT + 127);
            });
        }
    }

  private:
    static constexpr uint32_t EIGHT = 130;

    template <int COUNT, typename Factor>
    DEVICE void multiply(int first_group, uint32_t *weights, Factor factor_of) const
    {
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++) {
            const uint32_t factor =
                __shfl_sync(ALL_LANES, factor_of(bytes[i % 2]), first_group + i / 2, 4);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                uint32_t &pair = weights[i / 2 * 8 + 2 * j + i % 2];
                pair = multiply_pairs<true>(pair, factor);
            }
        }
    }

    uint32_t bytes[2];
    bool has_large;
};

class Bias
{
  public:
    // Of all the partial sums of a row, one takes the bias.
    DEVICE void start(const linear_params &p, uint32_t row, bool taken)
    {
        bits[0] = bits[1] = ABSENT_BIAS;
#pragma unroll
        for (int i = 0; i < 2 && p.bias.bytes != 0 && taken; i++) {
            const uint8_t *from = terms_of_row(p, p.bias, row + 8 * i);
            bits[i] = p.bias.bytes == 4 ? *reinterpret_cast<const uint32_t *>(from)
                                        : *reinterpret_cast<const uint16_t *>(from);
        }
    }

    template <int COUNT>
    DEVICE void add(const linear_params &p, float factor, float *sums) const
    {
        if (factor != 1.0F || p.bias.bytes != 0) {
            const float biases[2] = {value(p, 0), value(p, 1)};
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                sums[i] = fmaf(sums[i], factor, biases[i / 2 % 2]);
            }
        }
    }

  private:
    DEVICE float value(const linear_params &p, int i) const
    {
        return p.bias.bytes == 4
                   ? __uint_as_float(bits[i])
                   : widen(static_cast<uint16_t>(bits[i]), p.bias.dtype == GEMMRT_BF16);
    }

    uint32_t bits[2];
};
