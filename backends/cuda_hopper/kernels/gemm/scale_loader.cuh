// Fills the ring of scales, four K steps at a time, with a warp for each operand. A's go through
// TMA where their strides allow it. Entries for rows beyond the matrix scale only sums that are
// never stored.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

// One operand's scales for one tile. For ordinary loads the lanes lie along the steps first, so
// that either order in memory fills whole sectors.
template <int MAX_ENTRIES, int ROWS_PER_ENTRY>
class ScaleFetch
{
  public:
    DEVICE ScaleFetch(const hopper_gemm_params &p, const hopper_scale_table &table,
                      const ClusterPlace &place, RingCursor &slot, uint32_t batch, RowRange rows)
        : p(p), table(table), source(table.source), place(place), slot(slot), batch(batch),
          first_row(rows.begin), row_count(min(max(rows.end, rows.begin) - rows.begin, table.rows))
    {
    }

    DEVICE void by_loads() const
    {
        if (__builtin_expect(table.path == HOPPER_SCALES_CONVERTED, false)) {
            convert();
        } else if (MAX_ENTRIES > 64 && table.path == HOPPER_SCALES_PAIRS) {
            copy<2>();
        } else {
            copy<1>();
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
        uint32_t step = 0;
#pragma unroll 1
        do {
            slot.wait_until_empty();
            // Before the loop, this would have the tile's set-up sunk behind it.
            wait_for_previous_kernel();
            fill(step);
            slot.advance();
        } while ((step += HOPPER_SCALE_STEPS) < place.steps);
    }

    DEVICE void arrive() const
    {
        __syncwarp();
        barrier_arrive_if(elect_one(), slot.full());
    }

    // The second round of entries shows how far apart all the later ones are.
    template <int RUN>
    DEVICE void copy() const
    {
        constexpr int ROUND = Lane<RUN>::ROUND;
        constexpr int UNROLLED = MAX_ENTRIES < 64 ? MAX_ENTRIES : 64;
        const Lane<RUN> own(*this);
        const uint32_t block = divide(own.row, source.block_mn);
        const uint32_t next_block = divide(own.row + ROUND * ROWS_PER_ENTRY, source.block_mn);
        const int64_t spacing = (next_block - block) * source.values.stride_row * 4;
        const int64_t slot_stride = source.values.stride_col * (4 * HOPPER_SCALE_STEPS);
        const char *first =
            element_at<const char>(source.values, 4 * element_index(source.values, batch, block,
                                                                    place.first_step + own.step));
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

    // Any dtype and blocks, through registers.
    DEVICE void convert() const
    {
        constexpr int ROUND = Lane<1>::ROUND;
        constexpr int IN_FLIGHT = MAX_ENTRIES > 16 ? 4 : 1;
        const Lane<1> own(*this);
        for_each_slot([&](uint32_t step) {
            const uint32_t k = (place.first_step + step + own.step) * p.k_step;
            const int32_t rows = step + own.step < place.steps ? own.rows_left : 0;
            const int64_t first = element_index(source.values, batch, 0, divide(k, source.block_k));
#pragma unroll 1
            for (int32_t base = 0; base * ROWS_PER_ENTRY < rows; base += ROUND * IN_FLIGHT) {
                const auto entry = [&](int i) {
                    return (base + ROUND * i) * ROWS_PER_ENTRY < rows ? base + ROUND * i : base;
                };
                const auto index = [&](int i) {
                    return first + divide(own.row + entry(i) * ROWS_PER_ENTRY, source.block_mn) *
                                       source.values.stride_row;
                };
                float values[IN_FLIGHT];
                load_elements_or<IN_FLIGHT, true>(1.0F, source.values, index, values);
#pragma unroll
                for (int i = 0; i < IN_FLIGHT; i++) {
                    store_shared(slot.data() + own.offset + entry(i) * table.entry_bytes,
                                 values[i]);
                }
            }
            arrive();
        });
    }

    const hopper_gemm_params &p;
    const hopper_scale_table &table;
    const hopper_scale &source;
    const ClusterPlace &place;
    RingCursor &slot;
    const uint32_t batch;
    const uint32_t first_row;
    const uint32_t row_count;
};

template <typename Shape>
DEVICE void load_a_scales(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                          const ClusterPlace &place, const Tile &tile, RingPosition &position)
{
    RingCursor slot(p.scales, position);
    const ScaleFetch<Shape::MAX_TILE_M, 1> fetch(p, p.a_scale, place, slot, tile.batch,
                                                 {tile.m, tile.m_end});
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
                          RingPosition &position)
{
    constexpr int GROUP = Shape::WEIGHT_GROUP;
    RingCursor slot(p.scales, position);
    ScaleFetch<Shape::MAX_TILE_N / GROUP, GROUP>(p, p.b_scale, place, slot, tile.batch,
                                                 {tile.n, p.n})
        .by_loads();
    position = slot;
}
