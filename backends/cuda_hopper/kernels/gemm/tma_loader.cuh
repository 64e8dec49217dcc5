// The two warps that fill the stage ring through TMA, one for each operand. Every instruction here
// takes a cycle from the tensor cores, so a tile's set-up is done once and the loops only add.
#pragma once

#include "pieces.cuh"

// This CTA's loads of one operand for one tile.
template <typename Shape>
class OperandLoad
{
  public:
    DEVICE OperandLoad(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                       const ClusterPlace &place, bool for_a, const Tile &tile)
        : p(p), map(pin_map(maps.early[which(p, for_a, tile)])),
          operand(p.operands[which(p, for_a, tile)]), steps(place.steps),
          pair_ranks(3U << (place.split * 2)), row(for_a ? tile.m : tile.n),
          k(place.first_step * p.k_step), batch(tile.batch * operand.batched)
    {
        // A multicast operand is halved across its lines: along the rows, or else along K.
        const uint32_t first_line = place.pair_rank * operand.half_lines;
        (mn_major() ? k : row) += first_line;
        first_slot = shared_base() + operand.block_offset + first_line * HOPPER_BLOCK_BYTES;
    }

    // The whole warp runs these loops: a wait by one lane alone would cost all the producers their
    // uniform registers. The ring's first lap waits for no stage.
    template <bool MULTICAST>
    DEVICE void fill_first_lap()
    {
        uint32_t to = first_slot;
        uint32_t full = RingCursor(p.stages).full();
        uint32_t step = 0;
        if (Shape::SHARES_UNIT && operand.prefetches) {
            prefetch_first_lap();
        }
        wait_for_operand();
#pragma unroll 1
        do {
            fill<MULTICAST>(to, full);
            hand_over_at(step);
            to += p.stages.slot_bytes;
            full += RingPosition::STRIDE;
        } while (++step < lap());
    }

    // Takes over from the first lap, or else does what that would have done first.
    DEVICE uint32_t begin_first_tile(bool opened, RingCursor &stage)
    {
        if (!opened) {
            wait_for_operand();
            hand_over_at(0);
            return 0;
        }
        stage.skip(lap());
        k += lap() * p.k_step;
        return lap();
    }

    template <bool MULTICAST>
    DEVICE void fill_stages(RingCursor &stage, uint32_t step, PacedSender<Shape> &sender)
    {
#pragma unroll 1
        for (; step < steps; step++, stage.advance()) {
            stage.wait_until_empty();
            sender.before_fill(step);
            fill<MULTICAST>(first_slot + stage.distance(), stage.full());
            if constexpr (Shape::SHARES_UNIT) {
                hand_over_at(step);
            }
            sender.after_fill(step);
        }
    }

    DEVICE bool multicasts() const { return operand.half_lines != 0; }

  private:
    static DEVICE uint32_t which(const hopper_gemm_params &p, bool for_a, const Tile &tile)
    {
        return for_a ? HOPPER_A + (tile.m >= p.first_short_row) : HOPPER_B;
    }

    DEVICE bool mn_major() const { return !Shape::FP8 && operand.mn_major; }
    DEVICE uint32_t lap() const { return min(steps, p.stages.slots); }

    DEVICE void wait_for_operand() const
    {
        if (operand.waits) {
            wait_for_previous_kernel();
        }
    }

    // L2 is coherent, so this is right even while the previous kernel writes the operand.
    DEVICE void prefetch_first_lap() const
    {
        const uint32_t end = k + lap() * p.k_step;
        uint32_t at = k;
#pragma unroll 1
        do {
            if (elect_one()) {
                tma_prefetch(map, mn_major() ? uint3{row, at, batch} : uint3{at, row, batch},
                             operand.cache_policy);
            }
        } while ((at += Shape::BLOCK_K) < end);
    }

    template <bool MULTICAST>
    DEVICE void fill(uint32_t to, uint32_t full)
    {
        uint32_t block = 0;
#pragma unroll 1
        do {
            load_block<MULTICAST>(to, full);
            k += Shape::BLOCK_K;
            to += p.block_bytes;
        } while (!Shape::FP8 && ++block < p.blocks_per_stage);
        if (elect_one()) {
            barrier_arrive_expecting(full, operand.stage_bytes);
        }
    }

    DEVICE void hand_over_at(uint32_t step) const
    {
        if (step == operand.handover_step) {
            let_next_kernel_start();
        }
    }

    template <bool MULTICAST>
    DEVICE void load_block(uint32_t to, uint32_t full) const
    {
        if (!mn_major()) {
            load_box<MULTICAST>({k, row, batch}, to, full);
            return;
        }
        uint32_t first = 0;
#pragma unroll 1
        do {
            load_box<MULTICAST>({row + first, k, batch}, to + first * HOPPER_BLOCK_BYTES, full);
        } while ((first += HOPPER_MMA_ROWS) < operand.tile_rows);
    }

    template <bool MULTICAST>
    DEVICE void load_box(uint3 at, uint32_t to, uint32_t full) const
    {
        if (elect_one()) {
            if constexpr (MULTICAST) {
                tma_load_multicast(to, map, at, full, pair_ranks, operand.cache_policy);
            } else {
                tma_load(to, map, at, full, operand.cache_policy);
            }
        }
    }

    const hopper_gemm_params &p;
    const CUtensorMap &map;
    const hopper_tma_operand operand;
    const uint32_t steps;
    const uint16_t pair_ranks;
    uint32_t row;
    uint32_t k;
    const uint32_t batch;
    uint32_t first_slot;
};

// The shortest way from a kernel's start to its first loads, which for a short launch are all.
template <typename Shape>
DEVICE void open_stages(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                        const ClusterPlace &place, bool for_a)
{
    const Tile tile = first_band_tile(p, place);
    OperandLoad<Shape> load(p, maps, place, for_a, tile);
    if (for_a && elect_one()) {
        record_tile(p, 0, tile);
    }
    await_barriers(p, true);
    if (__builtin_expect(!starts_in_first_band(p, place), false)) {
        return;
    }
    if (load.multicasts()) {
        load.template fill_first_lap<true>();
    } else {
        load.template fill_first_lap<false>();
    }
}

// A's loader also records the tile, and B's sends the previous one.
template <typename Shape>
DEVICE void load_stages(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                        const ClusterPlace &place, bool for_a, const Tile &tile,
                        const Tile &previous, uint32_t ordinal, RingPosition &position)
{
    const bool opened = ordinal == 0 && starts_in_first_band(p, place);
    if (for_a && !opened && elect_one()) {
        record_tile(p, ordinal, tile);
    }
    OperandLoad<Shape> load(p, maps, place, for_a, tile);
    PacedSender<Shape> sender(p, maps, previous, !for_a && ordinal > 0);
    RingCursor stage(p.stages, position);
    const uint32_t step = ordinal == 0 ? load.begin_first_tile(opened, stage) : 0;
    if (load.multicasts()) {
        load.template fill_stages<true>(stage, step, sender);
    } else {
        load.template fill_stages<false>(stage, step, sender);
    }
    position = stage;
}

// The other CTA's consumers still arrive on this one's barriers.
DEVICE void outlive_partner(const hopper_gemm_params &p, RingPosition position)
{
    RingCursor stage(p.stages, position);
#pragma unroll 1
    for (uint32_t slot = 0; slot < p.stages.slots; slot++, stage.advance()) {
        stage.wait_until_empty();
    }
}
