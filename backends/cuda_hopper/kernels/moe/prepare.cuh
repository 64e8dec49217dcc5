// The first launch of a layer: some CTAs route, while the others make the first GEMM's input.
#pragma once

#include "route.cuh"
#include "rows.cuh"
#include "scales.cuh"

struct Piece {
    uint32_t row;
    uint32_t column;
    bool stores;
    bool loads;

    DEVICE Piece(const moe_prepare_params &p, uint32_t share)
    {
        const uint32_t piece = share * MOE_PREPARE_THREADS + threadIdx.x;
        row = divide(piece, p.by_row_pieces);
        column = (piece - row * p.row_pieces) * MOE_PIECE;
        stores = row < p.rows;
        loads = stores && column < p.columns;
    }

    template <typename Element>
    DEVICE uint4 load(const hopper_strided &in, int chunk) const
    {
        const Element *from = element_at<const Element>(in, row * in.stride_row + column);
        return loads ? reinterpret_cast<const uint4 *>(from)[chunk] : uint4{};
    }
};

DEVICE void convert_piece(const moe_prepare_params &p, const Piece &piece)
{
    const uint4 chunks[2] = {piece.load<uint16_t>(p.in, 0), piece.load<uint16_t>(p.in, 1)};
    float values[MOE_PIECE];
    widen_piece(chunks, p.in.dtype == GEMMRT_BF16, values);
    store_piece_if(piece.stores, p.out, piece.row, piece.column, values);
}

DEVICE void copy_quantized_piece(const moe_prepare_params &p, const Piece &piece)
{
    if (!piece.stores) {
        return;
    }
    const uint4 chunk = piece.load<uint8_t>(p.in, 0);
    if ((piece.column & (p.out.block - 1)) == 0) {
        scale_at(p.out, piece.row, piece.column >> p.out.block_bits) =
            piece.loads ? load_scale(p.in_scale, 0, piece.row, piece.column) : 1.0F;
    }
    *reinterpret_cast<uint4 *>(p.out.values + piece.row * p.out.pitch + piece.column) = chunk;
}

// A warp takes a row, and reads each block twice.
DEVICE void quantize_any_row(const moe_prepare_params &p, uint32_t row)
{
    const auto value = [&](uint32_t column) {
        return load_value(p.in, row * p.in.stride_row + column, 0.0F);
    };
#pragma unroll 1
    for (uint32_t begin = 0, block = 0; begin < p.columns; begin += p.out.block, block++) {
        const uint32_t end = min(begin + p.out.block, p.columns);
        float largest = 0.0F;
#pragma unroll 1
        for (uint32_t column = begin + lane_index(); column < end; column += 32) {
            largest = with_magnitude(largest, value(column));
        }
        largest = __uint_as_float(__reduce_max_sync(ALL_LANES, __float_as_uint(largest)));
        const float scale = choose_scale(p.out, largest);
        if (lane_index() == 0) {
            scale_at(p.out, row, block) = scale;
        }
#pragma unroll 1
        for (uint32_t column = begin + lane_index(); column < end; column += 32) {
            p.out.values[row * p.out.pitch + column] =
                encode_pair_e4m3fn(limit(value(column), 1.0F / scale, p.out.max), 0.0F);
        }
    }
}

DEVICE void convert_share(const moe_prepare_params &p, uint32_t share)
{
    if (p.conversion == MOE_CONVERT_PIECES) {
        convert_piece(p, Piece(p, share));
    } else if (p.conversion == MOE_CONVERT_QUANTIZED) {
        copy_quantized_piece(p, Piece(p, share));
    } else if (p.conversion == MOE_CONVERT_ANY) {
        const uint32_t row = share * (MOE_PREPARE_THREADS / 32) + threadIdx.x / 32;
        if (row < p.rows) {
            quantize_any_row(p, row);
        }
    }
}

DEVICE void prepare(const moe_prepare_params &p)
{
    // In this order, the layer's later kernels may read its inputs as soon as they start.
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (uint32_t i = blockIdx.x * MOE_PREPARE_THREADS + threadIdx.x; i < p.counter_count;
         i += gridDim.x * MOE_PREPARE_THREADS) {
        p.counters[i] = 0;
    }
#pragma unroll 1
    for (uint32_t share = blockIdx.x; share < p.shares; share += gridDim.x) {
        if (share < p.routers) {
            route(p.routing, share * p.router_pairs, (share + 1) * p.router_pairs);
        } else {
            convert_share(p, share - p.routers);
        }
    }
}
