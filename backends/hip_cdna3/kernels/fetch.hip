// How the fast kernels read operands from global memory.
#pragma once

#include "matrix.hip"
#include "multiply.hip"

// The bytes of each row that a work item covers.
struct KRange {
    int begin;
    int end;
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

// The same in one register, for loads that are whole bands of 16 rows apart. The buffer ends where
// the tile's data does, so a row past the last reads as zeros, or as other bytes of the tile.
class BandFetcher
{
  public:
    DEVICE BandFetcher(const cdna3_matrix &source, uint32_t batch, uint32_t first_row, int rows,
                       KRange k_range, uint32_t lane_row, uint32_t lane_chunk)
        : origin(address_of(source, batch, first_row, 0)), stride(uint32_t(source.stride_row)),
          k_pitch(source.shuffled ? CDNA3_FRAGMENT : 1), k_end(k_range.end),
          k_in_step(int(lane_chunk * CDNA3_CHUNK_BYTES))
    {
        uint32_t row_in_tile = lane_row & (k_pitch - 1);
        offset = (lane_row - row_in_tile) * stride +
                 (lane_chunk * k_pitch + row_in_tile) * CDNA3_CHUNK_BYTES;
        bytes = rows > 0 ? int(((rows - 1) & -k_pitch) * stride + k_end * k_pitch) : 0;
    }

    // The chunk that lies `rows` rows and `chunks` chunks after the lane's own, in the step at k.
    DEVICE Chunk fetch(uint32_t rows, int chunks, int k) const
    {
        k = min(k + chunks * CDNA3_CHUNK_BYTES, k_end);
        int skipped = k * int(k_pitch);
        auto buffer = raw_buffer(origin + uint32_t(skipped), uint32_t(max(bytes - skipped, 0)));
        uint32_t own = k_in_step < k_end - k ? offset : OUT_OF_RANGE;
        return __builtin_amdgcn_raw_buffer_load_b128(buffer, own + rows * stride, 0, 0);
    }

  private:
    uint64_t origin;
    uint32_t stride;
    uint32_t k_pitch;
    int k_end;
    int k_in_step;
    uint32_t offset;
    int bytes;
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
