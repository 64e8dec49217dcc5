// How a warpgroup multiplies one block of its 64 rows of weights by the tile's tokens. Sum i of a
// lane is of its row i / 2 % 2, and of token i / 4 * 8 + lane % 4 * 2 + i % 2.
#pragma once

#include "cuda_hopper/kernels/linear/terms.cuh"

// Addresses in shared memory.
struct Operands {
    uint32_t weights;
    uint32_t tokens;
    uint32_t token_scales;
};

// fp8 by fp8. Each run starts from zero in the tensor cores, and is then scaled into the sums.
template <int WIDTH, int RUN_LENGTH>
struct Fp8Product {
    static constexpr int TOKENS = WIDTH;
    static constexpr int RUN = RUN_LENGTH;
    static constexpr int BITS = 8;
    static constexpr float FACTOR = 1.0F;
    static constexpr int RUNS = LINEAR_BLOCK / RUN;
    using Scales = WeightScales<RUN>;

    template <typename AnyScales, typename Wait>
    DEVICE void add(const Operands &from, const AnyScales &scales, Wait wait_for_weights,
                    float *sums) const
    {
        // The scales of so many patches of 16 tokens are read before wgmma fills shared memory's
        // port. The others replace them as they are used.
        constexpr int PATCHES = TOKENS / 16;
        constexpr int HELD = PATCHES < 3 ? PATCHES : 3;
        const MmaOperand<false> weights(mma_place(from.weights));
        const MmaOperand<false> tokens(mma_place(from.tokens));
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            const float2 of_rows = scales.of_run(run);
            const uint32_t token_scales =
                from.token_scales + run * TOKENS * 4 + lane_index() % 4 * 16;
            float of_tokens[HELD][4];
#pragma unroll
            for (int patch = 0; patch < HELD; patch++) {
                load_shared4(token_scales + patch * 64, of_tokens[patch]);
            }
            if (run == 0) {
                wait_for_weights();
            }
            float products[TOKENS / 2];
            mma_begin();
#pragma unroll
            for (int i = 0; i < RUN / 32; i++) {
                Mma<TOKENS>::template issue<MmaType::e4m3, false, false>(
                    products, weights.descriptor(0, run + i), tokens.descriptor(0, run + i), i);
            }
            mma_commit();
            mma_wait<0>();
            pin_registers<TOKENS / 2>(products);
#pragma unroll
            for (int patch = 0; patch < PATCHES; patch++) {
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    const float scale = (i / 2 % 2 ? of_rows.y : of_rows.x) *
                                        of_tokens[patch % HELD][i / 4 * 2 + i % 2];
                    sums[patch * 8 + i] = fmaf(products[patch * 8 + i], scale, sums[patch * 8 + i]);
                }
                if (patch + HELD < PATCHES) {
                    load_shared4(token_scales + (patch + HELD) * 64, of_tokens[patch % HELD]);
                }
            }
        }
    }
};

// Widened weights by 16-bit tokens, in batches of groups. The next batch is widened while the
// tensor cores take this one; narrow tiles have the registers for larger ones.
// With a run of 0 the scales are folded into the weights, and the tensor cores keep the sums.
template <int WIDTH, int RUN_LENGTH, typename Decoder>
struct WidenedProduct {
    static constexpr bool FOLDED = RUN_LENGTH == 0;
    static constexpr int TOKENS = WIDTH;
    static constexpr int BITS = Decoder::BITS;
    static constexpr float FACTOR = FOLDED ? FoldedScales::SUM_FACTOR : 1.0F;
    using Scales = std::conditional_t<FOLDED, FoldedScales, WeightScales<RUN_LENGTH>>;

    Widener<Decoder> widener;

    template <typename AnyScales, typename Wait>
    DEVICE void add(const Operands &from, const AnyScales &scales, Wait wait_for_weights,
                    float *sums) const
    {
        const MmaOperand<false> tokens(mma_place(from.tokens));
        wait_for_weights();
        float unscaled[BATCH_RUNS * TOKENS / 2];
        float *products = FOLDED ? sums : unscaled;
        uint32_t weights[2][BATCH * 8];
        widen_batch(from, scales, 0, weights[0]);
#pragma unroll
        for (int first = 0; first < GROUPS; first += BATCH) {
            const bool last = first + BATCH == GROUPS;
            const bool ends_runs = !FOLDED && (first + BATCH) % RUN_GROUPS == 0;
            mma_begin();
#pragma unroll
            for (int i = 0; i < 2 * BATCH; i++) {
                const int mma = 2 * first + i;
                WidenedMma<TOKENS>::template issue<Decoder::BF16>(
                    products + i / 2 / RUN_GROUPS * TOKENS / 2, weights[first / BATCH % 2] + 4 * i,
                    tokens.descriptor(mma / 4 * TOKENS, mma % 4),
                    FOLDED || mma % (2 * RUN_GROUPS) > 0);
            }
            mma_commit();
            if (!last) {
                mma_wait<1>(); // for the batch before, whose registers these are
                widen_batch(from, scales, first + BATCH, weights[(first / BATCH + 1) % 2]);
            }
            float2 of_rows[BATCH_RUNS];
            if constexpr (!FOLDED) {
#pragma unroll
                for (int run = 0; ends_runs && run < BATCH_RUNS; run++) {
                    of_rows[run] = scales.of_run(first / RUN_GROUPS + run);
                }
            }
            if (last || ends_runs) {
                mma_wait<0>();
                pin_registers<BATCH_RUNS * TOKENS / 2>(products);
            }
#pragma unroll
            for (int i = 0; ends_runs && i < BATCH_RUNS * TOKENS / 2; i++) {
                const float2 scale = of_rows[i / (TOKENS / 2)];
                float &sum = sums[i % (TOKENS / 2)];
                sum = fmaf(products[i], i / 2 % 2 ? scale.y : scale.x, sum);
            }
        }
    }

  private:
    static constexpr int GROUPS = WIDEN_GROUPS_PER_BLOCK;
    static constexpr int RUN_GROUPS = RUN_LENGTH == 32 ? 1 : GROUPS;
    static constexpr int BATCH =
        RUN_GROUPS == 1 ? (TOKENS <= 16 ? 2 : 1) : (TOKENS <= 32 ? GROUPS : 1);
    static constexpr int BATCH_RUNS = RUN_GROUPS == 1 ? BATCH : 1;

    template <typename AnyScales>
    DEVICE void widen_batch(const Operands &from, const AnyScales &scales, int first,
                            uint32_t *weights) const
    {
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            widener.widen(from.weights, first + i, weights + 8 * i);
        }
        if constexpr (FOLDED) {
            scales.template scale<BATCH>(first, weights);
        }
        pin_words<8 * BATCH>(weights);
    }
};
