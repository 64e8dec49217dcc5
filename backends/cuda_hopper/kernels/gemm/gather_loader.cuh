// The warpgroup that fills the stage ring with ordinary loads, for layouts that TMA cannot address.
// It writes K-major swizzled blocks, with zeros beyond a short K step.
#pragma once

#include <type_traits>

#include "ring.cuh"
#include "scheduler.cuh"

constexpr uint32_t GATHER_THREADS = 128;
constexpr uint32_t CHUNK_BYTES = 16;
constexpr uint32_t LINE_CHUNKS = HOPPER_BLOCK_BYTES / CHUNK_BYTES;

struct GatherWindow {
    uint32_t batch;
    uint32_t row;
    uint32_t row_end;
    uint32_t k;
    uint32_t k_end;
};

DEVICE int64_t gathered_index(const hopper_strided &matrix, uint32_t batch, uint32_t row,
                              uint32_t k)
{
    if (matrix.shuffled) {
        return element_index(matrix, batch, row / 16 * 16, 0) + int64_t{k / 16} * 256 +
               row % 16 * 16 + k % 16;
    }
    return element_index(matrix, batch, row, k);
}

DEVICE void store_shared_element(uint32_t address, uint8_t value)
{
    asm volatile("st.shared.u8 [%0], %1;" ::"r"(address), "r"(uint32_t{value}) : "memory");
}

DEVICE void store_shared_element(uint32_t address, uint16_t value)
{
    asm volatile("st.shared.u16 [%0], %1;" ::"r"(address), "h"(value) : "memory");
}

DEVICE uint32_t swizzled_chunk(uint32_t block, uint32_t line, uint32_t chunk)
{
    return block + line * HOPPER_BLOCK_BYTES + (chunk ^ line % 8) * CHUNK_BYTES;
}

template <int ELEMENT_BYTES>
DEVICE uint4 gather_chunk(const hopper_strided &matrix, const GatherWindow &window, uint32_t row,
                          uint32_t k)
{
    constexpr int WORD_ELEMENTS = 4 / ELEMENT_BYTES;
    const int64_t line = gathered_index(matrix, window.batch, row, 0);
    const uint32_t k_end = row < window.row_end ? window.k_end : 0;
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < 4 * WORD_ELEMENTS; i++) {
        uint32_t bits = 0;
        if (k + i < k_end) {
            if constexpr (ELEMENT_BYTES == 1) {
                bits =
                    *element_at<const uint8_t>(matrix, line + gathered_index(matrix, 0, 0, k + i));
            } else {
                bits = *element_at<const uint16_t>(matrix, line + (k + i) * matrix.stride_col);
            }
        }
        words[i / WORD_ELEMENTS] |= bits << (i % WORD_ELEMENTS * 8 * ELEMENT_BYTES);
    }
    return {words[0], words[1], words[2], words[3]};
}

// A whole K step of a strided matrix, with no tests between the loads, so that all are in flight
// together. Lanes read neighbouring elements. Rows beyond the matrix repeat its last.
template <typename Element, int ROWS>
DEVICE void gather_whole_step(const hopper_strided &matrix, const GatherWindow &window,
                              uint32_t block)
{
    constexpr uint32_t LINE_ELEMENTS = HOPPER_BLOCK_BYTES / sizeof(Element);
    constexpr int COUNT = ROWS * LINE_ELEMENTS / GATHER_THREADS;
    constexpr int IN_FLIGHT = COUNT < 64 ? COUNT : 64;
    const uint32_t thread = threadIdx.x % GATHER_THREADS;
    const uint32_t last_line = min(window.row_end - 1 - window.row, ROWS - 1);
    const Element *corner = element_at<const Element>(
        matrix, element_index(matrix, window.batch, window.row, window.k));
    const auto put = [&](uint32_t line, uint32_t column, Element value) {
        const uint32_t byte = column * sizeof(Element);
        store_shared_element(swizzled_chunk(block, line, byte / CHUNK_BYTES) + byte % CHUNK_BYTES,
                             value);
    };
    // Each thread keeps to one line or to one column, and walks along the other axis.
    const auto walk = [&](auto line_of, auto column_of) {
#pragma unroll 1
        for (int first = 0; first < COUNT; first += IN_FLIGHT) {
            Element values[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                values[i] = corner[min(line_of(first + i), last_line) * matrix.stride_row +
                                   column_of(first + i) * matrix.stride_col];
            }
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                put(line_of(first + i), column_of(first + i), values[i]);
            }
        }
    };
    if (matrix.stride_row < matrix.stride_col) {
        walk([&](int) { return thread % ROWS; }, [&](int i) { return thread / ROWS * COUNT + i; });
    } else {
        walk([&](int i) { return thread / LINE_ELEMENTS * COUNT + i; },
             [&](int) { return thread % LINE_ELEMENTS; });
    }
}

