// The warps that fill the stage ring through TMA. Those that no scales need take turns, because one
// thread alone cannot issue loads as fast as small tiles use them up.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

// This CTA's share of one operand's tile.
template <typename Shape>
struct OperandLoad {
    const CUtensorMap &map;
    const hopper_tma_operand &operand;
    uint32_t row;
    uint32_t k_offset = 0;
    uint32_t batch;
    uint32_t block_offset;

    DEVICE OperandLoad(const CUtensorMap &map, const hopper_tma_operand &operand,
                       uint32_t tile_rows, uint32_t tile_row, uint32_t tile_batch,
                       uint32_t pair_rank)
        : map(map), operand(operand), row(tile_row), batch(tile_batch * operand.batched),
          block_offset(operand.block_offset)
    {
        // A multicast operand is halved across its lines: along the rows, or else along K.
        const uint32_t lines = mn_major() ? Shape::BLOCK_K : tile_rows;
        const uint32_t first_line = operand.multicast * pair_rank * lines / 2;
        (mn_major() ? k_offset : row) += first_line;
        block_offset += first_line * HOPPER_BLOCK_BYTES;
    }

    DEVICE bool mn_major() const { return !Shape::FP8 && operand.mn_major; }

    // Calls issue(coordinates, offset in the block) for each box at k.
    template <typename Issue>
    DEVICE void for_each_box(uint32_t k, Issue issue) const
    {
        if (!mn_major()) {
            issue(uint3{k, row, batch}, block_offset);
            return;
        }
#pragma unroll 1
        for (uint32_t box = 0; box < operand.boxes; box++) {
            const uint32_t first = box * HOPPER_MMA_ROWS;
            issue(uint3{row + first, k + k_offset, batch},
                  block_offset + first * HOPPER_BLOCK_BYTES);
        }
    }

    DEVICE void load(uint32_t k, uint32_t block, uint32_t barrier, uint16_t pair_ranks) const
    {
        for_each_box(k, [&](uint3 at, uint32_t offset) {
            if (operand.multicast) {
                tma_load_multicast(block + offset, map, at, barrier, pair_ranks,
                                   operand.cache_policy);
            } else {
                tma_load(block + offset, map, at, barrier, operand.cache_policy);
            }
        });
    }
};

template <typename Shape>
DEVICE void run_tma_loader(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t warp)
{
    Turns turns(p.stages, Shape::SCALED ? 0 : warp,
                Shape::SCALED         ? 1
                : p.stages.slots >= 4 ? 4
                                      : 2);
    if (!Shape::SCALED && warp >= turns.warps) {
        await_barriers(p);
        return;
    }
    const ClusterPlace place(p);
    const uint16_t pair_ranks = 3U << (place.split * 2);
    const uint32_t blocks_per_stage = Shape::FP8 ? 1 : p.blocks_per_stage;
    const auto load_stage = [&](const OperandLoad<Shape> &operand, const Turns &at) {
        const uint32_t k = (place.first_step + at.step) * p.k_step;
#pragma unroll 1
        for (uint32_t block = 0; block < blocks_per_stage; block++) {
            operand.load(k + block * Shape::BLOCK_K, at.stage.data() + block * p.block_bytes,
                         at.stage.full(), pair_ranks);
        }
    };

    for_each_tile(p, place, [&](const Tile &tile, uint32_t ordinal) {
        const bool is_short = tile.m >= p.short_tile.first_row;
        const uint32_t stage_bytes = is_short ? p.short_tile.stage_bytes : p.stages.slot_bytes;
        const OperandLoad<Shape> a(is_short ? maps.a_short : maps.a, p.a,
                                   is_short ? p.short_tile.rows : p.a.tile_rows, tile.m, tile.batch,
                                   place.pair_rank);
        const OperandLoad<Shape> b(maps.b, p.b, p.b.tile_rows, tile.n, tile.batch, place.pair_rank);
        // One lane runs the loop alone, and leaves out the waits of the ring's first lap.
        if (elect_one()) {
            const uint32_t unused_stages = ordinal == 0 ? p.stages.slots : 0;
            const uint32_t early_steps = ordinal == 0 ? min(p.early_weight_steps, place.steps) : 0;
            if (turns.step == 0) {
                record_tile(p, ordinal, tile);
            }
            if (__builtin_expect(early_steps > 0, false)) {
#pragma unroll 1
                for (Turns early = turns; early.step < early_steps; early.next()) {
                    load_stage(b, early);
                }
            }
            wait_for_previous_kernel();
#pragma unroll 1
            for (Turns own = turns; own.step < place.steps; own.next()) {
                if (own.step >= unused_stages) {
                    own.stage.wait_until_empty();
                }
                if (own.step >= early_steps) {
                    load_stage(b, own);
                }
                if (own.step == p.handover_step) {
                    let_next_kernel_start();
                }
                load_stage(a, own);
                barrier_arrive_expecting(own.stage.full(), stage_bytes);
            }
        }
        __syncwarp();
        const uint32_t next_step = (turns.step - place.steps) & (turns.warps - 1);
        turns.stage.skip(place.steps + next_step - turns.step);
        turns.step = next_step;
    });

    // The other CTA's consumers still arrive on this one's barriers, so it must outlive them.
    if (p.pair == 2) {
#pragma unroll 1
        for (; turns.step < p.stages.slots; turns.next()) {
            turns.stage.wait_until_empty();
        }
    }
}
