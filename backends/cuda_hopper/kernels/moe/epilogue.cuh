// From a tile's sums to its pairs' rows. A thread has a few weight rows of many pairs, so the
// values cross shared memory, a chunk of pairs at a time: one piece of code then serves every
// width.
#pragma once

#include "common/activation_math.h"
#include "consumer.cuh"
#include "rows.cuh"

DEVICE void sync_consumers()
{
    asm volatile("barrier.sync 5, 256;" ::: "memory");
}

DEVICE bool any_consumer(bool value)
{
    uint32_t any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 5, 256, p;\n"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(static_cast<uint32_t>(value))
                 : "memory");
    return uniform(any) != 0;
}

DEVICE void store_transposed_matrices(uint32_t address, const uint32_t *pairs)
{
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
        "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
        : "memory");
}

// Which of a chunk's pairs, and which of its warp's 16 rows, a thread's value i belongs to.
DEVICE uint32_t pair_of_value(int i)
{
    return i / 4 * 8 + lane_index() % 4 * 2 + i % 2;
}

DEVICE uint32_t row_of_value(int i)
{
    return lane_index() / 4 + i / 2 % 2 * 8;
}

// Every split leaves its sums in the workspace. The last to arrive adds them all, in their order,
// and alone goes on to store the tile. Neighbours swap places on the way: in their own order, the
// wide accesses would put each sum in the register bank of its product.
DEVICE bool add_splits(const moe_schedule &schedule, const Tile &tile, uint32_t thread, float *sums)
{
    constexpr uint32_t SPLIT_QUADS = MOE_PARTIAL_SUM_BYTES / sizeof(float4);
    float4 *quads = reinterpret_cast<float4 *>(schedule.partial_sums) +
                    uint64_t{tile.patch} * schedule.splits * SPLIT_QUADS + thread;
    const auto holds_pairs = [&](int quad) { return pair_of_value(quad % 2 * 4) < tile.pairs; };
#pragma unroll
    for (int quad = 0; quad < 4; quad++) {
        if (holds_pairs(quad)) {
            const float *four = sums + 4 * quad;
            __stcg(quads + tile.split * SPLIT_QUADS + quad * CONSUMER_THREADS,
                   {four[1], four[0], four[3], four[2]});
        }
    }
    sync_consumers();
    uint32_t earlier = 0;
    if (thread == 0) {
        asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;"
                     : "=r"(earlier)
                     : "l"(schedule.arrivals + tile.patch)
                     : "memory");
    }
    if (!any_consumer(earlier == schedule.splits - 1)) {
        return false;
    }
#pragma unroll
    for (int i = 0; i < MOE_NARROW; i++) {
        sums[i] = 0.0F;
    }
    constexpr int IN_FLIGHT = 4;
#pragma unroll 1
    for (uint32_t first = 0; first < schedule.splits; first += IN_FLIGHT) {
        float4 fours[4 * IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < 4 * IN_FLIGHT; i++) {
            if (holds_pairs(i % 4) && first + i / 4 < schedule.splits) {
                fours[i] = __ldcg(quads + first * SPLIT_QUADS + i * CONSUMER_THREADS);
            }
        }
#pragma unroll
        for (int i = 0; i < 4 * IN_FLIGHT; i++) {
            float *four = sums + i % 4 * 4;
            four[0] += fours[i].y;
            four[1] += fours[i].x;
            four[2] += fours[i].w;
            four[3] += fours[i].z;
        }
    }
    return true;
}

template <int ROOM>
class Epilogue
{
  public:
    DEVICE Epilogue(const moe_gemm_params &p, uint32_t warp, const TileCursor &cursor)
        : p(p), product(p.product), warp(warp), tile(cursor.tile()), tile_pairs(cursor.pairs())
    {
        tile.pairs = uniform(tile.pairs);
    }

