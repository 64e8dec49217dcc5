// The warpgroup between the gathering one and the consumers. Once a stage's copies have landed, it
// shifts the skewed lines into place, and makes the stage visible to wgmma.
#pragma once

#include "gathered_block.cuh"

// One thread's lines of one operand, for one tile. Those of all four warps have the same skews.
class LineShifter
{
  public:
    template <typename Shape>
    DEVICE explicit LineShifter(const GatheredBlock<Shape> &block)
        : skew(block.skew_of_line(lane_index())),
          lines_left(skew != 0 ? block.lines_reaching(0) - lane_index() : 0),
          place(swizzled_chunk(block.staged.block_offset, lane_index(), 0)),
          end_place(block.end_of(lane_index()))
    {
    }

    // The warp shifts 32 lines, from `first` on.
    DEVICE void shift(int32_t first, uint32_t stage, uint32_t ends) const
    {
        constexpr int WORDS = HOPPER_BLOCK_BYTES / 4;
        if (first >= lines_left) {
            return;
        }
        const uint32_t line = stage + place + first * HOPPER_BLOCK_BYTES;
        const uint32_t end = ends + end_place + first * CHUNK_BYTES;
        const auto chunk_at = [&](int word) { return line ^ word * 4; };
        uint32_t words[WORDS + 4];
#pragma unroll
        for (int i = 0; i <= WORDS; i += 4) {
            const uint4 chunk = load_shared4(i < WORDS ? chunk_at(i) : end);
            words[i] = chunk.x;
            words[i + 1] = chunk.y;
            words[i + 2] = chunk.z;
            words[i + 3] = chunk.w;
        }
#pragma unroll
        for (int i = 0; i < WORDS + 2; i++) {
            words[i] = skew & 8 ? words[i + 2] : words[i];
        }
#pragma unroll
        for (int i = 0; i < WORDS + 1; i++) {
            words[i] = skew & 4 ? words[i + 1] : words[i];
        }
        const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], skew * 8); };
#pragma unroll
        for (int i = 0; i < WORDS; i += 4) {
            store_shared4(chunk_at(i), uint4{word(i), word(i + 1), word(i + 2), word(i + 3)});
        }
    }

  private:
    const uint32_t skew;
    const int32_t lines_left;
    const uint32_t place;
    const uint32_t end_place;
};

template <typename Shape>
DEVICE void run_line_shifter(const hopper_gemm_params &p)
{
    shrink_registers<Shape::SHIFTER_REGISTERS>();
    if (gather_thread() < p.stages.slots) {
        barrier_init(RingCursor(p.line_ends, RingPosition::of(gather_thread())).full(),
                     GATHER_THREADS);
    }
    const ClusterPlace place(p);
    const uint32_t warp = warp_index();
    RingCursor stage(p.stages);
    await_barriers(p, false);
    for_each_tile(p, place, [&](const Tile &tile, uint32_t ordinal) {
        if (gather_thread() == 0) {
            record_tile(p, ordinal, tile);
        }
        const LineShifter a(GatheredBlock<Shape>(p, true, tile, 0));
        const LineShifter b(GatheredBlock<Shape>(p, false, tile, 0));
        uint32_t held = 0; // the barrier of a stage that is shifted but not yet fenced
#pragma unroll 1
        for (uint32_t step = 0; step < place.steps; step++) {
            const RingCursor ends(p.line_ends, stage);
            // A's lines are dealt from the last warp and B's from the first, and the warps change
            // places at each step. So blocks of few lines load them evenly.
            const uint32_t first = (warp + step) % 4 * 32;
            ends.wait_until_full();
            b.shift(first, stage.data(), ends.data());
            a.shift(first ^ 96, stage.data(), ends.data());
            const uint32_t full = stage.full();
            stage.advance();
            // The fence is slow, so two stages that have both landed share one.
            if (held == 0 && step + 1 < place.steps &&
                __all_sync(ALL_LANES, RingCursor(p.line_ends, stage).is_full())) {
                held = full;
                continue;
            }
            fence_for_async_readers();
            __syncwarp();
            const bool elected = elect_one();
            barrier_arrive_if(elected && held != 0, held);
            barrier_arrive_if(elected, full);
            held = 0;
        }
    });
}
