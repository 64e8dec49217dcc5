// Finishes one 16x16 patch of sums and writes it to D with ordinary stores: any dtype, strides and
// edges. Value i of a lane lies at wgmma's row lane/4 + 8*(i/2%2), column lane%4*2 + i%2 + 8*(i/4).
#pragma once

#include "scheduler.cuh"

// How far a warp's patch is from its first, along M and N.
template <typename Shape>
DEVICE uint2 patch_offset(uint32_t patch)
{
    const uint32_t row = patch / Shape::BLOCK_PATCHES * HOPPER_MMA_ROWS;
    const uint32_t column = patch % Shape::BLOCK_PATCHES * HOPPER_PATCH;
    return Shape::SWAPPED ? uint2{column, row} : uint2{row, column};
}

DEVICE Tile shifted(Tile tile, uint2 offset)
{
    return {tile.m + offset.x, tile.n + offset.y, tile.batch, tile.m_end};
}

// Of a consumer warp's first patch, within a tile.
template <typename Shape>
DEVICE uint2 warp_corner(const hopper_gemm_params &p, uint32_t warp)
{
    const uint32_t consumer = Shape::CONSUMERS > 1 ? warp / 4 : 0;
    const uint32_t row = warp % 4 * HOPPER_PATCH;
    return {consumer * p.consumer_m + (Shape::SWAPPED ? 0 : row),
            consumer * p.consumer_n + (Shape::SWAPPED ? row : 0)};
}

template <typename Shape>
DEVICE Tile warp_part(const hopper_gemm_params &p, uint32_t warp, uint32_t ordinal)
{
    return shifted(recorded_tile(p, ordinal), warp_corner<Shape>(p, warp));
}

DEVICE uint32_t warp_staging(const hopper_gemm_params &p, uint32_t warp)
{
    return shared_base() + p.epilogue.staging_offset + warp * p.epilogue.staging_bytes;
}

// A patch in shared memory is two runs of 16 bytes from each lane; `address` is the lane's first.
// Neighbours trade places in it. A 16-byte store fixes the banks of its registers, and in their own
// order each sum would share a bank with the product that the main loop adds to it.
struct ParkedPatch {
    float values[8];

    DEVICE explicit ParkedPatch(const float *sums)
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            values[i] = sums[i ^ 1];
        }
    }

    DEVICE void store(uint32_t address) const
    {
        store_shared4(address, values);
        store_shared4(address + HOPPER_PATCH_BYTES / 2, values + 4);
    }

    DEVICE void send(uint32_t remote, uint32_t barrier) const
    {
        send_to_rank(remote, values, barrier);
        send_to_rank(remote + HOPPER_PATCH_BYTES / 2, values + 4, barrier);
    }
};

DEVICE void load_patch(uint32_t address, float *values)
{
    float parked[8];
    load_shared4(address, parked);
    load_shared4(address + HOPPER_PATCH_BYTES / 2, parked + 4);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values[i] = parked[i ^ 1];
    }
}

template <bool SWAPPED>
struct PatchPlace {
    Tile patch;

    static DEVICE uint32_t row(int i) { return lane_index() / 4 + i / 2 % 2 * 8; }
    static DEVICE uint32_t column(int i) { return lane_index() % 4 * 2 + i % 2 + i / 4 * 8; }
    DEVICE uint32_t m(int i) const { return patch.m + (SWAPPED ? column(i) : row(i)); }
    DEVICE uint32_t n(int i) const { return patch.n + (SWAPPED ? row(i) : column(i)); }
};

template <bool SWAPPED>
DEVICE void add_c(const hopper_gemm_params &p, PatchPlace<SWAPPED> at, float *values)
{
    const auto index = [&](int i) {
        return element_index(p.epilogue.c, at.patch.batch, min(at.m(i), at.patch.m_end - 1),
                             min(at.n(i), p.n - 1));
    };
    float addends[8];
    load_elements<8>(p.epilogue.c, index, addends);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values[i] = fmaf(p.epilogue.beta, addends[i], values[i]);
    }
    // C may be D, and another lane may be the one to write what this lane has read.
    __syncwarp();
}

// Writes 16-bit patches near one corner. Lanes trade values until each holds four adjacent columns,
// so that every store fills whole sectors. N must be a multiple of 4.
template <bool SWAPPED>
class NarrowRows
{
  public:
    DEVICE NarrowRows(const hopper_gemm_params &p, const Tile &corner) : d(p.epilogue.d)
    {
        const uint32_t m = corner.m + lane_index() / 4;
        const uint32_t n = corner.n + lane_index() % 2 * 8 + lane_index() / 2 % 2 * 4;
        first = element_at<uint16_t>(d, corner.batch * d.stride_batch + m * d.stride_row + n);
        rows = corner.m_end - m;
        columns = p.n - n;
    }

