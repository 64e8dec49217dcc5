// The warpgroup that fills the stage ring for layouts that TMA cannot address: by asynchronous
// copies where lines allow them, else by ordinary loads. It writes the blocks that TMA would, with
// zeros beyond a short K step, but for the skew that the shifting warpgroup then takes out.
#pragma once

#include "line_copier.cuh"

template <typename Element>
DEVICE uint4 pack_chunk(const Element *values)
{
    uint32_t words[4] = {};
#pragma unroll
    for (uint32_t byte = 0; byte < CHUNK_BYTES; byte += sizeof(Element)) {
        words[byte / 4] |= uint32_t{values[byte / sizeof(Element)]} << byte % 4 * 8;
    }
    return {words[0], words[1], words[2], words[3]};
}

// A whole K step of a strided matrix, with no tests between the loads, so that many are in flight
// together. Each thread keeps to one line or to one column, so that lanes read neighbouring
// elements, and walks along the other axis. Rows beyond the matrix repeat its last.
template <typename Shape>
DEVICE void gather_whole_step(const GatheredBlock<Shape> &block, uint32_t to)
{
    using Element = GatheredElement<Shape>;
    constexpr uint32_t IN_FLIGHT = Shape::BLOCK_K / 2;
    constexpr uint32_t CHUNK_ELEMENTS = CHUNK_BYTES / sizeof(Element);
    const hopper_strided &matrix = block.operand.matrix;
    const bool keeps_line = matrix.stride_row < matrix.stride_col;
    const uint32_t kept = keeps_line ? block.staged.tile_rows : Shape::BLOCK_K;
    const uint32_t walked = keeps_line ? Shape::BLOCK_K : block.rows;
    const int64_t stride = keeps_line ? matrix.stride_col : matrix.stride_row;
    const uint32_t own = gather_thread() & (kept - 1);
    const uint32_t teams = kept < GATHER_THREADS ? 2 : 1;
#pragma unroll 1
    for (uint32_t first = own == gather_thread() ? 0 : IN_FLIGHT; first < walked;
         first += teams * IN_FLIGHT) {
        const auto *from = reinterpret_cast<const Element *>(
            keeps_line ? block.address(min(own, block.rows - 1), first)
                       : block.address(first, own));
        Element values[IN_FLIGHT];
#pragma unroll
        for (uint32_t i = 0; i < IN_FLIGHT; i++) {
            values[i] = from[min(i, walked - 1 - first) * stride];
        }
        if (keeps_line) {
#pragma unroll
            for (uint32_t i = 0; i < IN_FLIGHT; i += CHUNK_ELEMENTS) {
                store_shared4(swizzled_chunk(to, own, (first + i) / CHUNK_ELEMENTS),
                              pack_chunk(values + i));
            }
        } else {
            const uint32_t corner =
                to + first * HOPPER_BLOCK_BYTES + own % CHUNK_ELEMENTS * sizeof(Element);
#pragma unroll
            for (uint32_t i = 0; i < IN_FLIGHT; i++) {
                store_shared_element(swizzled_chunk(corner, i, own / CHUNK_ELEMENTS), values[i]);
            }
        }
    }
}

template <typename Shape>
DEVICE void gather_elements(const GatheredBlock<Shape> &block, uint32_t depth, uint32_t to)
{
    using Element = GatheredElement<Shape>;
    constexpr uint32_t CHUNK_ELEMENTS = CHUNK_BYTES / sizeof(Element);
    if (!block.shuffled() && depth == Shape::BLOCK_K) {
        gather_whole_step(block, to);
        return;
    }
#pragma unroll 1
    for (uint32_t item = gather_thread(); item < block.rows * LINE_CHUNKS; item += GATHER_THREADS) {
        const uint32_t line = item / LINE_CHUNKS;
        const uint32_t chunk = item % LINE_CHUNKS;
        Element values[CHUNK_ELEMENTS];
#pragma unroll
        for (uint32_t i = 0; i < CHUNK_ELEMENTS; i++) {
            const uint32_t k = chunk * CHUNK_ELEMENTS + i;
            values[i] = k < depth ? *reinterpret_cast<const Element *>(block.address(line, k)) : 0;
        }
        store_shared4(swizzled_chunk(to, line, chunk), pack_chunk(values));
    }
}

template <typename Shape>
DEVICE void gather_step(const GatheredBlock<Shape> &block, LineCopier<Shape> &copier, bool whole,
                        uint32_t depth, uint32_t stage, uint32_t ends)
{
    if (__builtin_expect(!block.operand.copied, false)) {
        gather_elements(block, depth, stage + block.staged.block_offset);
    } else if (__builtin_expect(whole, false)) {
        copier.copy_whole_step(stage, ends);
    } else {
        copier.copy_step(block, depth, stage, ends);
    }
}

template <typename Shape>
DEVICE void run_gather_loader(const hopper_gemm_params &p)
{
    grow_registers<Shape::GATHER_REGISTERS>();
    const ClusterPlace place(p);
    RingCursor stage(p.stages);
    // A matrix's first chunk may start before it.
    const bool starts_whole =
        skew_of(p.gathered_a.matrix.data) == 0 && skew_of(p.gathered_b.matrix.data) == 0;
    const bool both_copied = p.gathered_a.copied && p.gathered_b.copied;
    await_barriers(p, false);
    for_each_tile(p, place, [&](const Tile &tile, uint32_t) {
        uint32_t step = place.first_step;
        const uint32_t end = step + place.steps;
        const uint32_t whole_end = min(end, p.whole_steps);
        LineCopier<Shape> a({p, true, tile, step * p.k_step}, p.k_step);
        LineCopier<Shape> b({p, false, tile, step * p.k_step}, p.k_step);
        wait_for_previous_kernel();
        let_next_kernel_start();
#pragma unroll 1
        do {
            const bool whole = step < whole_end && (step > 0 || starts_whole);
            if (__builtin_expect(whole && both_copied, true)) {
#pragma unroll 1
                do {
                    const RingCursor ends(p.line_ends, stage);
                    stage.wait_until_empty();
                    b.copy_whole_step(stage.data(), ends.data());
                    a.copy_whole_step(stage.data(), ends.data());
                    barrier_arrive_after_copies(ends.full());
                    stage.advance();
                } while (++step < whole_end);
                continue;
            }
            const hopper_gemm_params &anew = read_anew(p);
            const RingCursor ends(p.line_ends, stage);
            const uint32_t k = step++ * p.k_step;
            const uint32_t depth = min(p.k_step, p.k - k);
            stage.wait_until_empty();
            gather_step({anew, false, tile, k}, b, whole, depth, stage.data(), ends.data());
            gather_step({anew, true, tile, k}, a, whole, depth, stage.data(), ends.data());
            barrier_await_copies(ends.full());
            barrier_arrive(ends.full());
            stage.advance();
        } while (step < end);
    });
    wait_for_copies();
}
