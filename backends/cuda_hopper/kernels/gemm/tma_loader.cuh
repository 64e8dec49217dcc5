// The two warps that fill the stage ring through TMA, one for each operand. Every instruction here
// takes a cycle from the tensor cores, so a tile's set-up is done once and the loops only add.
#pragma once

#include "pieces.cuh"

// This CTA's loads of one operand for one tile.
template <typename Shape>
class OperandLoad
{
  public:
    DEVICE OperandLoad(const hopper_gemm_params &p, const CUtensorMap &map,
                       const hopper_tma_operand &operand, const ClusterPlace &place,
                       uint32_t tile_row, uint32_t batch)
        : p(p), map(pin_map(map)), operand(operand), steps(place.steps),
          pair_ranks(3U << (place.split * 2)), row(tile_row), k(place.first_step * p.k_step),
          batch(batch * operand.batched)
    {
        // A multicast operand is halved across its lines: along the rows, or else along K.
        const uint32_t first_line = place.pair_rank * operand.half_lines;
        (mn_major() ? k : row) += first_line;
        first_slot = shared_base() + operand.block_offset + first_line * HOPPER_BLOCK_BYTES;
    }

    // The whole warp runs these loops: a wait by one lane alone would cost all the producers their
    // uniform registers.
    template <bool MULTICAST>
    DEVICE void fill_stages(RingCursor &stage, bool first_tile, PacedSender<Shape> &sender)
    {
        uint32_t step = 0;
        if (first_tile) {
            // The ring's first lap waits for no stage. For a short launch it is all there is.
            const uint32_t lap = min(steps, p.stages.slots);
            uint32_t to = first_slot;
            uint32_t full = stage.full();
            if (operand.waits) {
                wait_for_previous_kernel();
            }
#pragma unroll 1
            do {
                fill<MULTICAST>(to, full);
                hand_over_at(step);
                to += p.stages.slot_bytes;
                full += RingPosition::STRIDE;
            } while (++step < lap);
            stage.skip(lap);
        }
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

  private:
    DEVICE bool mn_major() const { return !Shape::FP8 && operand.mn_major; }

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

// A's loader also records the tile, and B's sends the previous one.
template <typename Shape>
DEVICE void load_stages(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                        const ClusterPlace &place, bool for_a, const Tile &tile,
                        const Tile &previous, uint32_t ordinal, RingPosition &position)
{
    const uint32_t which = for_a ? HOPPER_A + (tile.m >= p.first_short_row) : HOPPER_B;
    if (for_a && elect_one()) {
        record_tile(p, ordinal, tile);
    }
    OperandLoad<Shape> load(p, maps.early[which], p.operands[which], place, for_a ? tile.m : tile.n,
                            tile.batch);
    PacedSender<Shape> sender(p, maps, previous, !for_a && ordinal > 0);
    RingCursor stage(p.stages, position);
    if (p.operands[which].half_lines != 0) {
        load.template fill_stages<true>(stage, ordinal == 0, sender);
    } else {
        load.template fill_stages<false>(stage, ordinal == 0, sender);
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
