// How the fast kernels read operands and scales from global memory.
#pragma once

#include "matrix.hip"
#include "multiply.hip"
#include "schedule.hip"

// The bytes of each row that a work item covers.
struct KRange {
    int begin;
    int end;

    template <class Input>
    static DEVICE KRange of(const cdna3_gemm_params &params, const Work &work)
    {
        int begin = int(work.split * params.split_bytes);
        int row_bytes = int(params.k * sizeof(typename Input::Element));
        return {begin, min(begin + int(params.split_bytes), row_bytes)};
    }
};

// The chunks that one lane loads of each K step. Whatever lies outside the matrix or the K range
// reads as zeros without touching memory, so edges and prefetching past the end need no branch.
template <int Count>
class ChunkFetcher
{
  public:
    DEVICE ChunkFetcher(const cdna3_matrix &source, uint32_t batch, uint32_t first_row,
                        uint32_t row_count, KRange k_range)
        : matrix(source), origin(address_of(source, batch, first_row, 0)),
          k_pitch(source.shuffled ? CDNA3_FRAGMENT : 1), rows(row_count), k_end(k_range.end)
    {
    }

    // Aims load `index` at a chunk of a row.
    DEVICE void aim(int index, uint32_t row, uint32_t chunk)
    {
        uint32_t row_in_tile = matrix.shuffled ? row % CDNA3_FRAGMENT : 0;
        uint32_t offset = (row - row_in_tile) * uint32_t(matrix.stride_row) +
                          (chunk * k_pitch + row_in_tile) * CDNA3_CHUNK_BYTES;
        offsets[index] = row < rows ? offset : OUT_OF_RANGE;
        k_in_step[index] = int(chunk * CDNA3_CHUNK_BYTES);
    }

    // Aims the loads at the chunks that this lane holds of fragments.
    DEVICE void aim_at_fragments(uint32_t lane)
    {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            aim(i, Fragments<Count / 2>::row(lane, i), Fragments<Count / 2>::chunk(lane, i));
        }
    }

    // Aims the loads at eight rows of a column-major 16-bit matrix, one load for each k from `k`.
    DEVICE void aim_at_columns(uint32_t row, uint32_t k)
    {
        k_pitch = uint32_t(matrix.stride_col) / 2;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            offsets[i] = row < rows ? 2 * (row + (k + i) * k_pitch) : OUT_OF_RANGE;
            k_in_step[i] = int(2 * k);
        }
    }

    DEVICE Chunk fetch(int index, int k) const
    {
        uint32_t offset = k_in_step[index] < k_end - k ? offsets[index] : OUT_OF_RANGE;
        auto buffer = raw_buffer(origin + uint64_t(uint32_t(k)) * k_pitch);
        return __builtin_amdgcn_raw_buffer_load_b128(buffer, offset, 0, 0);
    }

    DEVICE void fetch_all(Chunk (&chunks)[Count], int k) const
    {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            chunks[i] = fetch(i, k);
        }
    }

  private:
    const cdna3_matrix &matrix;
    uint64_t origin;
    uint32_t k_pitch; // bytes of memory for each byte of a row
    uint32_t rows;
    int k_end;
    uint32_t offsets[Count];
    int k_in_step[Count];
};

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

// Calls step(stage, k) for k = begin, begin + stride, ... with the stage cycling through constants,
// so that the stages stay in registers. The last steps have their own code: with an exit in the
// middle of the loop, the compiler would wait for loads a step early.
template <int Depth, class Step>
DEVICE void for_each_step(int begin, int end, int stride, Step step)
{
    int k = begin;
    while (k + (Depth - 1) * stride < end) {
#pragma unroll
        for (int stage = 0; stage < Depth; stage++, k += stride) {
            step(stage, k);
        }
    }
#pragma unroll
    for (int stage = 0; stage < Depth - 1; stage++, k += stride) {
        if (k < end) {
            step(stage, k);
        }
    }
}
