// Fills the ring of scales, four K steps at a time, with a warp for each operand. A's go through
// TMA where their strides allow it. Entries for rows beyond the matrix scale only sums that are
// never stored.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

// One operand's scales for one tile. For ordinary loads the lanes lie along the steps first, so
// that either order in memory fills whole sectors.
template <int MAX_ENTRIES, int ROWS_PER_ENTRY, bool OPENS>
class ScaleFetch
{
  public:
    DEVICE ScaleFetch(const hopper_gemm_params &p, const hopper_scale_table &table,
                      const ClusterPlace &place, RingCursor &slot, uint32_t batch, RowRange rows,
                      uint32_t first_step)
        : p(p), table(table), source(table.source), place(place), slot(slot), batch(batch),
          first_step(first_step), first_row(rows.begin),
          row_count(min(max(rows.end, rows.begin) - rows.begin, table.rows))
    {
    }

    DEVICE void by_loads() const
    {
        if (__builtin_expect(table.path == HOPPER_SCALES_CONVERTED, false)) {
            convert();
        } else if (__builtin_expect(table.path == HOPPER_SCALES_CODES, false)) {
            widen_codes();
        } else if (ROWS_PER_ENTRY == 1 && table.path == HOPPER_SCALES_PAIRS) {
            by_copies<2>();
        } else {
            by_copies<1>();
        }
    }

    DEVICE void by_tma(const CUtensorMap &map) const
    {
        const uint32_t matrix = source.values.stride_batch != 0 ? batch : 0;
        for_each_slot([&](uint32_t step) {
            const uint32_t block = table.step_bytes != 0 ? place.first_step + step : 0;
            const uint3 at = table.path == HOPPER_SCALES_TMA_ROWS ? uint3{block, first_row, matrix}
                                                                  : uint3{first_row, block, matrix};
            if (elect_one()) {
                tma_load(slot.data() + table.offset, map, at, slot.full(), HOPPER_EVICT_NORMAL);
                barrier_arrive_expecting(slot.full(), table.bytes);
            }
        });
    }

    // The second round of entries shows how far apart all the later ones are.
    template <int RUN>
    DEVICE void by_copies() const
    {
        constexpr int ROUND = Lane<RUN>::ROUND;
        constexpr int UNROLLED = MAX_ENTRIES < 64 ? MAX_ENTRIES : 64;
        const Lane<RUN> own(*this);
        const uint32_t block = divide(own.row, source.block_mn);
        const uint32_t next_block = divide(own.row + ROUND * ROWS_PER_ENTRY, source.block_mn);
        const int64_t spacing = (next_block - block) * source.values.stride_row * 4;
        const int64_t slot_stride = source.values.stride_col * (4 * HOPPER_SCALE_STEPS);
        const char *first = element_at<const char>(
            source.values, 4 * element_index(source.values, batch, block,
                                             place.first_step + first_step + own.step));
        if constexpr (OPENS) {
            asm volatile("" : "+l"(first)); // or it would be worked out after the wait
        }
        for_each_slot([&](uint32_t step) {
            const char *from = first;
            uint32_t to = slot.data() + own.offset;
            int32_t rows = step + own.step < place.steps ? own.rows_left : 0;
            uint32_t done = 0;
#pragma unroll 1
            do {
#pragma unroll
                for (int entry = 0; entry < UNROLLED; entry += ROUND) {
                    copy_async_if<4 * RUN>(entry * ROWS_PER_ENTRY < rows, to, from);
                    from = add_bytes(from, spacing);
                    to += ROUND * (RUN == 2 ? 4 * HOPPER_SCALE_STEPS : table.entry_bytes);
                }
                rows -= UNROLLED * ROWS_PER_ENTRY;
            } while (MAX_ENTRIES > UNROLLED && (done += UNROLLED * ROWS_PER_ENTRY) < row_count);
            first = add_bytes(first, slot_stride);
            barrier_await_copies(slot.full());
            arrive();
        });
    }

