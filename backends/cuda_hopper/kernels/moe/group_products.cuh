// The families that scale the product of each 32 of K.
#pragma once

#include "consumer.cuh"
#include "group_reader.cuh"

template <int ROOM>
class GroupConsumer : public Consumer<ROOM>
{
  public:
    DEVICE GroupConsumer(const moe_gemm_params &p, uint32_t warp)
        : Consumer<ROOM>(p, warp), scales(p)
    {
    }

    DEVICE void look_ahead(const Tile &tile) { scales.start(tile, this->warp); }

  protected:
    template <typename MultiplyStep>
    DEVICE void walk_steps(uint32_t step, uint32_t end_step, MultiplyStep multiply_step)
    {
#pragma unroll 1
        do {
            scales.open_window();
            scales.fetch_after(step, end_step);
            this->stage.wait_until_full();
            multiply_step();
            this->finish_stage();
        } while (++step < end_step);
    }

    // Calls multiply_batch(part, first_group), for as many groups at once as registers allow.
    template <int BATCH, typename MultiplyBatch>
    DEVICE void walk(uint32_t step, uint32_t end_step, MultiplyBatch multiply_batch)
    {
        walk_steps(step, end_step, [&] {
#pragma unroll 1
            for (int group = 0; group < BLOCK_GROUPS; group += BATCH) {
                multiply_batch(0, group);
                multiply_batch(1, group);
            }
        });
    }

    WeightScales<2, BLOCK_GROUPS, MOE_GROUP_K> scales;
};

template <int ROOM>
class Product<MOE_FAMILY_groups, ROOM> : public GroupConsumer<ROOM>
{
  public:
    static constexpr int TOKEN_BLOCKS = 1;
    static constexpr int TOKEN_SCALES = BLOCK_GROUPS;
    static __device__ constexpr int narrower(int width) { return width > 16 ? width / 2 : 0; }

    using GroupConsumer<ROOM>::GroupConsumer;

    template <int WIDTH>
    DEVICE void multiply(uint32_t first_step, uint32_t end_step, float *sums)
    {
        constexpr int BATCH = WIDTH <= 32 ? 4 : 2;
        this->template walk<BATCH>(first_step, end_step, [&](int part, int group) {
            float products[BATCH][WIDTH / 2];
            mma_begin();
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                Mma<WIDTH>::template issue<MmaType::e4m3, false, false>(
                    products[i], this->weights().descriptor(part * MOE_PART_ROWS, group + i),
                    this->tokens().descriptor(0, group + i), 0);
            }
            mma_commit();
            mma_wait<0>();
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                pin_registers<WIDTH / 2>(products[i]);
                this->template add_scaled<WIDTH>(products[i], this->scales.of(part, group + i),
                                                 group + i, sums + part * ROOM / 2);
            }
        });
    }
};

template <int ROOM>
class Product<MOE_FAMILY_widened, ROOM> : public GroupConsumer<ROOM>
{
  public:
    static constexpr int TOKEN_BLOCKS = 2;
    static constexpr int TOKEN_SCALES = 0;
    static __device__ constexpr int narrower(int width) { return width == ROOM ? width / 2 : 0; }

    using GroupConsumer<ROOM>::GroupConsumer;

    template <int WIDTH>
    DEVICE void multiply(uint32_t first_step, uint32_t end_step, float *sums)
    {
        if (this->p.in.dtype == GEMMRT_BF16) {
            multiply_as<true, WIDTH>(first_step, end_step, sums);
        } else {
            multiply_as<false, WIDTH>(first_step, end_step, sums);
        }
    }

  private:
    template <bool BF16, int WIDTH>
    DEVICE void multiply_as(uint32_t first_step, uint32_t end_step, float *sums)
    {
        if constexpr (ROOM == MOE_NARROW || !BF16) { // or else it is folded
            if (this->p.weight_dtype == GEMMRT_F4_E2M1) {
                return multiply_with<E2m1Decoder<BF16>, WIDTH>(first_step, end_step, sums);
            }
        }
        if (this->p.weight_dtype == GEMMRT_INT4) {
            multiply_with<Int4Decoder<BF16>, WIDTH>(first_step, end_step, sums);
        } else {
            multiply_with<E4m3Decoder<BF16>, WIDTH>(first_step, end_step, sums);
        }
    }

    template <typename Decoder, int WIDTH>
    DEVICE void multiply_with(uint32_t first_step, uint32_t end_step, float *sums)
    {
        if constexpr (ROOM == MOE_NARROW) {
            multiply_by_warp<Decoder, WIDTH>(first_step, end_step, sums);
        } else {
            multiply_by_warpgroup<Decoder, WIDTH>(first_step, end_step, sums);
        }
    }

