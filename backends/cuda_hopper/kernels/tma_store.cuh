// The fast way out for 16-bit D: a consumer stages pieces of 64 rows and stores them through TMA.
// Consumers never wait for each other here, so one's epilogue can run under the other's main loop.
#pragma once

#include "patch_store.cuh"

template <typename Shape>
class TmaStore
{
  public:
    DEVICE TmaStore(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t staging,
                    uint32_t warp)
        : p(p), epilogue(p.epilogue), maps(maps), staging(staging), consumer(warp / 4),
          first_row(warp % 4 * HOPPER_PATCH)
    {
    }

    // Rows leave in steps of 16 bytes, and C is read without a check of its edges.
    DEVICE bool takes(const Tile &corner) const
    {
        const bool whole_rows = corner.m + Shape::ROW_BLOCKS * HOPPER_MMA_ROWS <= corner.m_end;
        const bool whole_columns = corner.n + Shape::WIDTH <= p.n;
        if (epilogue.tma_columns == 0) {
            return false;
        }
        if (epilogue.c.data != nullptr) {
            return epilogue.c.vectorised && whole_rows && whole_columns;
        }
        return whole_columns || p.n % 8 == 0;
    }

    DEVICE void store(const Tile &corner, float *sums) const
    {
        const bool bf16 = epilogue.d.dtype == GEMMRT_BF16;
        uint32_t pairs[Shape::ACCUMULATORS / 2];
        if (epilogue.has_terms) {
            apply_column_terms(corner, sums);
            if (epilogue.c.data != nullptr) {
                add_c(shifted(corner, {first_row, 0}), sums);
            }
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        } else {
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        }
        drain();
        if (epilogue.tma_columns == 64) {
            store_pieces<64>(corner, pairs);
        } else {
            store_pieces<32>(corner, pairs);
        }
    }

    // Frees all of the staging memory.
    DEVICE void drain() const
    {
        wait_for_tma_stores<0>();
        sync_warpgroup(consumer);
    }

  private:
    // Lanes load the terms of 32 columns at a time, and hand them to the lanes that need them.
    DEVICE void apply_column_terms(const Tile &corner, float *sums) const
    {
        constexpr int RUNS = (Shape::WIDTH + 31) / 32;
        float factors[RUNS];
        float biases[RUNS];
        const auto column = [&](int run) {
            return min(corner.n + run * 32 + lane_index(), p.n - 1);
        };
        load_column_terms<RUNS>(epilogue, corner.batch, column, factors, biases);
#pragma unroll
        for (int own = 0; own < Shape::WIDTH / 4; own++) {
            const uint32_t holder = own / 2 % 4 * 8 + lane_index() % 4 * 2 + own % 2;
            const float factor = __shfl_sync(ALL_LANES, factors[own / 8], holder);
            const float bias = __shfl_sync(ALL_LANES, biases[own / 8], holder);
#pragma unroll
            for (int row = 0; row < 2 * Shape::ROW_BLOCKS; row++) {
                float &sum = sums[row / 2 * Shape::WIDTH / 2 + own / 2 * 4 + row % 2 * 2 + own % 2];
                sum = fmaf(sum, factor, bias);
            }
        }
    }

    DEVICE void add_c(const Tile &corner, float *sums) const
    {
        const hopper_strided &c = epilogue.c;
        const PatchPlace<false> at = {corner};
        const uint16_t *first =
            element_at<const uint16_t>(c, element_index(c, corner.batch, at.m(0), 0) + at.n(0));
        const bool bf16 = c.dtype == GEMMRT_BF16;
#pragma unroll
        for (int i = 0; i < Shape::ACCUMULATORS; i += 2) {
            const int row = i / (Shape::WIDTH / 2) * HOPPER_MMA_ROWS + i / 2 % 2 * 8;
            const int column = i % (Shape::WIDTH / 2) / 4 * 8;
            const uint32_t pair =
                *reinterpret_cast<const uint32_t *>(first + row * c.stride_row + column);
            sums[i] = fmaf(epilogue.beta, widen(pair, bf16), sums[i]);
            sums[i + 1] = fmaf(epilogue.beta, widen(pair >> 16, bf16), sums[i + 1]);
        }
    }