  private:
    // A lane takes RUN steps of an entry, and the warp a round of entries at a time.
    template <int RUN>
    struct Lane {
        static constexpr int PER_ENTRY = HOPPER_SCALE_STEPS / RUN;
        static constexpr int ROUND = 32 / PER_ENTRY;
        uint32_t step;
        uint32_t row;
        uint32_t offset;
        int32_t rows_left;

        DEVICE explicit Lane(const ScaleFetch &fetch) : step(lane_index() % PER_ENTRY * RUN)
        {
            const hopper_scale_table &table = fetch.table;
            const uint32_t entry = lane_index() / PER_ENTRY;
            row = fetch.first_row + entry * ROWS_PER_ENTRY;
            offset = table.offset + entry * table.entry_bytes + step * table.step_bytes;
            rows_left =
                table.step_bytes == 0 && step != 0 ? 0 : fetch.row_count - entry * ROWS_PER_ENTRY;
        }
    };

    template <typename Fill>
    DEVICE void for_each_slot(Fill fill) const
    {
        if constexpr (OPENS) {
            wait_for_previous_kernel();
            fill(0);
        } else {
#pragma unroll 1
            for (uint32_t step = first_step; step < place.steps; step += HOPPER_SCALE_STEPS) {
                slot.wait_until_empty();
                // Before the loop, this would have the tile's set-up sunk behind it.
                wait_for_previous_kernel();
                fill(step);
                slot.advance();
            }
        }
    }

    DEVICE void arrive() const
    {
        __syncwarp();
        barrier_arrive_if(elect_one(), slot.full());
    }

    // For the rare paths, whose addresses would otherwise hold registers from tile to tile.
    DEVICE uint32_t lane_anew() const { return lane_index() + p.zero; }

    // A word holds all the steps of an entry. Where there are more than 32 entries, each is a row.
    DEVICE void widen_codes() const
    {
        constexpr int ROUND = 32 * ROWS_PER_ENTRY;
        constexpr int IN_FLIGHT = MAX_ENTRIES < 128 ? (MAX_ENTRIES + 31) / 32 : 4;
        const uint32_t lane = lane_anew();
        const uint32_t block = divide(first_row + lane * ROWS_PER_ENTRY, source.block_mn);
        const char *first = element_at<const char>(
            source.values, element_index(source.values, batch, block, place.first_step));
        for_each_slot([&](uint32_t step) {
            const char *from = first + step;
            uint32_t to = slot.data() + table.offset + lane * table.entry_bytes;
#pragma unroll 1
            for (int32_t rows = row_count - lane * ROWS_PER_ENTRY; rows > 0;
                 rows -= IN_FLIGHT * ROUND) {
                uint32_t words[IN_FLIGHT];
#pragma unroll
                for (int i = 0; i < IN_FLIGHT; i++) {
                    words[i] = i * ROUND < rows ? *reinterpret_cast<const uint32_t *>(from) : 0;
                    from = add_bytes(from, 32 * source.values.stride_row);
                }
#pragma unroll
                for (int i = 0; i < IN_FLIGHT && i * ROUND < rows; i++) {
#pragma unroll
                    for (int byte = 0; byte < HOPPER_SCALE_STEPS; byte++) {
                        store_shared(to + byte * table.step_bytes,
                                     widen_e8m0(words[i] >> 8 * byte & 0xFF));
                    }
                    to += 32 * table.entry_bytes;
                }
            }
            arrive();
        });
    }

    // Any dtype and blocks, through registers. A lane takes all the steps of an entry.
    DEVICE void convert() const
    {
        for_each_slot([&](uint32_t step) {
            const auto column = [&](int i) {
                const uint32_t k = (place.first_step + min(step + i, place.steps - 1)) * p.scale_k;
                return divide(k, source.block_k) * source.values.stride_col;
            };
#pragma unroll 1
            for (uint32_t entry = lane_anew(); entry * ROWS_PER_ENTRY < row_count; entry += 32) {
                const uint32_t block = divide(first_row + entry * ROWS_PER_ENTRY, source.block_mn);
                const int64_t first = element_index(source.values, batch, block, 0);
                float values[HOPPER_SCALE_STEPS];
                load_elements_or<HOPPER_SCALE_STEPS, true>(
                    1.0F, source.values, [&](int i) { return first + column(i); }, values);
                const uint32_t to = slot.data() + table.offset + entry * table.entry_bytes;
#pragma unroll
                for (int i = 0; i < HOPPER_SCALE_STEPS; i++) {
                    store_shared(to + i * table.step_bytes, values[i]);
                }
            }
            arrive();
        });
    }

