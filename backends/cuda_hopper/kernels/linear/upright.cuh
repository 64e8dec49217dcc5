// The workers of the upright form, whose tokens take wgmma's 64 rows and whose weights its width.
// A lane then has two tokens, so a product costs one instruction to scale. A CTA has one tile.
// Sum i of a lane is of its token i / 2 % 2, and of column i / 4 * 8 + lane % 4 * 2 + i % 2.
#pragma once

#include "cuda_hopper/kernels/linear/catalog.h"

#include "cuda_hopper/kernels/linear/strip_sum.cuh"
#include "cuda_hopper/kernels/linear/terms.cuh"

// The one width that is no multiple of 16.
#define MMA_NAMES_40 MMA_NAMES_32 ", %16, %17, %18, %19"
#define MMA_VALUES_40 MMA_VALUES_32, "+f"(d[16]), "+f"(d[17]), "+f"(d[18]), "+f"(d[19])
MMA_DEFINE(40, 20, 21, 22, 23, 24)

DEVICE void store_two_matrices(uint32_t address, const uint32_t *pairs)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(address),
                 "r"(pairs[0]), "r"(pairs[1])
                 : "memory");
}

template <int WIDTH>
class UprightWorker
{
  public:
    DEVICE UprightWorker(const linear_params &p, uint32_t cta_warp)
        : p(p), worker(p, cta_warp), span(span_of_split(p, blockIdx.x)), stage{worker.turn}
    {
    }

    DEVICE void run()
    {
        if (p.splits > 1) {
            cluster_arrive();
        }
        fill_tables();
        const StripSum<SUMS> strip_sum(p, strip(), worker.turn);
        wait_for_set_up();
        float sums[SUMS] = {};
        multiply(sums);
        strip_sum.add_up(sums);
        if (strip_sum.gets_totals()) {
            store(sums);
        }
    }

  private:
    static constexpr int SUMS = WIDTH / 2;
    static constexpr int GRANULE = linear_granule(WIDTH);
    static constexpr int GRANULES = WIDTH / GRANULE;
    static constexpr int TABLE_PITCH = linear_table_pitch(WIDTH);
    static constexpr bool TWO_PRODUCTS = WIDTH <= 96;

    struct Product {
        float values[SUMS];
        uint32_t slot;
    };

    DEVICE uint32_t strip() const { return worker.row_group * 4 + worker.warp % 4; }

    DEVICE uint32_t first_column() const { return blockIdx.z * WIDTH; }

    DEVICE uint32_t column_terms() const { return shared_base() + p.tables_offset; }

    DEVICE uint32_t block_scales() const { return column_terms() + WIDTH * 8; }

    // The first table has each column's scale and bias, and the second the scale of each granule of
    // columns in each block. The weights' scales go in the first if they are constant along K.
    DEVICE void fill_tables() const
    {
        const uint32_t own = threadIdx.x - LINEAR_GROUP_THREADS;
        const uint32_t bytes = p.scales_columns ? 0 : p.scale.bytes;
        LoadedTerm scale;
        LoadedTerm bias;
        scale.load(terms_of_row(p, p.scale, first_column() + min(own, WIDTH - 1)),
                   p.scale.bytes - bytes, ABSENT_SCALE);
        bias.load(terms_of_row(p, p.bias, first_column() + min(own, WIDTH - 1)), p.bias.bytes,
                  ABSENT_BIAS);
#pragma unroll 1
        for (uint32_t first = 0; first < span.count * GRANULES; first += 2 * worker_threads()) {
            LoadedTerm terms[2];
            uint32_t places[2];
#pragma unroll
            for (int i = 0; i < 2; i++) {
                const uint32_t entry =
                    min(first + i * worker_threads() + own, span.count * GRANULES - 1);
                const uint32_t block = entry / GRANULES;
                const uint32_t k = (span.first + block) * LINEAR_BLOCK;
                terms[i].load(
                    terms_of_row(p, p.scale, first_column() + entry % GRANULES * GRANULE) +
                        divide(k, p.scale.block_k) * p.scale.stride_k,
                    bytes, ABSENT_SCALE);
                places[i] = block_scales() + block * TABLE_PITCH + entry % GRANULES * 4;
            }
#pragma unroll
            for (int i = 0; i < 2; i++) {
                store_shared(places[i], bytes != 0 ? terms[i].value(p.scale) : 1.0F);
            }
        }
        if (own < WIDTH) {
            store_shared2(column_terms() + own * 8,
                          {p.scales_columns ? scale.value(p.scale) : 1.0F, bias.value(p.bias)});
        }
    }

