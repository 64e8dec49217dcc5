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
        : p(p), epilogue(p.epilogue), maps(maps), staging(staging),
          consumer(Shape::CONSUMERS > 1 ? warp / 4 : 0), first_row(warp % 4 * HOPPER_PATCH)
    {
    }

    // Rows leave in steps of 16 bytes, and C is read without a check of its edges.
    DEVICE bool takes(const Tile &corner) const
    {
        const bool whole_rows = corner.m + Shape::ROW_BLOCKS * HOPPER_MMA_ROWS <= corner.m_end;
        const bool whole_columns = corner.n + Shape::WIDTH <= p.n;
        const bool has_c = epilogue.c.data != nullptr;
        const bool c_fits = epilogue.c.vectorised & whole_rows & whole_columns;
        const bool inside = (corner.m < corner.m_end) & (corner.n < p.n);
        return inside & (whole_columns | (p.n % 8 == 0)) & (!has_c | c_fits);
    }

    DEVICE void store(const Tile &corner, float *sums) const
    {
        const bool bf16 = epilogue.d.dtype == GEMMRT_BF16;
        uint32_t pairs[Shape::ACCUMULATORS / 2];
        // Each branch narrows by itself: joining them first would cost a copy of every sum.
        if (__builtin_expect(epilogue.has_terms, false)) {
            apply_column_terms(corner, sums);
            if (epilogue.c.data != nullptr) {
                add_c(shifted(corner, {first_row, 0}), sums);
            }
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        } else {
            narrow_pairs<Shape::ACCUMULATORS / 2>(sums, bf16, pairs);
        }
        if (epilogue.tma_columns == 32) {
            store_pieces<32, 2>(corner, pairs);
        } else if (epilogue.tma_buffers == 2) {
            store_pieces<64, 2>(corner, pairs);
        } else {
            store_pieces<64, 4>(corner, pairs);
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

    // Piece i of a tile cut into COLUMNS: a whole one is swizzled over its row's bytes, and the
    // narrower rest of a row is plain.
    template <int COLUMNS>
    struct Piece {
        static constexpr int IN_ROW = (Shape::WIDTH + COLUMNS - 1) / COLUMNS;
        static constexpr int COUNT = Shape::ROW_BLOCKS * IN_ROW;
        uint32_t row;
        uint32_t column;
        uint32_t columns;
        uint32_t buffer;

        DEVICE Piece(uint32_t i, uint32_t staging, uint32_t buffers)
            : row(i / IN_ROW * HOPPER_MMA_ROWS), column(i % IN_ROW * COLUMNS),
              columns(min(COLUMNS, Shape::WIDTH - column)),
              buffer(staging + i % buffers * HOPPER_MMA_ROWS * COLUMNS * 2)
        {
        }

        DEVICE bool whole() const { return Shape::WIDTH % COLUMNS == 0 || columns == COLUMNS; }

        DEVICE uint32_t chunk_address(uint32_t line, uint32_t chunk) const
        {
            const uint32_t start = line * columns * 2;
            return buffer + start + (whole() ? chunk ^ start / 128 % (COLUMNS / 8) : chunk) * 16;
        }
    };

    // The fence is slow, so the first one covers all the buffers. Later pieces follow singly, each
    // as its buffer comes free.
    template <int COLUMNS, int BUFFERS>
    DEVICE void store_pieces(const Tile &corner, const uint32_t *pairs) const
    {
        constexpr int COUNT = Piece<COLUMNS>::COUNT;
        drain();
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const Piece<COLUMNS> piece(i, staging, BUFFERS);
            if (i >= BUFFERS) {
                wait_for_tma_stores<BUFFERS - 1>();
                sync_warpgroup(consumer);
            }
#pragma unroll
            for (int patch = 0; patch < piece.columns / HOPPER_PATCH; patch++) {
                const int first = (piece.row / HOPPER_MMA_ROWS * Shape::WIDTH + piece.column) / 4;
                store_matrices(piece.chunk_address(first_row + lane_index() % 16,
                                                   2 * patch + lane_index() / 16),
                               pairs + first + patch * 4);
            }
            if (i >= BUFFERS - 1 || i == COUNT - 1) {
                send_pieces<COLUMNS, BUFFERS>(corner, i < BUFFERS ? 0 : i, i + 1);
            }
        }
    }

    template <int COLUMNS, int BUFFERS>
    DEVICE void send_pieces(const Tile &corner, int first, int end) const
    {
        // TMA stops at the edge of the matrix, but not at the end of a group.
        if (__builtin_expect((corner.m + Shape::ROW_BLOCKS * HOPPER_MMA_ROWS > corner.m_end) &
                                 (corner.m_end != p.m),
                             false)) {
            __syncwarp();
#pragma unroll 1
            for (int i = first; i < end; i++) {
                copy_rows(corner, Piece<COLUMNS>(i, staging, BUFFERS));
            }
            return;
        }
        fence_for_async_readers();
        sync_warpgroup(consumer);
        if (first_row == 0 && elect_one()) {
            const uint32_t batch = epilogue.d.stride_batch != 0 ? corner.batch : 0;
#pragma unroll
            for (int i = first; i < end; i++) {
                const Piece<COLUMNS> piece(i, staging, BUFFERS);
                tma_store(piece.whole() ? maps.d : maps.d_rest,
                          {corner.n + piece.column, corner.m + piece.row, batch}, piece.buffer,
                          epilogue.cache_policy);
            }
        }
    }

    template <int COLUMNS>
    DEVICE void copy_rows(const Tile &corner, const Piece<COLUMNS> &piece) const
    {
        constexpr uint32_t CHUNKS = COLUMNS / 8;
        const uint32_t chunk = lane_index() % CHUNKS;
        const uint32_t n = corner.n + piece.column + chunk * 8;
        const uint32_t m = corner.m + piece.row;
#pragma unroll 1
        for (uint32_t line = first_row + lane_index() / CHUNKS; line < first_row + HOPPER_PATCH;
             line += 32 / CHUNKS) {
            if (m + line < corner.m_end && n < p.n && chunk * 8 < piece.columns) {
                const int64_t index = element_index(epilogue.d, corner.batch, m + line, 0) + n;
                *reinterpret_cast<uint4 *>(element_at<uint16_t>(epilogue.d, index)) =
                    load_shared4(piece.chunk_address(line, chunk));
            }
        }
    }

    const hopper_gemm_params &p;
    const hopper_epilogue &epilogue;
    const hopper_gemm_maps &maps;
    const uint32_t staging;
    const uint32_t consumer;
    const uint32_t first_row;
};
