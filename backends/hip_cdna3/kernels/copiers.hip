// From memory through registers to the LDS, and from there to fragments.
#pragma once

#include "fetch.hip"
#include "multiply.hip"

constexpr int CHUNKS_PER_ROW = CDNA3_STEP_BYTES / CDNA3_CHUNK_BYTES;

// Copies a K step of `Rows` rows to the LDS, and reads fragments back. A chunk's place in its row
// is XORed with the row, which leaves no bank conflicts either way.
template <int Rows, int Threads>
struct RowCopier {
    static constexpr int loads = Rows * CHUNKS_PER_ROW / Threads;
    static constexpr int rows_per_load = Threads / CHUNKS_PER_ROW;
    static constexpr int parts = loads;
    ChunkFetcher<loads> fetcher;
    uint32_t lds_offset;

    static DEVICE uint32_t place(uint32_t row, uint32_t chunk)
    {
        return row * CDNA3_STEP_BYTES + (chunk ^ row % 8) * CDNA3_CHUNK_BYTES;
    }

    DEVICE RowCopier(const cdna3_matrix &matrix, uint32_t batch, uint32_t first_row, uint32_t rows,
                     KRange k_range, uint32_t thread)
        : fetcher(matrix, batch, first_row, rows, k_range)
    {
        // In either packing, adjacent lanes read adjacent memory.
        uint32_t row = matrix.shuffled ? thread / 128 * 16 + thread % 16 : thread / CHUNKS_PER_ROW;
        uint32_t chunk = (matrix.shuffled ? thread / 16 : thread) % CHUNKS_PER_ROW;
#pragma unroll
        for (int i = 0; i < loads; i++) {
            fetcher.aim(i, row + i * rows_per_load, chunk);
        }
        lds_offset = place(row, chunk);
    }

    DEVICE void write(int part, const Chunk (&staged)[loads], char *lds) const
    {
        lds_at<Chunk>(lds, lds_offset + part * rows_per_load * CDNA3_STEP_BYTES) = staged[part];
    }

    DEVICE void refetch(int part, Chunk (&staged)[loads], int k) const
    {
        staged[part] = fetcher.fetch(part, k);
    }

    template <int Count>
    static DEVICE void read(Fragments<Count> &out, char *lds, uint32_t first_row, uint32_t lane)
    {
#pragma unroll
        for (int i = 0; i < 2 * Count; i++) {
            uint32_t rows_before = first_row + out.row(0, i);
            out.chunks[i] = lds_at<Chunk>(lds + rows_before * CDNA3_STEP_BYTES,
                                          place(out.row(lane, 0), out.chunk(lane, i)));
        }
    }
};

// The same for a 16-bit B stored as [K, N]. A lane loads 8 rows at 4 values of k and transposes
// them. The swizzle takes in more of the row, since lanes write rows that are 8 apart.
template <int Rows, int Threads>
struct ColumnCopier {
    static_assert(Rows == 128 && Threads == 256, "the lanes are laid out for this size");
    static constexpr int loads = 4;
    static constexpr int parts = 1;
    ChunkFetcher<loads> fetcher;
    uint32_t first_lane_row;
    uint32_t k_quad;

    static DEVICE uint32_t place(uint32_t row, uint32_t chunk)
    {
        return row * CDNA3_STEP_BYTES + (chunk ^ (row ^ row / 8) % 8) * CDNA3_CHUNK_BYTES;
    }

    DEVICE ColumnCopier(const cdna3_matrix &matrix, uint32_t batch, uint32_t first_row,
                        uint32_t rows, KRange k_range, uint32_t thread)
        : fetcher(matrix, batch, first_row, rows, k_range),
          first_lane_row(8 * (thread % 8 + thread / 16 % 2 * 8)),
          k_quad(thread / 8 % 2 + thread / 32 * 2)
    {
        fetcher.aim_at_columns(first_lane_row, 4 * k_quad);
    }

    DEVICE void write(int, const Chunk (&staged)[loads], char *lds) const
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            uint32_t halves = i % 2 ? 0x07060302 : 0x05040100;
            Word64 quad = {__builtin_amdgcn_perm(staged[1][i / 2], staged[0][i / 2], halves),
                           __builtin_amdgcn_perm(staged[3][i / 2], staged[2][i / 2], halves)};
            lds_at<Word64>(lds, place(first_lane_row + i, k_quad / 2) + k_quad % 2 * 8) = quad;
        }
    }

    DEVICE void refetch(int, Chunk (&staged)[loads], int k) const { fetcher.fetch_all(staged, k); }

    template <int Count>
    static DEVICE void read(Fragments<Count> &out, char *lds, uint32_t first_row, uint32_t lane)
    {
#pragma unroll
        for (int i = 0; i < 2 * Count; i++) {
            out.chunks[i] =
                lds_at<Chunk>(lds, place(first_row + out.row(lane, i), out.chunk(lane, i)));
        }
    }
};

template <class Copier>
DEVICE void write_all(const Copier &copier, const Chunk (&staged)[Copier::loads], char *lds)
{
#pragma unroll
    for (int part = 0; part < Copier::parts; part++) {
        copier.write(part, staged, lds);
    }
}