    template <typename Decoder, int WIDTH>
    DEVICE void multiply_by_warpgroup(uint32_t first_step, uint32_t end_step, float *sums)
    {
        const Widener<Decoder> widener;
        this->walk_steps(first_step, end_step, [&] {
            uint32_t x[2][8];
            float products[2][WIDTH / 2];
            const auto start = [&](int part, int group) {
                widener.widen(this->template weight_rows<Widener<Decoder>::ROW_BYTES>(part), group,
                              x[part]);
                pin_words<8>(x[part]);
                mma_begin();
#pragma unroll
                for (int half = 0; half < 2; half++) {
                    WidenedMma<WIDTH>::template issue<Decoder::BF16>(
                        products[part], x[part] + 4 * half,
                        this->tokens(group / 2).descriptor(0, group % 2 * 2 + half), half);
                }
                mma_commit();
            };
            // The parts take turns, so that one is widened and scaled while the other multiplies.
            start(0, 0);
#pragma unroll
            for (int turn = 0; turn < 2 * BLOCK_GROUPS; turn++) {
                const int part = turn % 2;
                const float2 row_scales = this->scales.of(part, turn / 2);
                if (turn + 1 < 2 * BLOCK_GROUPS) {
                    start(1 - part, (turn + 1) / 2);
                    mma_wait<1>();
                } else {
                    mma_wait<0>();
                }
                pin_registers<WIDTH / 2>(products[part]);
                add_row_scaled<WIDTH / 2>(products[part], row_scales, sums + part * ROOM / 2);
            }
        });
    }

    // With so few pairs the decoding is nearly all the work. Each warp goes at its own pace, and
    // takes K in the order that is cheapest to decode.
    template <typename Decoder, int WIDTH>
    DEVICE void multiply_by_warp(uint32_t first_step, uint32_t end_step, float *sums)
    {
        const GroupReader<Decoder> reader(warp_row(this->warp));
        constexpr int BATCH = Decoder::BITS == 4 && WIDTH == 8 ? BLOCK_GROUPS : 2;
        this->scales.open_window();
#pragma unroll 1
        for (uint32_t step = first_step; step < end_step; step++) {
            typename GroupReader<Decoder>::Codes codes[BATCH];
            uint32_t y[BATCH][WIDTH / 8][4];
            this->scales.fetch_after(step, end_step);
            this->stage.wait_until_full();
#pragma unroll
            for (int first = 0; first < BLOCK_GROUPS; first += BATCH) {
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    codes[i] = reader.read_weights(this->stage.weights(), first + i);
                    reader.read_tokens(this->stage.tokens((first + i) / 2), (first + i) % 2, y[i]);
                }
#pragma unroll
                for (int i = 0; i < 2 * BATCH; i++) {
                    const int part = i % 2;
                    uint32_t x[8];
                    reader.decode(codes[i / 2], part, x);
                    float product[WIDTH / 2] = {};
#pragma unroll
                    for (int j = 0; j < WIDTH / 8; j++) {
                        warp_mma<Decoder::BF16>(product + 4 * j, x, y[i / 2][j]);
                        warp_mma<Decoder::BF16>(product + 4 * j, x + 4, y[i / 2][j] + 2);
                    }
                    add_row_scaled<WIDTH / 2>(product, this->scales.of(part, first + i / 2),
                                              sums + part * ROOM / 2);
                }
            }
            this->scales.open_window();
            // An arrival can overtake a load from the stage, which TMA would then overwrite.
            fence_for_async_readers();
            this->finish_stage();
        }
    }
};

// With nothing left to scale, wgmma keeps the sums. It sees a quarter of each weight, so that the
// largest code times the largest scale stays finite; the epilogue makes up for that.
template <int ROOM>
class Product<MOE_FAMILY_folded, ROOM> : public GroupConsumer<ROOM>
{
  public:
    static constexpr int TOKEN_BLOCKS = 2;
    static constexpr int TOKEN_SCALES = 0;
    static __device__ constexpr int narrower(int width) { return width - 32; }

    using GroupConsumer<ROOM>::GroupConsumer;

    template <int WIDTH>
    DEVICE void multiply(uint32_t first_step, uint32_t end_step, float *sums)
    {
        const Widener<E2m1Decoder<true, -2>> widener;
        this->template walk<BLOCK_GROUPS>(first_step, end_step, [&](int part, int) {
            uint32_t x[BLOCK_GROUPS][8];
#pragma unroll
            for (int group = 0; group < BLOCK_GROUPS; group++) {
                widener.widen(this->template weight_rows<MOE_BLOCK_K / 2>(part), group, x[group]);
                const float2 scales = this->scales.of(part, group);
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    const uint32_t bits = __float_as_uint(i % 2 ? scales.y : scales.x);
                    x[group][i] =
                        multiply_pairs<true>(x[group][i], __byte_perm(bits, bits, 0x3232));
                }
            }
            float *own = sums + part * ROOM / 2;
            mma_begin();
#pragma unroll
            for (int mma = 0; mma < 2 * BLOCK_GROUPS; mma++) {
                WidenedMma<WIDTH>::template issue<true>(
                    own, x[mma / 2] + mma % 2 * 4,
                    this->tokens(mma / MMAS_PER_BLOCK).descriptor(0, mma % MMAS_PER_BLOCK), 1);
            }
            mma_commit();
            mma_wait<0>();
            pin_registers<WIDTH / 2>(own);
        });
    }
};