    // Has the addresses worked out here, and not where they are first needed.
    DEVICE void pin() { asm volatile("" : "+l"(first), "+r"(rows), "+r"(columns)); }

    template <int PATCHES>
    DEVICE void narrow(const float *values, uint32_t *pairs) const
    {
        narrow_pairs<4 * PATCHES>(values, d.dtype == GEMMRT_BF16, pairs);
    }

    DEVICE void store(int32_t m, int32_t n, const float *values) const
    {
        uint32_t pairs[4];
        narrow<1>(values, pairs);
        store_pairs(m, n, pairs);
    }

    DEVICE void store_pairs(int32_t m, int32_t n, const uint32_t *pairs) const
    {
        const bool odd = lane_index() % 2;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const uint32_t left = SWAPPED ? transpose_matrix(pairs[2 * half]) : pairs[half];
            const uint32_t right =
                SWAPPED ? transpose_matrix(pairs[2 * half + 1]) : pairs[half + 2];
            const uint32_t traded = __shfl_xor_sync(ALL_LANES, odd ? left : right, 1);
            store_global_if(m + half * 8 < rows && n < columns,
                            first + (m + half * 8) * d.stride_row + n,
                            odd ? uint2{traded, right} : uint2{left, traded});
        }
    }

  private:
    const hopper_strided &d;
    uint16_t *first;
    int32_t rows; // from this lane's first element to the edge
    int32_t columns;
};

// Writes a 16-bit patch to contiguous rows of any alignment. L2 takes as long over part of a sector
// as over all of it, so lanes trade values until each store covers two whole rows of the patch.
template <bool SWAPPED>
DEVICE void store_skewed_rows(const hopper_gemm_params &p, const Tile &patch, const float *values)
{
    const hopper_strided &d = p.epilogue.d;
    const uint32_t m = patch.m + lane_index() / 16;
    const uint32_t n = patch.n + lane_index() % 16;
    uint16_t *to = element_at<uint16_t>(d, patch.batch * d.stride_batch + m * d.stride_row + n);
    uint32_t pairs[4];
    narrow_pairs<4>(values, d.dtype == GEMMRT_BF16, pairs);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const uint32_t left = SWAPPED ? transpose_matrix(pairs[2 * half]) : pairs[half];
        const uint32_t right = SWAPPED ? transpose_matrix(pairs[2 * half + 1]) : pairs[half + 2];
#pragma unroll
        for (int row = 0; row < 8; row += 2, to += 2 * d.stride_row) {
            const uint32_t holder = (row + lane_index() / 16) * 4 + lane_index() % 8 / 2;
            const uint32_t from_left = __shfl_sync(ALL_LANES, left, holder);
            const uint32_t from_right = __shfl_sync(ALL_LANES, right, holder);
            if (m + half * 8 + row < patch.m_end && n < p.n) {
                *to = (lane_index() & 8 ? from_right : from_left) >> lane_index() % 2 * 16;
            }
        }
    }
}

template <bool SWAPPED>
DEVICE void store_patch(const hopper_gemm_params &p, const Tile &patch, float *values)
{
    if (patch.m >= patch.m_end || patch.n >= p.n) {
        return;
    }
    const hopper_strided &d = p.epilogue.d;
    const PatchPlace<SWAPPED> at = {patch};
    if (p.epilogue.c.data != nullptr) {
        add_c(p, at, values);
    }

    const bool whole_rows = d.vectorised && patch.n + HOPPER_PATCH <= p.n;
    if (whole_rows && d.dtype != GEMMRT_F32) {
        NarrowRows<SWAPPED>(p, patch).store(0, 0, values);
    } else if (d.stride_col == 1 && d.dtype != GEMMRT_F32) {
        store_skewed_rows<SWAPPED>(p, patch, values);
    } else if (whole_rows && !SWAPPED) {
        float *to = element_at<float>(d, element_index(d, patch.batch, at.m(0), 0) + at.n(0));
#pragma unroll
        for (int i = 0; i < 8; i += 2) {
            if (at.m(i) < patch.m_end) {
                *reinterpret_cast<float2 *>(to + i / 2 % 2 * 8 * d.stride_row +
                                            i / 4 * 8) = {values[i], values[i + 1]};
            }
        }
    } else {
        uint32_t pairs[4];
        narrow_pairs<4>(values, d.dtype == GEMMRT_BF16, pairs);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const int64_t index = element_index(d, patch.batch, at.m(i), at.n(i));
            if (at.m(i) >= patch.m_end || at.n(i) >= p.n) {
                continue;
            }
            if (d.dtype == GEMMRT_F32) {
                *element_at<float>(d, index) = values[i];
            } else {
                *element_at<uint16_t>(d, index) = pairs[i / 2] >> (i % 2 * 16);
            }
        }
    }
}