    template <int COLUMNS>
    DEVICE void store_pieces(const Tile &corner, const uint32_t *pairs) const
    {
        constexpr int WHOLE = Shape::WIDTH / COLUMNS;
        constexpr int REST = Shape::WIDTH % COLUMNS;
        constexpr int ROW_PIECES = WHOLE + (REST > 0 ? 1 : 0);
#pragma unroll
        for (int piece = 0; piece < Shape::ROW_BLOCKS * ROW_PIECES; piece++) {
            const uint32_t rows = piece / ROW_PIECES;
            const uint32_t column = piece % ROW_PIECES * COLUMNS;
            const Tile at = shifted(corner, {rows * HOPPER_MMA_ROWS, column});
            const uint32_t *own = pairs + (rows * Shape::WIDTH + column) / 4;
            const uint32_t buffer = claim_buffer(piece) * HOPPER_MMA_ROWS * COLUMNS * 2 + staging;
            if (piece % ROW_PIECES < WHOLE) {
                store_piece<COLUMNS, true>(maps.d, at, buffer, own);
            } else if constexpr (REST > 0) {
                store_piece<REST, false>(maps.d_rest, at, buffer, own);
            }
        }
    }

    DEVICE uint32_t claim_buffer(int piece) const
    {
        if (piece >= 2 && piece >= epilogue.tma_buffers) {
            if (epilogue.tma_buffers == 2) {
                wait_for_tma_stores<1>();
            } else {
                wait_for_tma_stores<3>();
            }
            sync_warpgroup(consumer);
        }
        return piece & (epilogue.tma_buffers - 1);
    }

    // A whole piece is swizzled over its row's bytes; the narrower rest is plain.
    template <int COLUMNS, bool SWIZZLED>
    DEVICE uint32_t chunk_offset(uint32_t row, uint32_t chunk) const
    {
        const uint32_t row_start = (first_row + row) * COLUMNS * 2;
        return row_start + (SWIZZLED ? chunk ^ row_start / 128 % (COLUMNS / 8) : chunk) * 16;
    }

    template <int COLUMNS, bool SWIZZLED>
    DEVICE void store_piece(const CUtensorMap &map, const Tile &at, uint32_t buffer,
                            const uint32_t *pairs) const
    {
#pragma unroll
        for (int patch = 0; patch < COLUMNS / HOPPER_PATCH; patch++) {
            store_matrices(buffer + chunk_offset<COLUMNS, SWIZZLED>(lane_index() % 16,
                                                                    2 * patch + lane_index() / 16),
                           pairs + patch * 4);
        }
        if (at.m + HOPPER_MMA_ROWS > at.m_end && at.m_end != p.m) {
            __syncwarp();
            copy_rows<COLUMNS, SWIZZLED>(at, buffer);
            // claim_buffer counts one group for each piece.
            commit_tma_stores();
            return;
        }
        fence_for_async_readers();
        sync_warpgroup(consumer);
        if (first_row == 0 && elect_one()) {
            tma_store(map, {at.n, at.m, epilogue.d.stride_batch != 0 ? at.batch : 0}, buffer,
                      epilogue.cache_policy);
            commit_tma_stores();
        }
    }

    // TMA stops at the edge of the matrix, but not at the end of a group.
    template <int COLUMNS, bool SWIZZLED>
    DEVICE void copy_rows(const Tile &at, uint32_t buffer) const
    {
        constexpr uint32_t CHUNKS = COLUMNS / 8;
#pragma unroll 1
        for (uint32_t item = lane_index(); item < HOPPER_PATCH * CHUNKS; item += 32) {
            const uint32_t m = at.m + first_row + item / CHUNKS;
            const uint32_t n = at.n + item % CHUNKS * 8;
            if (m < at.m_end && n < p.n) {
                *reinterpret_cast<uint4 *>(element_at<uint16_t>(
                    epilogue.d, element_index(epilogue.d, at.batch, m, 0) + n)) =
                    load_shared4(buffer +
                                 chunk_offset<COLUMNS, SWIZZLED>(item / CHUNKS, item % CHUNKS));
            }
        }
        __syncwarp();
    }

    const hopper_gemm_params &p;
    const hopper_epilogue &epilogue;
    const hopper_gemm_maps &maps;
    const uint32_t staging;
    const uint32_t consumer;
    const uint32_t first_row;
};
