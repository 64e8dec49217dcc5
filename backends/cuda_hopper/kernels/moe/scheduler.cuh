// The warp that turns items of work into tiles. A CTA's first item is its own number. It claims
// each later one as late as it can, so that items start in their order however long each takes.
#pragma once

#include "choices.cuh"
#include "pipeline.cuh"

template <int WIDTH>
class Scheduler
{
  public:
    DEVICE explicit Scheduler(const moe_gemm_params &p) : p(p), schedule(p.schedule), cursor{p} {}

    DEVICE void run()
    {
        // The second product starts only once the first has passed this wait.
        if (p.product.gated) {
            wait_for_previous_kernel();
        }
        if (schedule.hands_over_early) {
            let_next_kernel_start();
        }
#pragma unroll 1
        for (uint32_t item = blockIdx.x;; item = gridDim.x + claim()) {
            const Tile tile = find_tile(item);
            publish(tile);
            if (tile.pairs == 0) {
                return;
            }
            barrier_wait(asking_barrier(p), (cursor.count - 1) % 2);
        }
    }

  private:
    static constexpr int LANE_PAIRS = (WIDTH + 31) / 32;

    DEVICE uint32_t claim() const
    {
        const uint32_t claimed = lane_index() == 0 ? atomicAdd(schedule.claimed_items, 1) : 0;
        return uniform(claimed);
    }

    // A band's items take all its tiles through one column, then through the next.
    DEVICE Tile find_tile(uint32_t item)
    {
        const uint32_t job = divide(item, schedule.by_splits);
        const uint32_t ordinal = divide(job, schedule.by_columns);
        const moe_band band =
            ordinal < p.routing.most_tiles ? load_band(p.routing, ordinal) : moe_band{};
        if (band.pairs == 0) {
            return {};
        }
        const uint32_t tiles = (band.pairs - 1) / p.routing.width + 1;
        const uint32_t within = job - band.first_tile * schedule.columns;
        const uint32_t before = within % tiles * p.routing.width;
        const uint32_t pairs = min(band.pairs - before, p.routing.width);
#pragma unroll
        for (int i = 0; i < LANE_PAIRS; i++) {
            own_pairs[i] = __ldcg(p.routing.sorted_pairs + band.first_pair + before +
                                  min(lane_index() + 32 * i, pairs - 1));
        }
        const uint32_t split = item - job * schedule.splits;
        return {pairs,
                band.expert,
                within / tiles * MOE_PART_ROWS * (p.product.gated ? 1 : 2),
                divide(split * schedule.steps, schedule.by_splits),
                divide((split + 1) * schedule.steps, schedule.by_splits),
                tiles > 1,
                split,
                job};
    }

    DEVICE void publish(const Tile &tile)
    {
        barrier_wait(cursor.empty(), cursor.parity() ^ 1);
        if (lane_index() == 0) {
            cursor.tile() = tile;
        }
#pragma unroll
        for (int i = 0; i < LANE_PAIRS; i++) {
            if (lane_index() + 32 * i < tile.pairs) {
                cursor.pairs()[lane_index() + 32 * i] = own_pairs[i];
            }
        }
        barrier_arrive(cursor.full());
        cursor.count++;
    }

    const moe_gemm_params &p;
    const moe_schedule &schedule;
    TileCursor cursor;
    uint32_t own_pairs[LANE_PAIRS] = {};
};