    const hopper_gemm_params &p;
    const hopper_scale_table &table;
    const hopper_scale &source;
    const ClusterPlace place;
    RingCursor &slot;
    const uint32_t batch;
    const uint32_t first_step;
    const uint32_t first_row;
    const uint32_t row_count;
};

template <typename Shape, bool OPENS>
DEVICE auto a_scale_fetch(const hopper_gemm_params &p, const ClusterPlace &place, RingCursor &slot,
                          const Tile &tile, uint32_t first_step)
{
    return ScaleFetch<Shape::MAX_TILE_M, 1, OPENS>(p, p.a_scale, place.of_scales<Shape>(p), slot,
                                                   tile.batch, {tile.m, tile.m_end}, first_step);
}

template <typename Shape, bool OPENS>
DEVICE auto b_scale_fetch(const hopper_gemm_params &p, const ClusterPlace &place, RingCursor &slot,
                          const Tile &tile, uint32_t first_step)
{
    constexpr int GROUP = Shape::WEIGHT_GROUP;
    return ScaleFetch<Shape::MAX_TILE_N / GROUP, GROUP, OPENS>(
        p, p.b_scale, place.of_scales<Shape>(p), slot, tile.batch, {tile.n, p.n}, first_step);
}

// Replies come in order, so scales that are asked for after the first stages arrive after them all.
// The usual layouts get their first slot by a short way. True if this one did.
template <typename Shape>
DEVICE bool open_scales(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                        const ClusterPlace &place, bool for_a)
{
    const Tile tile = first_band_tile(p, place);
    RingCursor slot(p.scales);
    await_barriers(p, false);
    if (!starts_in_first_band(p, place)) {
        return false;
    }
    const auto a = a_scale_fetch<Shape, true>(p, place, slot, tile, 0);
    if (!for_a && p.b_scale.path == HOPPER_SCALES_SINGLES) {
        b_scale_fetch<Shape, true>(p, place, slot, tile, 0).template by_copies<1>();
    } else if (for_a && Shape::SCALES_BY_TMA && hopper_scales_by_tma(p.a_scale.path)) {
        a.by_tma(maps.early[HOPPER_A_SCALE]);
    } else if (for_a && Shape::CONSUMERS < 3 && p.a_scale.path == HOPPER_SCALES_SINGLES) {
        a.template by_copies<1>();
    } else if (for_a && !Shape::SWAPPED && p.a_scale.path == HOPPER_SCALES_PAIRS) {
        a.template by_copies<2>();
    } else {
        return false;
    }
    return true;
}

template <typename Shape>
DEVICE void load_a_scales(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                          const ClusterPlace &place, const Tile &tile, uint32_t first_step,
                          RingPosition &position)
{
    RingCursor slot(p.scales, position);
    const auto fetch = a_scale_fetch<Shape, false>(p, place, slot, tile, first_step);
    // A group may start at a row that TMA cannot.
    const hopper_scale_path path = p.a_scale.path;
    if (Shape::SCALES_BY_TMA && (path == HOPPER_SCALES_TMA_ROWS ||
                                 (path == HOPPER_SCALES_TMA_COLUMNS && tile.m % 4 == 0))) {
        fetch.by_tma(maps.early[HOPPER_A_SCALE]);
    } else {
        fetch.by_loads();
    }
    position = slot;
}

template <typename Shape>
DEVICE void load_b_scales(const hopper_gemm_params &p, const ClusterPlace &place, const Tile &tile,
                          uint32_t first_step, RingPosition &position)
{
    RingCursor slot(p.scales, position);
    b_scale_fetch<Shape, false>(p, place, slot, tile, first_step).by_loads();
    position = slot;
}
