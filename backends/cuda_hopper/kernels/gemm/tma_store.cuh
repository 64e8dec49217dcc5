// The fast way out for 16-bit D: each warp stages its pieces for TMA. A burst from every SM at once
// would hold up the loads, so unless the tile is the last, its pieces leave during the next one. A
// warp that can hold the tile in registers sends them itself, and otherwise a loader does.
#pragma once

#include "pieces.cuh"

// What is left to store of a warp's last tile.
template <typename Shape>
struct StoreQueue {
    static constexpr uint32_t NEVER = UINT32_MAX;
    uint32_t pairs[Shape::ACCUMULATORS / 2] = {};
    uint32_t ordinal = 0;
    uint32_t sent = 0;
    uint32_t staged = 0;
    uint32_t first_buffer = 0; // where piece 0 would lie, were it among the staged ones
    uint32_t due = NEVER;      // the block of K at which the next pieces leave

    // Tells the compiler that the held registers were free while a tile left by another way.
    DEVICE void forget()
    {
#pragma unroll
        for (uint32_t &pair : pairs) {
            pair = 0;
        }
    }
};

template <typename Shape>
class TmaStore
{
  public:
    DEVICE TmaStore(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t warp,
                    StoreQueue<Shape> &queue)
        : p(p), epilogue(p.epilogue), maps(maps), warp(warp), queue(queue)
    {
    }

    // False if the warp's part of the tile must leave by another way. Otherwise it adds C.
    DEVICE bool prepare(uint32_t ordinal, float *sums) const
    {
        const Tile own = warp_part<Shape>(p, warp, ordinal);
        if (epilogue.tma_buffers == 0 || !Pieces<Shape>::fit(p, own)) {
            return false;
        }
        if (epilogue.c.data != nullptr) {
            add_c(own, sums);
        }
        return true;
    }

    DEVICE void store(uint32_t ordinal, const float *sums, bool last)
    {
        narrow_pairs<Shape::ACCUMULATORS / 2>(sums, epilogue.d.dtype == GEMMRT_BF16, queue.pairs);
        const bool paced = !last && epilogue.pace != 0;
        if (!Shape::HOLDS_TILE && paced) {
            stage(0, PIECES, warp_staging(p, warp));
            __syncwarp();
            return;
        }
        queue.ordinal = ordinal;
        queue.sent = queue.staged = 0;
        if (paced) {
            queue.due = 0;
            return;
        }
#pragma unroll 1
        do {
            refill();
            send(queue.staged);
        } while (queue.sent < PIECES);
    }

    // The host's pace sends the last piece within a tile's blocks of K.
    DEVICE void send_due()
    {
        if (queue.sent == queue.staged) {
            refill();
        }
        send(min(queue.sent + epilogue.burst, queue.staged));
        queue.due = queue.sent < PIECES ? queue.due + epilogue.pace : queue.NEVER;
    }

  private:
    static constexpr uint32_t PIECES = Pieces<Shape>::COUNT;

    DEVICE void add_c(const Tile &own, float *sums) const
    {
        const hopper_strided &c = epilogue.c;
        const PatchPlace<false> at = {own};
        const uint16_t *first =
            element_at<const uint16_t>(c, element_index(c, own.batch, at.m(0), 0) + at.n(0));
        const bool bf16 = c.dtype == GEMMRT_BF16;
#pragma unroll
        for (int i = 0; i < Shape::ACCUMULATORS; i += 2) {
            const int row = i / (Shape::WIDTH / 2) * HOPPER_MMA_ROWS + i / 2 % 2 * 8;
            const int column = i % (Shape::WIDTH / 2) / 4 * 8;
            const uint32_t pair =
                *reinterpret_cast<const uint32_t *>(first + row * c.stride_row + column);
            sums[i] = fmaf(epilogue.beta, widen(pair, bf16), sums[i]);
            sums[i + 1] = fmaf(epilogue.beta, widen(pair >> 16, bf16), sums[i + 1]);
        }
    }

    DEVICE void stage(uint32_t first, uint32_t end, uint32_t first_buffer) const
    {
        // Hoisted above the main loop, all the addresses would take too many registers.
        uint32_t lane = lane_index();
        asm volatile("" : "+r"(lane));
#pragma unroll
        for (uint32_t piece = 0; piece < PIECES; piece++) {
            if (piece >= first && piece < end) {
                Pieces<Shape>::stage(piece, queue.pairs, lane,
                                     first_buffer + piece * HOPPER_PIECE_BYTES);
            }
        }
    }

    // Fills the buffers with the next pieces.
    DEVICE void refill()
    {
        queue.staged = min(queue.sent + epilogue.tma_buffers, PIECES);
        queue.first_buffer = warp_staging(p, warp) - queue.sent * HOPPER_PIECE_BYTES;
        wait_for_staging();
        stage(queue.sent, queue.staged, queue.first_buffer);
    }

    DEVICE void send(uint32_t end)
    {
        fence_for_async_readers();
        __syncwarp();
        const Tile own = warp_part<Shape>(p, warp, queue.ordinal);
#pragma unroll 1
        for (uint32_t piece = queue.sent; piece < end; piece++) {
            Pieces<Shape>::template send<1>(p, maps, own, own.m_end, piece,
                                            queue.first_buffer + piece * HOPPER_PIECE_BYTES);
        }
        commit_tma_stores();
        queue.sent = end;
    }

    const hopper_gemm_params &p;
    const hopper_epilogue &epilogue;
    const hopper_gemm_maps &maps;
    const uint32_t warp;
    StoreQueue<Shape> &queue;
};
