// A consumer warp's part of a tile, as the pieces of 16x64 that TMA stores from its staging.
#pragma once

#include "patch_store.cuh"

template <typename Shape>
struct Pieces {
    static constexpr uint32_t IN_ROW = hopper_pieces(HOPPER_MMA_ROWS, Shape::WIDTH);
    static constexpr uint32_t COUNT = Shape::ROW_BLOCKS * IN_ROW;
    static constexpr uint32_t ROW_SPAN = (Shape::ROW_BLOCKS - 1) * HOPPER_MMA_ROWS + HOPPER_PATCH;
    static constexpr uint32_t REST = Shape::WIDTH % HOPPER_PIECE_COLUMNS;

    static DEVICE bool is_rest(uint32_t piece) { return REST != 0 && piece % IN_ROW == IN_ROW - 1; }

    // Whether TMA can store the part. It stops at the matrix's last row but not at a group's, and
    // rows leave in steps of 16 bytes. C is read without a check of its edges.
    static DEVICE bool fit(const hopper_gemm_params &p, const Tile &own)
    {
        const bool whole_rows = own.m + ROW_SPAN <= own.m_end;
        const bool whole_columns = own.n + Shape::WIDTH <= p.n;
        if (p.epilogue.c.data != nullptr) {
            return p.epilogue.c.vectorised & whole_rows & whole_columns;
        }
        const bool clean_end = whole_rows | (own.m >= own.m_end) | (own.m_end == p.m);
        return clean_end & (whole_columns | (p.n % 8 == 0));
    }

    // A whole piece is swizzled, and a row's rest is plain. `pairs` are all of the part's.
    static DEVICE void stage(uint32_t piece, const uint32_t *pairs, uint32_t lane, uint32_t buffer)
    {
        const uint32_t line = lane % 16;
        const uint32_t columns = is_rest(piece) ? REST : HOPPER_PIECE_COLUMNS;
        const uint32_t first =
            piece / IN_ROW * Shape::WIDTH + piece % IN_ROW * HOPPER_PIECE_COLUMNS;
#pragma unroll
        for (uint32_t patch = 0; patch < columns / HOPPER_PATCH; patch++) {
            const uint32_t chunk = (2 * patch + lane / 16) ^ (is_rest(piece) ? 0 : line % 8);
            store_matrices(buffer + line * columns * 2 + chunk * 16, pairs + first / 4 + patch * 4);
        }
    }

    // Sends a piece of each of WARPS neighbouring warps, but for those that start at `rows_end` or
    // later. A whole warp calls this behind a fence for asynchronous readers, and commits
    // afterwards.
    template <int WARPS>
    static DEVICE void send(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                            const Tile &first, uint32_t rows_end, uint32_t piece, uint32_t buffer)
    {
        const CUtensorMap &map = pin_map(is_rest(piece) ? maps.d_rest : maps.d);
        const uint32_t m = first.m + piece / IN_ROW * HOPPER_MMA_ROWS;
        const uint32_t n = first.n + piece % IN_ROW * HOPPER_PIECE_COLUMNS;
        const uint32_t batch = first.batch * p.epilogue.batched;
        const uint64_t policy = p.epilogue.cache_policy;
        const auto send_warp = [&](uint32_t warp) {
            if (elect_one()) {
                start_tma_store(map, {n, m + warp * HOPPER_PATCH, batch},
                                buffer + warp * COUNT * HOPPER_PIECE_BYTES, policy);
            }
        };
        if (__builtin_expect(first.m + (WARPS - 1) * HOPPER_PATCH < rows_end, true)) {
#pragma unroll
            for (uint32_t warp = 0; warp < WARPS; warp++) {
                send_warp(warp);
            }
        } else if constexpr (WARPS > 1) {
#pragma unroll 1
            for (uint32_t warp = 0; first.m + warp * HOPPER_PATCH < rows_end; warp++) {
                send_warp(warp);
            }
        }
    }
};

DEVICE void wait_for_staging()
{
    wait_for_tma_stores<0>();
    __syncwarp();
}

// Lets a loader send the previous tile, piece by piece over this one's steps. No barrier is added:
// a stage that this tile has emptied proves the previous one staged, and the consumers cannot end
// this tile before its last stage is filled, which waits until the staging is free.
template <typename Shape>
class PacedSender
{
  public:
    DEVICE PacedSender(const hopper_gemm_params &p, const hopper_gemm_maps &maps, const Tile &tile,
                       bool sends)
        : p(p), maps(maps), tile(tile),
          due(SENDS && sends && p.epilogue.pace != 0 ? p.stages.slots : NEVER),
          last_step(due != NEVER ? p.least_steps - 1 : NEVER)
    {
    }

    DEVICE void before_fill(uint32_t step) const
    {
        if (SENDS && __builtin_expect(step == last_step, false)) {
            commit_tma_stores();
            wait_for_staging();
        }
    }

    DEVICE void after_fill(uint32_t step)
    {
        if (!SENDS || __builtin_expect(step != due, true)) {
            return;
        }
        if (sent == 0) {
            fence_for_async_readers();
        }
        const uint32_t end = min(sent + p.epilogue.burst, ALL);
#pragma unroll 1
        do {
            send(sent / Pieces<Shape>::COUNT, sent % Pieces<Shape>::COUNT);
        } while (++sent < end);
        due = sent < ALL ? due + p.epilogue.pace : NEVER;
    }

  private:
    static constexpr bool SENDS = Shape::STAGES_STORES && !Shape::HOLDS_TILE;
    static constexpr uint32_t ALL = Shape::CONSUMERS * Pieces<Shape>::COUNT;
    static constexpr uint32_t NEVER = UINT32_MAX;

    // One piece of each of a consumer's warps. The host paces only stores without C whose columns
    // end on 16 bytes, so a part fits unless a group ends in it.
    DEVICE void send(uint32_t consumer, uint32_t piece) const
    {
        const uint32_t rows_end =
            tile.m_end == p.m ? p.m : tile.m_end - min(tile.m_end, Pieces<Shape>::ROW_SPAN - 1);
        const Tile part = shifted(tile, warp_corner<Shape>(p, consumer * 4));
        const uint32_t buffer = warp_staging(p, consumer * 4) + piece * HOPPER_PIECE_BYTES;
        Pieces<Shape>::template send<4>(p, maps, part, rows_end, piece, buffer);
    }

    const hopper_gemm_params &p;
    const hopper_gemm_maps &maps;
    const Tile tile;
    uint32_t due;
    const uint32_t last_step;
    uint32_t sent = 0;
};