    DEVICE void start(Product &product)
    {
        const MmaOperand<false> weights(mma_place(stage.address(p)));
        const MmaOperand<false> tokens(
            mma_place(stage.address(p) + p.tokens_offset +
                      worker.row_group * LINEAR_GROUP_ROWS * LINEAR_BLOCK));
        barrier_wait(stage.barrier(LINEAR_WEIGHTS_FULL), stage.parity);
        barrier_wait(stage.barrier(LINEAR_TOKENS_FULL), stage.parity);
        mma_begin();
#pragma unroll
        for (int i = 0; i < MMAS_PER_BLOCK; i++) {
            Mma<WIDTH>::template issue<MmaType::e4m3, false, false>(
                product.values, tokens.descriptor(0, i), weights.descriptor(0, i), i);
        }
        mma_commit();
        product.slot = stage.slot;
        stage.advance(p, p.turns);
    }

    template <int PENDING>
    DEVICE void add(Product &product, uint32_t block, float *sums) const
    {
        const uint32_t token_scales = shared_base() + p.token_scales_offset +
                                      product.slot * p.token_scales_pitch +
                                      token_scale_place(worker.row()) * 4;
        const float of_tokens[2] = {load_shared(token_scales),
                                    load_shared(token_scales + token_scale_place(8) * 4)};
        float of_granules[TABLE_PITCH / 4];
#pragma unroll
        for (int i = 0; i < GRANULES; i += 4) {
            load_shared4(block_scales() + block * TABLE_PITCH + i * 4, of_granules + i);
        }
        mma_wait<PENDING>();
        pin_registers<SUMS>(product.values);
        Stage{product.slot}.release(p,
                                    __float_as_uint(of_tokens[0]) | __float_as_uint(of_tokens[1]));
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            const float scale = of_tokens[i / 2 % 2] * of_granules[i / 4 * 8 / GRANULE];
            sums[i] = fmaf(product.values[i], scale, sums[i]);
        }
        pin_registers<SUMS>(sums);
    }

    // Where the registers allow, one product is scaled while the tensor cores work on the next.
    DEVICE void multiply(float *sums)
    {
        uint32_t block = worker.turn;
        Product even;
        if constexpr (TWO_PRODUCTS) {
            Product odd;
            start(even);
#pragma unroll 1
            for (; block + 2 * p.turns < span.count; block += 2 * p.turns) {
                start(odd);
                add<1>(even, block, sums);
                start(even);
                add<1>(odd, block + p.turns, sums);
            }
            if (block + p.turns < span.count) {
                start(odd);
                add<1>(even, block, sums);
                add<0>(odd, block + p.turns, sums);
            } else {
                add<0>(even, block, sums);
            }
        } else {
#pragma unroll 1
            for (; block < span.count; block += p.turns) {
                start(even);
                add<0>(even, block, sums);
            }
        }
    }

    DEVICE void apply_column_terms(float *sums) const
    {
#pragma unroll
        for (int i = 0; i < SUMS; i += 4) {
            float terms[4];
            load_shared4(column_terms() + (i * 2 + lane_index() % 4 * 2) * 8, terms);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                sums[i + j] = fmaf(sums[i + j], terms[j % 2 * 2], terms[j % 2 * 2 + 1]);
            }
        }
    }

    // The warp lays out its 16 tokens where the ring was, and stores whole rows of the tile.
    DEVICE void store(float *sums) const
    {
        constexpr uint32_t PIECES = WIDTH / 8; // of 16 bytes, in a row
        constexpr uint32_t PITCH = (PIECES | 1) * 16;
        constexpr uint32_t PASSES = (PIECES + 1) / 2;
        if (p.scales_columns || p.bias.bytes != 0) {
            apply_column_terms(sums);
        }
        uint32_t pairs[PASSES * 4] = {};
        narrow_pairs<SUMS / 2>(sums, p.y.dtype == GEMMRT_BF16, pairs);
        const uint32_t lane = lane_index();
        const uint32_t staging = shared_base() + LINEAR_RING + strip() * 16 * PITCH;
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            const uint32_t to = staging + lane % 16 * PITCH + (2 * pass + lane / 16) * 16;
            if (2 * pass + 1 < PIECES) {
                store_matrices(to, pairs + 4 * pass);
            } else {
                store_two_matrices(to, pairs + 4 * pass);
            }
        }
        __syncwarp();
        uint4 pieces[PASSES];
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            const uint32_t piece = pass * 32 + lane;
            pieces[pass] = load_shared4(staging + piece / PIECES * PITCH + piece % PIECES * 16);
        }
        const uint32_t first_token = blockIdx.y * p.tile_tokens + strip() * 16;
        const uint32_t tokens = min(p.m - min(first_token, p.m), 16);
        uint8_t *y = p.y.data + first_token * p.y.stride_row + uint64_t{first_column()} * 2;
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            const uint32_t token = (pass * 32 + lane) / PIECES;
            const uint32_t column = (pass * 32 + lane) % PIECES * 8;
            if (token < tokens && first_column() + column < p.n) {
                *reinterpret_cast<uint4 *>(y + token * p.y.stride_row + column * 2) = pieces[pass];
            }
        }
    }

    const linear_params &p;
    const Worker worker;
    const Span span;
    Stage stage;
};
