// From complete sums to y. Sums lie along the weights' rows and y along tokens, so they are turned
// in shared memory.
#pragma once

#include "cuda_hopper/kernels/linear/work.cuh"

DEVICE void store_single(const linear_matrix &y, uint8_t *to, float value)
{
    if (y.dtype == GEMMRT_F32) {
        *reinterpret_cast<float *>(to) = value;
    } else {
        *reinterpret_cast<uint16_t *>(to) = y.dtype == GEMMRT_BF16
                                                ? narrow_pair<true>(value, 0.0F)
                                                : narrow_pair<false>(value, 0.0F);
    }
}

template <int TOKENS>
DEVICE uint32_t staging_of(const linear_params &p, const Worker &worker)
{
    return shared_base() + p.sums_offset + worker.group() * TOKENS * 128;
}

// Leaves a warpgroup's rounded sums as 128 bytes for each token, swizzled as TMA does it.
template <int TOKENS>
DEVICE void stage_by_token(const linear_params &p, const Worker &worker, const uint32_t *pairs)
{
    const uint32_t lane = lane_index();
    const uint32_t to = staging_of<TOKENS>(p, worker) + (lane / 16 * 8 + lane % 8) * 128 +
                        ((worker.warp % 4 * 2 + lane / 8 % 2) ^ lane % 8) * 16;
#pragma unroll
    for (int patch = 0; patch < TOKENS / 16; patch++) {
        const uint32_t *from = pairs + patch * 4;
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         to + patch * 16 * 128),
                     "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
                     : "memory");
    }
}

// A warpgroup rounds its own, and stores 128 bytes of each token.
template <int TOKENS>
DEVICE void store_staged(const linear_params &p, const Worker &worker, const Tile &tile,
                         const float *sums)
{
    const uint32_t staging = staging_of<TOKENS>(p, worker);
    const uint32_t lane = lane_index();
    uint32_t pairs[TOKENS / 4];
    narrow_pairs<TOKENS / 4>(sums, p.y.dtype == GEMMRT_BF16, pairs);
    if (p.sums_offset == LINEAR_RING) {
        sync_workers();
    } else {
        sync_warpgroup(worker.group());
    }
    stage_by_token<TOKENS>(p, worker, pairs);
    sync_warpgroup(worker.group());

    const uint32_t token = worker.warp % 4 * 4 + lane / 8;
    const uint32_t row = worker.row_group * LINEAR_GROUP_ROWS + lane % 8 * 8;
    const uint32_t end_token = row < p.tile_rows && tile.row + row < p.n ? p.m - tile.token : 0;
    const uint32_t from = staging + token * 128 + (lane ^ token) % 8 * 16;
    uint8_t *y = p.y.data + (tile.token + token) * p.y.stride_row + uint64_t{tile.row + row} * 2;
    uint4 pieces[TOKENS / 16];
#pragma unroll
    for (int patch = 0; patch < TOKENS / 16; patch++) {
        pieces[patch] = load_shared4(from + patch * 16 * 128);
    }
#pragma unroll
    for (int patch = 0; patch < TOKENS / 16; patch++, y += 16 * p.y.stride_row) {
        if (token + patch * 16 < end_token) {
            *reinterpret_cast<uint4 *>(y) = pieces[patch];
        }
    }
}