    DEVICE void store(float *sums, float factor)
    {
        if constexpr (ROOM == MOE_NARROW) {
            if (p.schedule.splits > 1 &&
                !add_splits(p.schedule, tile, warp * 32 + lane_index(), sums)) {
                return;
            }
        }
        load_terms(factor);
#pragma unroll 1
        for (uint32_t first = 0; first < tile.pairs; first += CHUNK) {
            float values[2][VALUES];
            take_chunk<0>(first, sums, values);
            if (product.gated) {
                activate_chunk(values[0], values[1]);
                store_activated(first, values[0]);
            } else if (product.out.dtype == GEMMRT_F32) {
                store_floats(first, values);
            } else {
                store_halves(first, values);
            }
        }
    }

  private:
    static constexpr int CHUNK = ROOM < MOE_CHUNK ? ROOM : MOE_CHUNK;
    static constexpr int VALUES = CHUNK / 2;

    // Only weights without a scale for each row come with a factor.
    DEVICE void load_terms(float factor)
    {
        const auto row = [&](int i) {
            return weight_row(product, tile, i / 2, warp_row(warp) + row_of_value(2 * i));
        };
        uint32_t bits[2][4] = {};
        load_bits<4>(
            p.row_scale.values,
            [&](int i) { return scale_index(p.row_scale, tile.expert, row(i), 0); }, bits[0]);
        load_bits<4>(
            product.bias, [&](int i) { return tile.expert * product.bias.stride_batch + row(i); },
            bits[1]);
        widen_bits<4>(p.row_scale.values.dtype, bits[0], factor, factors);
        widen_bits<4>(product.bias.dtype, bits[1], -0.0F, biases);
    }

    template <int FIRST>
    DEVICE void take_chunk(uint32_t first, const float *sums, float (&values)[2][VALUES]) const
    {
        if constexpr (FIRST + CHUNK < ROOM) {
            if (first != FIRST) {
                return take_chunk<FIRST + CHUNK>(first, sums, values);
            }
        }
#pragma unroll
        for (int part = 0; part < 2; part++) {
#pragma unroll
            for (int i = 0; i < VALUES; i++) {
                const int term = 2 * part + i / 2 % 2;
                values[part][i] =
                    fmaf(sums[(part * ROOM + FIRST) / 2 + i], factors[term], biases[term]);
            }
            pin_registers<VALUES>(values[part]); // or the choice of chunk becomes selects
        }
    }

    // The rarer activations are long, so they go round a loop that rotates the values through its
    // body.
    DEVICE void activate_chunk(float *gates, float *ups) const
    {
        const auto apply = [&](gemmrt_activation kind, int i) {
            return activate(kind, gates[i], ups[i], product.alpha, product.beta, product.limit);
        };
        if (product.activation == GEMMRT_SILU) {
#pragma unroll
            for (int i = 0; i < VALUES; i++) {
                gates[i] = apply(GEMMRT_SILU, i);
            }
            return;
        }
#pragma unroll 1
        for (int done = 0; done < VALUES; done += 2) {
            const float two[2] = {apply(product.activation, 0), apply(product.activation, 1)};
#pragma unroll
            for (int i = 0; i < VALUES - 2; i++) {
                gates[i] = gates[i + 2];
                ups[i] = ups[i + 2];
            }
            gates[VALUES - 2] = two[0];
            gates[VALUES - 1] = two[1];
        }
    }

    // A staged row is four lines, each with a quarter of every piece, turned to spread the banks.
    DEVICE uint32_t staged_quarter(uint32_t pair, uint32_t piece, uint32_t quarter) const
    {
        return shared_base() + p.shared.staging_offset + pair * (4 * MOE_PART_ROWS + 16) +
               quarter * 128 + (piece + quarter) % 8 * 16;
    }