template <int ELEMENT_BYTES, int ROWS>
DEVICE void gather_block(const hopper_strided &matrix, const GatherWindow &window, uint32_t block)
{
    constexpr uint32_t CHUNK_ELEMENTS = CHUNK_BYTES / ELEMENT_BYTES;
    constexpr int ROUNDS = ROWS * LINE_CHUNKS / GATHER_THREADS;
    const uint32_t thread = threadIdx.x % GATHER_THREADS;

    if (matrix.vectorised && (window.k | window.k_end) % CHUNK_ELEMENTS == 0) {
        const uint32_t chunk = thread % LINE_CHUNKS;
        const uint32_t k = window.k + chunk * CHUNK_ELEMENTS;
        const auto line = [&](int round) {
            return (thread + round * GATHER_THREADS) / LINE_CHUNKS;
        };
        uint4 chunks[ROUNDS] = {};
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            const uint32_t row = window.row + line(round);
            if (row < window.row_end && k < window.k_end) {
                const int64_t index = gathered_index(matrix, window.batch, row, k);
                chunks[round] = *reinterpret_cast<const uint4 *>(
                    element_at<const uint8_t>(matrix, index * ELEMENT_BYTES));
            }
        }
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            store_shared4(swizzled_chunk(block, line(round), chunk), chunks[round]);
        }
        return;
    }

    if (!matrix.shuffled && window.k_end - window.k == HOPPER_BLOCK_BYTES / ELEMENT_BYTES) {
        using Element = std::conditional_t<ELEMENT_BYTES == 1, uint8_t, uint16_t>;
        gather_whole_step<Element, ROWS>(matrix, window, block);
        return;
    }
#pragma unroll 1
    for (uint32_t item = thread; item < ROWS * LINE_CHUNKS; item += GATHER_THREADS) {
        const uint32_t line = item / LINE_CHUNKS;
        const uint32_t chunk = item % LINE_CHUNKS;
        store_shared4(swizzled_chunk(block, line, chunk),
                      gather_chunk<ELEMENT_BYTES>(matrix, window, window.row + line,
                                                  window.k + chunk * CHUNK_ELEMENTS));
    }
}

template <typename Shape>
DEVICE void run_gather_loader(const hopper_gemm_params &p)
{
    const ClusterPlace place(p);
    RingCursor stage(p.stages);
    const auto gather_tile = [&](const Tile &tile, uint32_t ordinal) {
        wait_for_previous_kernel();
        if (threadIdx.x % GATHER_THREADS == 0) {
            record_tile(p, ordinal, tile);
        }
#pragma unroll 1
        for (uint32_t step = 0; step < place.steps; step++, stage.advance()) {
            const uint32_t k = (place.first_step + step) * p.k_step;
            const uint32_t k_end = min(k + p.k_step, p.k);
            stage.wait_until_empty();
            gather_block<Shape::ELEMENT_BYTES, 2 * HOPPER_MMA_ROWS>(
                p.gathered_a, {tile.batch, tile.m, tile.m_end, k, k_end},
                stage.data() + p.a.block_offset);
            gather_block<Shape::ELEMENT_BYTES, Shape::WIDTH>(
                p.gathered_b, {tile.batch, tile.n, p.n, k, k_end}, stage.data() + p.b.block_offset);
            fence_for_async_readers();
            barrier_arrive(stage.full());
        }
    };
    for_each_tile(p, place, gather_tile);
}
