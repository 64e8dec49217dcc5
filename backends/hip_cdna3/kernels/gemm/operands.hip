// A work item's share of a GEMM's K, and its scales.
#pragma once

#include "fetch.hip"
#include "schedule.hip"

template <class Input>
DEVICE KRange k_range_of(const cdna3_gemm_params &params, const Work &work)
{
    int begin = int(work.split * params.split_bytes);
    int row_bytes = int(params.k * sizeof(typename Input::Element));
    return {begin, min(begin + int(params.split_bytes), row_bytes)};
}

// One operand's f32 scales, from the block of `first_row` on.
class ScaleSource
{
  public:
    DEVICE ScaleSource(const cdna3_scale &layout, uint32_t batch, uint32_t first_row)
        : scale(layout), first_block(divide(first_row, layout.block_rows)),
          buffer(raw_buffer(address_of(layout.values, batch, first_block, 0),
                            uniform(layout.values.address ? OUT_OF_RANGE : 0))),
          block_k(layout.block_k), stride_k(uint32_t(layout.values.stride_col)),
          absent_bits(layout.values.address ? 0 : __builtin_bit_cast(uint32_t, 1.0F))
    {
    }

    DEVICE uint32_t offset_of(uint32_t row) const
    {
        return (divide(row, scale.block_rows) - first_block) * uint32_t(scale.values.stride_row);
    }

    DEVICE uint32_t fetch(uint32_t offset, int k) const
    {
        return __builtin_amdgcn_raw_buffer_load_b32(buffer, offset, divide(k, block_k) * stride_k,
                                                    0);
    }

    // An absent scale is an empty buffer, whose zeros become ones.
    DEVICE float value(uint32_t fetched) const
    {
        return __builtin_bit_cast(float, fetched | absent_bits);
    }

  private:
    const cdna3_scale &scale;
    uint32_t first_block;
    __amdgpu_buffer_rsrc_t buffer;
    cdna3_divisor block_k;
    uint32_t stride_k;
    uint32_t absent_bits;
};

// The scales of a wave's tile, whose columns lie in one block of B. Rows and steps past the end
// repeat the last one. B's scale is a vector load too, since a scalar one would make every LDS wait
// a wait for all.
template <class Input, int Down>
class ScaleFetcher
{
  public:
    struct Fetched {
        uint32_t a[Down];
        uint32_t b;
    };

    DEVICE ScaleFetcher(const cdna3_gemm_params &params, const Work &work, uint32_t lane_row,
                        uint32_t first_col, KRange k_range)
        : a(params.a_scale, work.batch, work.first_row),
          b(params.b_scale, work.batch, min(first_col, params.n - 1)), last_k(k_range.end - 1)
    {
#pragma unroll
        for (int i = 0; i < Down; i++) {
            uint32_t row = min(lane_row + i * CDNA3_FRAGMENT, work.rows - 1);
            a_offsets[i] = a.offset_of(work.first_row + row);
        }
    }

    DEVICE void fetch(Fetched &fetched, int k) const
    {
        if constexpr (Input::scaled) {
            fetched.b = b.fetch(0, min(k, last_k));
#pragma unroll
            for (int i = 0; i < Down; i++) {
                fetched.a[i] = a.fetch(a_offsets[i], min(k, last_k));
            }
        }
    }

    DEVICE void combine(const Fetched &fetched, float (&row_scales)[Down]) const
    {
        if constexpr (Input::scaled) {
#pragma unroll
            for (int i = 0; i < Down; i++) {
                row_scales[i] = a.value(fetched.a[i]) * b.value(fetched.b);
                // Left alone, the product sinks to its use, past the next fetch into `fetched`.
                asm volatile("" : "+v"(row_scales[i]));
            }
        }
    }

  private:
    ScaleSource a;
    ScaleSource b;
    int last_k;
    uint32_t a_offsets[Down];
};