    // A warp's 16 rows are one piece of each pair's row.
    DEVICE void store_activated(uint32_t first, const float *values) const
    {
        const bool inside = tile.first_output + warp_row(warp) < product.outputs;
        sync_consumers();
#pragma unroll
        for (int i = 0; i < VALUES; i++) {
            const uint32_t row = row_of_value(i);
            store_shared(staged_quarter(pair_of_value(i), warp, row / 4) + row % 4 * 4,
                         inside ? values[i] : 0.0F);
        }
        sync_consumers();
        if (first + 4 * warp >= tile.pairs) {
            return;
        }
        const uint32_t pair = 4 * warp + lane_index() / 8;
        float piece[MOE_PIECE];
#pragma unroll
        for (int quarter = 0; quarter < 4; quarter++) {
            load_shared4(staged_quarter(pair, lane_index() % 8, quarter), piece + 4 * quarter);
        }
        store_piece_if(first + pair < tile.pairs, product.out,
                       tile_pairs[min(first + pair, tile.pairs - 1)],
                       tile.first_output + lane_index() % 8 * MOE_PIECE, piece);
    }

    DEVICE uint8_t *out_row(uint32_t pair) const
    {
        return product.out.values + tile_pairs[pair] * product.out.pitch;
    }

    DEVICE void store_floats(uint32_t first, const float (&values)[2][VALUES]) const
    {
#pragma unroll
        for (int i = 0; i < VALUES; i++) {
#pragma unroll
            for (int part = 0; part < 2; part++) {
                const uint32_t output = tile.first_output + part * MOE_PART_ROWS + warp_row(warp);
                if (first + pair_of_value(i) < tile.pairs && output < product.outputs) {
                    reinterpret_cast<float *>(out_row(
                        first + pair_of_value(i)))[output + row_of_value(i)] = values[part][i];
                }
            }
        }
    }

    // Each consumer stages its own rows: 64 of each part for a pair.
    DEVICE void store_halves(uint32_t first, const float (&values)[2][VALUES]) const
    {
        constexpr uint32_t PITCH = MOE_STAGED_PAIR_BYTES / 2;
        const uint32_t consumer = warp / 4;
        const uint32_t staging = shared_base() + p.shared.staging_offset + consumer * CHUNK * PITCH;
        const uint32_t lane = lane_index();
        sync_warpgroup(consumer);
#pragma unroll
        for (int part = 0; part < 2; part++) {
            uint32_t pairs[VALUES / 2];
            narrow_pairs<VALUES / 2>(values[part], product.out.dtype == GEMMRT_BF16, pairs);
#pragma unroll
            for (int i = 0; i < CHUNK / 16; i++) {
                store_transposed_matrices(staging + (16 * i + lane / 16 * 8 + lane % 8) * PITCH +
                                              part * 128 + warp % 4 * 32 + lane / 8 % 2 * 16,
                                          pairs + 4 * i);
            }
        }
        sync_warpgroup(consumer);
        const uint32_t output = tile.first_output + lane / 8 % 2 * MOE_PART_ROWS +
                                consumer * HOPPER_MMA_ROWS + lane % 8 * 8;
        const uint32_t own_pair = warp % 4 * 2 + lane / 16;
        uint4 chunks[CHUNK / 8];
        uint8_t *rows[CHUNK / 8];
#pragma unroll
        for (int i = 0; i < CHUNK / 8; i++) {
            chunks[i] = load_shared4(staging + (own_pair + 8 * i) * PITCH + lane % 16 * 16);
            rows[i] = out_row(min(first + own_pair + 8 * i, tile.pairs - 1));
        }
#pragma unroll
        for (int i = 0; i < CHUNK / 8; i++) {
            if (first + own_pair + 8 * i < tile.pairs && output < product.outputs) {
                *reinterpret_cast<uint4 *>(rows[i] + 2 * output) = chunks[i];
            }
        }
    }

    const moe_gemm_params &p;
    const moe_product &product;
    const uint32_t warp;
    Tile tile;
    const uint32_t *const tile_pairs;
    float factors[4];
    float biases[4];
};
