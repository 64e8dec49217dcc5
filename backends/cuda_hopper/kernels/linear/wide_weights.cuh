// How a worker of the wide form turns a stage's codes and scales into wgmma's operand. Reading and
// widening are apart, so that a product can come between them.
#pragma once

#include "cuda_hopper/kernels/linear/wide_ring.cuh"

// A lane's view of its two rows in a group of K. The first row's factor is in the low half.
struct Group {
    uint4 words[2];
    uint32_t factors;
};

template <typename Decoder>
class GroupReader : public Widener<Decoder>
{
  public:
    DEVICE explicit GroupReader(const Worker &worker)
        : own_rows(worker.row_group * LINEAR_GROUP_ROWS * LINEAR_BLOCK / 2)
    {
    }

    DEVICE Group read(const linear_params &p, const Stage &stage, int group, uint32_t factors) const
    {
        const uint32_t block = stage.address(p) + own_rows;
        return {{this->load_nibbles(block, group, 0), this->load_nibbles(block, group, 1)},
                factors};
    }

  private:
    const uint32_t own_rows;
};

class Mxfp4Weights
{
  public:
    static constexpr bool RECAST = false;
    static constexpr float FACTOR = FoldedScales::SUM_FACTOR;

    DEVICE explicit Mxfp4Weights(const Worker &worker) : reader(worker), own_group(worker.group())
    {
    }

    DEVICE void start(const linear_params &p, uint32_t row, uint32_t first_block)
    {
        scales.start(p, row, first_block, count_blocks(p));
    }

    DEVICE Group read(const linear_params &p, const Stage &stage, int group)
    {
        if (group == 0) {
            scales.begin_block(p);
            large = any_in_warpgroup(own_group, scales.has_large());
        }
        return reader.read(p, stage, group, scales.first_factors(group));
    }

    DEVICE void widen(const Group &own, uint32_t *weights) const
    {
        reader.widen_nibbles(
            own.words,
            [&](uint32_t pair, int row) {
                return multiply_pairs<true>(pair, half_twice(own.factors, row));
            },
            weights);
    }

    // The same in all of the warpgroup, whose warps must issue one and the same wgmma.
    DEVICE bool has_large_scales() const { return large; }

    DEVICE void apply_large_scales(int group, uint32_t *weights) const
    {
        scales.apply_second_factors<1>(group, weights);
    }

  private:
    const GroupReader<DecoderOf<GEMMRT_F4_E2M1, true, 0>> reader;
    const uint32_t own_group;
    FoldedScales scales;
    bool large;
};

// Their scales come with the stage.
template <bool BF16>
class Int4Weights
{
  public:
    static constexpr bool RECAST = true;
    static constexpr float FACTOR = 1.0F;

    DEVICE explicit Int4Weights(const Worker &worker)
        : reader(worker), own_scales(worker.warp * WIDE_STRIP_SCALE_BYTES + lane_index() / 4 * 4)
    {
    }

    DEVICE void start(const linear_params &, uint32_t, uint32_t) {}

    DEVICE bool has_large_scales() const { return false; }

    DEVICE void apply_large_scales(int, uint32_t *) const {}

    DEVICE Group read(const linear_params &p, const Stage &stage, int group) const
    {
        const uint32_t scales = stage_scales(p, stage) + own_scales +
                                group * (WIDE_STRIP_SCALE_BYTES / WIDE_BLOCK_GROUPS);
        return reader.read(p, stage, group, __float_as_uint(load_shared(scales)));
    }

    DEVICE void widen(const Group &own, uint32_t *weights) const
    {
        reader.widen_nibbles(
            own.words,
            [&](uint32_t codes, int row) { return Decoder::times(codes, own.factors, row); },
            weights);
    }

  private:
    using Decoder = Int4Codes<BF16>;

    const GroupReader<Decoder> reader;
    const uint32_t own_scales;
};
