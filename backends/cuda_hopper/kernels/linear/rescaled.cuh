// int4 by bf16 tokens, with sums that stay in the tensor cores' registers: see SplitScale. Without
// a second set of those, a tile can be twice as wide, which halves the widening.
#pragma once

#include "cuda_hopper/kernels/linear/terms.cuh"

// A warpgroup's products cannot overlap its own rescaling, so nothing else comes between them: a
// group's operands are read and widened during the product before, even across blocks.
template <int WIDTH, int RUN>
struct RescaledProduct {
    static constexpr int TOKENS = WIDTH;
    static constexpr int BITS = 4;
    static constexpr float FACTOR = 1.0F;
    using Scales = SplitScales<RUN>;

    Widener<Int4Codes<true>> widener;

    // Takes every turn's block from `block` to `end`, and leaves that and the stage past them.
    DEVICE void add_blocks(const linear_params &p, const Worker &worker, Scales &scales,
                           Stage &stage, uint32_t &block, uint32_t end, float *sums) const
    {
        if (block >= end) {
            return;
        }
        const uint32_t own_rows = worker.row_group * LINEAR_GROUP_ROWS * LINEAR_BLOCK / 2;
        const uint32_t zero = __shfl_sync(ALL_LANES, p.zero, 0);
        uint32_t weights[2][8];
        scales.begin_block(p);
        barrier_wait(stage.barrier(LINEAR_WEIGHTS_FULL), stage.parity);
        Group next = read(stage.address(p) + own_rows, scales, 0);
        widen(next, weights[0]);

        Stage finished = stage;
        bool has_finished = false;
#pragma unroll 1
        while (block < end) {
            const MmaOperand<false> tokens(mma_place(stage.address(p) + p.tokens_offset));
            const Stage current = stage;
            uint32_t codes = stage.address(p) + own_rows;
            barrier_wait(stage.barrier(LINEAR_TOKENS_FULL), stage.parity);
#pragma unroll
            for (int group = 0; group < GROUPS; group++) {
                const float2 ratios = next.ratios;
                if (group == GROUPS - 1) {
                    stage.advance(p, p.turns);
                    block += p.turns;
                    if (block < end) { // else what is widened goes unused
                        barrier_wait(stage.barrier(LINEAR_WEIGHTS_FULL), stage.parity);
                        codes = stage.address(p) + own_rows;
                    }
                }
                next = read(codes, scales, (group + 1) % GROUPS);
                if (group % RUN_GROUPS == 0) {
                    mma_wait<0>();
                    multiply_rows<TOKENS / 2>(ratios, sums);
                }
                mma_begin();
#pragma unroll
                for (int i = 0; i < 2; i++) {
                    const int mma = 2 * group + i;
                    WidenedMma<TOKENS>::template issue<true>(
                        sums, weights[group % 2] + 4 * i,
                        tokens.descriptor(mma / 4 * TOKENS, mma % 4), true);
                }
                mma_commit();
                if (group % RUN_GROUPS != 0) {
                    mma_wait<1>(); // for the group before, whose registers these are
                }
                widen(next, weights[(group + 1) % 2]);
                if (group == 0) {
                    barrier_arrive_if(has_finished && lane_index() == 0,
                                      finished.barrier(LINEAR_STAGE_EMPTY));
                } else if (group == GROUPS - 2) {
                    scales.begin_block(p);
                }
                end_basic_block<8>(zero, group, weights[(group + 1) % 2]);
            }
            finished = current;
            has_finished = true;
        }
        mma_wait<0>();
        barrier_arrive_if(lane_index() == 0, finished.barrier(LINEAR_STAGE_EMPTY));
        multiply_rows<TOKENS / 2>(next.ratios, sums); // past the end, the scales are 1
    }

  private:
    static constexpr int GROUPS = WIDEN_GROUPS_PER_BLOCK;
    static constexpr int RUN_GROUPS = RUN / 32;

    struct Group {
        uint4 words[2];
        uint32_t powers;
        float2 ratios;
    };

    DEVICE Group read(uint32_t weights, const Scales &scales, int group) const
    {
        return {{widener.load_nibbles(weights, group, 0), widener.load_nibbles(weights, group, 1)},
                scales.powers_of_run(group / RUN_GROUPS),
                group % RUN_GROUPS == 0 ? scales.ratios_of_run(group / RUN_GROUPS) : float2{}};
    }

    DEVICE void widen(const Group &group, uint32_t *weights) const
    {
        widener.widen_nibbles(
            group.words,
            [&](uint32_t codes, int row) {
                uint32_t pair = Int4Codes<true>::times(codes, group.powers, row);
                pin_words<1>(&pair);
                return pair;
            },
            weights);
    }
};
