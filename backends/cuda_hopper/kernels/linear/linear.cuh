// The kernel of a linear layer: weights and tokens stream through a ring, to workers that multiply
// them.
#pragma once

#include "cuda_hopper/kernels/linear/catalog.h"
#include "cuda_hopper/kernels/linear/loaders.cuh"
#include "cuda_hopper/kernels/linear/products.cuh"
#include "cuda_hopper/kernels/linear/quantizer.cuh"
#include "cuda_hopper/kernels/linear/registers.cuh"
#include "cuda_hopper/kernels/linear/rescaled.cuh"
#include "cuda_hopper/kernels/linear/summed_store.cuh"

template <typename Product>
DEVICE Operands find_operands(const linear_params &p, const Worker &worker, const Stage &stage)
{
    constexpr int GROUP_BYTES = LINEAR_GROUP_ROWS * LINEAR_BLOCK * Product::BITS / 8;
    return {stage.address(p) + worker.row_group * GROUP_BYTES, stage.address(p) + p.tokens_offset,
            shared_base() + p.token_scales_offset + stage.slot * p.token_scales_pitch};
}

// The release depends on a sum of each patch whose scales came with the stage.
template <int PATCHES>
DEVICE void release(const linear_params &p, const Stage &stage, const float *sums)
{
    uint32_t used = 0;
#pragma unroll
    for (int patch = 1; patch <= PATCHES; patch++) {
        used |= __float_as_uint(sums[patch * 8 - 1]);
    }
    stage.release(p, used);
}

// A ROUTED store has code of its own, which spares a short kernel the set-up of all the others.
template <linear_form FORM, bool BF16, int RUN, typename Product, bool ROUTED>
DEVICE void run_worker(const linear_params &p, uint32_t cta_warp)
{
    constexpr int TOKENS = Product::TOKENS;
    const Worker worker(p, cta_warp);
    const Span span = span_of_split(p, blockIdx.x);
    const Product product;
    Tile tile(p);
    constexpr bool TABLED = ROUTED && RUN == LINEAR_BLOCK;
    std::conditional_t<TABLED, TabledScales, typename Product::Scales> scales;
    Bias bias;
    // The turns go on across tiles, so a stage always has the same readers.
    Stage stage = {worker.turn};
    uint32_t block = worker.turn;
    const auto start_terms = [&] {
        if constexpr (TABLED) {
            scales.start(p, worker.row(), worker.turn);
        } else {
            scales.start(p, tile.row + worker.row(), span.first + block, span.first + span.count);
        }
        bias.start(p, tile.row + worker.row(), worker.turn == 0 && blockIdx.x == 0);
    };

    start_terms();
    if (p.splits > 1) {
        cluster_arrive();
    }
    if (FORM == LINEAR_fused && p.quantization.scales != LINEAR_SCALE_EACH_BLOCK) {
        find_token_scales<BF16>(p, tile.token, worker.warp, worker_threads() / 32,
                                [] { sync_workers(); });
    }

    const SummedStore<TOKENS> only_tile(p, worker, tile);
    typename SummedStore<TOKENS>::Route route = {};
    if constexpr (ROUTED) {
        route = only_tile.find_route();
    }
    wait_for_set_up();

    for (bool more = true; more;) {
        float sums[TOKENS / 2] = {};
        if constexpr (FORM == LINEAR_rescaled) {
            product.add_blocks(p, worker, scales, stage, block, span.count, sums);
        } else {
#pragma unroll 1
            for (; block < span.count; block += p.turns) {
                const Operands operands = find_operands<Product>(p, worker, stage);
                barrier_wait(stage.barrier(LINEAR_TOKENS_FULL), stage.parity);
                if constexpr (FORM == LINEAR_fused) {
                    quantize_in_place<BF16, RUN, TOKENS>(p, worker, operands.tokens,
                                                         operands.token_scales);
                }
                scales.begin_block(p);
                product.add(
                    operands, scales,
                    [&] { barrier_wait(stage.barrier(LINEAR_WEIGHTS_FULL), stage.parity); }, sums);
                release<FORM == LINEAR_chained ? TOKENS / 16 : 0>(p, stage, sums);
                stage.advance(p, p.turns);
            }
        }
        bias.add<TOKENS / 2>(p, Product::FACTOR, sums);

        if constexpr (ROUTED) {
            only_tile.store(route, sums);
            more = false;
        } else {
            const Tile finished = tile;
            more = tile.advance(p);
            if (more) {
                block -= span.count;
                start_terms();
            }
            if (p.store == LINEAR_STORE_STAGED) {
                store_staged<TOKENS>(p, worker, finished, sums);
            } else {
                SummedStore<TOKENS>(p, worker, finished).store(sums);
            }
        }
    }
}

template <linear_form FORM, gemmrt_dtype WEIGHTS, gemmrt_dtype X, int RUN, int TOKENS>
DEVICE void run_linear(const linear_params &p, const linear_maps &maps)
{
    constexpr bool BF16 = X == GEMMRT_BF16;
    constexpr int WORKER_REGISTERS = worker_registers(FORM, RUN, TOKENS);
    constexpr bool HANDS_OVER = WORKER_REGISTERS > launch_registers(FORM, RUN, TOKENS);
    using Product =
        std::conditional_t<FORM == LINEAR_widened,
                           WidenedProduct<TOKENS, RUN, DecoderOf<WEIGHTS, BF16, RUN>>,
                           std::conditional_t<FORM == LINEAR_rescaled, RescaledProduct<TOKENS, RUN>,
                                              Fp8Product<TOKENS, RUN>>>;
    const uint32_t warp = warp_index();
    if (warp >= 4) {
        if constexpr (HANDS_OVER) {
            grow_registers<WORKER_REGISTERS>();
        }
        if constexpr (TOKENS <= LINEAR_MOST_ROUTED_TOKENS) {
            if (p.store == LINEAR_STORE_ROUTED) {
                run_worker<FORM, BF16, RUN, Product, true>(p, warp);
                return;
            }
        }
        run_worker<FORM, BF16, RUN, Product, false>(p, warp);
    } else {
        if constexpr (HANDS_OVER) {
            shrink_registers<LOADER_REGISTERS>();
        }
        run_loaders<FORM, Product::BITS,
                    TOKENS <= LINEAR_MOST_ROUTED_TOKENS && RUN == LINEAR_BLOCK>(p, maps, warp);
    }
}

#define DEFINE_LINEAR_KERNEL(form, weights, x, run, tokens)                                        \
    extern "C" __global__ void __maxnreg__(launch_registers(LINEAR_##form, run, tokens))           \
        linear_##form##_##weights##_##x##_##run##_##tokens(                                        \
            const __grid_constant__ linear_params params,                                          \
            const __grid_constant__ linear_maps maps)                                              \
    {                                                                                              \
        run_linear<LINEAR_##form, GEMMRT_##weights, GEMMRT_##x, run, tokens>(params, maps);        \
    }
