// The fast way out for 16-bit D. Each warp stages its own 16 rows and stores them through TMA, so
// the epilogue has no barrier, and one consumer's can run under the other's main loop.
#pragma once

#include "patch_store.cuh"

template <typename Shape>
class TmaStore
{
  public:
    DEVICE TmaStore(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t staging)
        : p(p), epilogue(p.epilogue), maps(maps), staging(staging)
    {
    }

    // TMA stops at the matrix's edges, in steps of 16 bytes, but not at the end of a group.
    DEVICE bool takes(const Tile &corner) const
    {
        constexpr uint32_t ROWS = (Shape::ROW_BLOCKS - 1) * HOPPER_MMA_ROWS + HOPPER_PATCH;
        const bool whole_rows = corner.m + ROWS <= corner.m_end;
        const bool whole_columns = corner.n + Shape::WIDTH <= p.n;
        if (epilogue.tma_columns == 0) {
            return false;
        }
        if (epilogue.c.data != nullptr) {
            return epilogue.c.vectorised && whole_rows && whole_columns;
        }
        return (whole_rows || corner.m_end == p.m) && (whole_columns || p.n % 8 == 0);
    }

    DEVICE void store(const Tile &corner, float *sums)
    {
        const bool bf16 = epilogue.d.dtype == GEMMRT_BF16;
        uint32_t pairs[Shape::ACCUMULATORS / 2];
        if (epilogue.has_terms) {
            apply_column_terms(corner, sums);
            if (epilogue.c.data != nullptr) {
                add_c(corner, sums);
            }
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        } else {
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        }
        if (epilogue.tma_columns == 64) {
            store_pieces<64>(corner, pairs);
        } else {
            store_pieces<32>(corner, pairs);
        }
    }

    // Needed before the staging memory is used for anything else, and before the CTA ends.
    DEVICE void drain() const
    {
        wait_for_tma_stores<0>();
        __syncwarp();
    }

  private:
    // Lanes load the terms of 32 columns at a time, and hand them to the lanes that need them.
    DEVICE void apply_column_terms(const Tile &corner, float *sums) const
    {
        constexpr int RUNS = (Shape::WIDTH + 31) / 32;
        float factors[RUNS];
        float biases[RUNS];
        const auto column = [&](int run) { return min(corner.n + run * 32 + lane_index(), p.n - 1); };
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
    DEVICE void store_pieces(const Tile &corner, const uint32_t *pairs)
    {
        constexpr int REST = Shape::WIDTH % COLUMNS;
#pragma unroll
        for (int rows = 0; rows < Shape::ROW_BLOCKS; rows++) {
            const uint32_t *row_pairs = pairs + rows * Shape::WIDTH / 4;
            const uint32_t m = corner.m + rows * HOPPER_MMA_ROWS;
#pragma unroll
            for (int column = 0; column < Shape::WIDTH - REST; column += COLUMNS) {
                store_piece<COLUMNS, COLUMNS>({corner.n + column, m, corner.batch},
                                              row_pairs + column / 4);
            }
            if constexpr (REST > 0) {
                store_piece<REST, COLUMNS>({corner.n + Shape::WIDTH - REST, m, corner.batch},
                                           row_pairs + (Shape::WIDTH - REST) / 4);
            }
        }
    }

    // A full piece is swizzled over its row's bytes; the narrower rest is plain.
    template <int COLUMNS, int BUFFER_COLUMNS>
    DEVICE void store_piece(uint3 at, const uint32_t *pairs)
    {
        constexpr bool FULL = COLUMNS == BUFFER_COLUMNS;
        const uint32_t piece = staging + buffer * HOPPER_PATCH * BUFFER_COLUMNS * 2;
        const uint32_t row_start = lane_index() % 16 * COLUMNS * 2;
        const uint32_t swizzle = FULL ? row_start / 128 % (COLUMNS / 8) : 0;
        buffer = (buffer + 1) & (epilogue.tma_buffers - 1);
        if (epilogue.tma_buffers == 2) {
            wait_for_tma_stores<1>();
        } else {
            wait_for_tma_stores<3>();
        }
        __syncwarp();
#pragma unroll
        for (int patch = 0; patch < COLUMNS / HOPPER_PATCH; patch++) {
            const uint32_t chunk = (2 * patch + lane_index() / 16) ^ swizzle;
            store_matrices(piece + row_start + chunk * 16, pairs + patch * 4);
        }
        fence_for_async_readers();
        __syncwarp();
        if (elect_one()) {
            at.z *= epilogue.d.stride_batch != 0;
            tma_store(FULL ? maps.d : maps.d_rest, at, piece, epilogue.cache_policy);
        }
    }

    const hopper_gemm_params &p;
    const hopper_epilogue &epilogue;
    const hopper_gemm_maps &maps;
    const uint32_t staging;
    uint32_t buffer = 0;
};
