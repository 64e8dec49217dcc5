// The warpgroup that fills the stage ring for layouts that TMA cannot address: by asynchronous
// copies if lines are aligned to 4 bytes, else by ordinary loads. It writes the blocks that TMA
// would, with zeros beyond a short K step.
#pragma once

#include <type_traits>

#include "ring.cuh"
#include "scheduler.cuh"
#include "shape.cuh"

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

// One operand's asynchronous copies for one tile, step after step. Lines for rows beyond the matrix
// are left as they are: they feed only sums that are never stored.
template <int ELEMENT_BYTES, int ROWS>
class LineCopier
{
  public:
    // The threads cover as many lines at a time as a copy has bytes.
    DEVICE LineCopier(const hopper_gathered &operand, bool mn_major, const GatherWindow &first,
                      uint32_t k_step)
        : bytes(operand.copy_bytes), mn_major(mn_major), rows(min(first.row_end - first.row, ROWS))
    {
        const uint32_t at = threadIdx.x % GATHER_THREADS * bytes;
        line = at / HOPPER_BLOCK_BYTES;
        byte = at % HOPPER_BLOCK_BYTES;
        const auto address = [&](uint32_t row, uint32_t k) {
            return element_at<const char>(
                operand.matrix,
                gathered_index(operand.matrix, first.batch, first.row + row, first.k + k) *
                    ELEMENT_BYTES);
        };
        next = mn_major ? address(byte / ELEMENT_BYTES, line) : address(line, byte / ELEMENT_BYTES);
        spacing = (mn_major ? address(0, bytes) : address(bytes, 0)) - address(0, 0);
        step_stride = address(0, k_step) - address(0, 0);
    }

    // `depth` is the step's elements of K.
    DEVICE void copy_step(uint32_t depth, uint32_t block)
    {
        if (bytes == 8) {
            copy_block<8>(depth, block);
        } else if (bytes == 4) {
            copy_block<4>(depth, block);
        } else {
            copy_block<16>(depth, block);
        }
        next = add_bytes(next, step_stride);
    }

  private:
    template <int BYTES>
    DEVICE void copy_block(uint32_t depth, uint32_t block) const
    {
        if (!mn_major) {
            copy_lines<BYTES>(block, next, rows, ROWS, depth);
            return;
        }
#pragma unroll 1
        for (uint32_t row = 0; row < rows; row += HOPPER_MMA_ROWS) {
            copy_lines<BYTES>(block + row * HOPPER_BLOCK_BYTES, next + row * ELEMENT_BYTES,
                              HOPPER_MMA_ROWS, depth, rows - row);
        }
    }

    // Writes `lines`, with `elements` in each of the first `filled` and zeros for the rest.
    template <int BYTES>
    DEVICE void copy_lines(uint32_t block, const char *from, uint32_t lines, uint32_t filled,
                           uint32_t elements) const
    {
        constexpr uint32_t BATCH = 32;
        const int32_t own_bytes =
            min(max(static_cast<int32_t>(elements * ELEMENT_BYTES - byte), 0), BYTES);
        uint32_t first = 0;
#pragma unroll 1
        do {
#pragma unroll
            for (uint32_t i = 0; i < BATCH; i += BYTES) {
                copy_async_padded<BYTES>(first + i + line < lines,
                                         swizzled_chunk(block + first * HOPPER_BLOCK_BYTES,
                                                        i + line, byte / CHUNK_BYTES) +
                                             byte % CHUNK_BYTES,
                                         from, first + i + line < filled ? own_bytes : 0);
                from = add_bytes(from, spacing);
            }
        } while ((first += BATCH) < lines);
    }

    const uint32_t bytes;
    const bool mn_major;
    const uint32_t rows;
    uint32_t line;
    uint32_t byte;
    const char *next;
    int64_t spacing;
    int64_t step_stride;
};

template <int ELEMENT_BYTES, int ROWS>
DEVICE void gather_block(const hopper_strided &matrix, const GatherWindow &window, uint32_t block)
{
    constexpr uint32_t CHUNK_ELEMENTS = CHUNK_BYTES / ELEMENT_BYTES;
    const uint32_t thread = threadIdx.x % GATHER_THREADS;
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
    grow_registers<Shape::GATHER_REGISTERS>();
    const ClusterPlace place(p);
    RingCursor stage(p.stages);
    const auto gather_tile = [&](const Tile &tile, uint32_t ordinal) {
        wait_for_previous_kernel();
        let_next_kernel_start();
        if (threadIdx.x % GATHER_THREADS == 0) {
            record_tile(p, ordinal, tile);
        }
        constexpr int BYTES = Shape::ELEMENT_BYTES;
        constexpr int A_ROWS = 2 * HOPPER_MMA_ROWS;
        const auto a_window = [&](uint32_t k) {
            return GatherWindow{tile.batch, tile.m, tile.m_end, k, min(k + p.k_step, p.k)};
        };
        const auto b_window = [&](uint32_t k) {
            return GatherWindow{tile.batch, tile.n, p.n, k, min(k + p.k_step, p.k)};
        };
        uint32_t k = place.first_step * p.k_step;
        LineCopier<BYTES, A_ROWS> a(p.gathered_a, !Shape::SCALED && p.operands[HOPPER_A].mn_major,
                                    a_window(k), p.k_step);
        LineCopier<BYTES, Shape::WIDTH> b(
            p.gathered_b, !Shape::SCALED && p.operands[HOPPER_B].mn_major, b_window(k), p.k_step);
#pragma unroll 1
        for (uint32_t step = 0; step < place.steps; step++, k += p.k_step, stage.advance()) {
            const uint32_t depth = min(p.k_step, p.k - k);
            stage.wait_until_empty();
            if (p.gathered_b.copy_bytes != 0) {
                b.copy_step(depth, stage.data() + p.operands[HOPPER_B].block_offset);
            } else {
                gather_block<BYTES, Shape::WIDTH>(read_anew(p).gathered_b.matrix, b_window(k),
                                                  stage.data() + p.operands[HOPPER_B].block_offset);
            }
            if (p.gathered_a.copy_bytes != 0) {
                a.copy_step(depth, stage.data() + p.operands[HOPPER_A].block_offset);
            } else {
                gather_block<BYTES, A_ROWS>(read_anew(p).gathered_a.matrix, a_window(k),
                                            stage.data() + p.operands[HOPPER_A].block_offset);
            }
            barrier_await_copies(stage.full());
            barrier_arrive(stage.full());
        }
    };
    for_each_tile(p, place, false, gather_tile);
    wait_for_copies();
}
