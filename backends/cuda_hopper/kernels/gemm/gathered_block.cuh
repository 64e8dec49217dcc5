// What the general kernel's gathering and shifting warpgroups share. An operand's block in a stage
// has up to 128 lines of eight chunks. A line is a row's part of K or, MN-major, 64 rows of one k.
//
// A skewed line starts some bytes past a multiple of 16. It is copied from that multiple, in nine
// chunks: eight to its place in the block, and its end to a table. It is then shifted into place.
#pragma once

#include <type_traits>

#include "scheduler.cuh"
#include "shape.cuh"

constexpr uint32_t CHUNK_BYTES = HOPPER_CHUNK_BYTES;
constexpr uint32_t LINE_CHUNKS = HOPPER_BLOCK_BYTES / CHUNK_BYTES;

template <typename Shape>
using GatheredElement = std::conditional_t<Shape::FP8, uint8_t, uint16_t>;

DEVICE uint32_t gather_thread()
{
    return threadIdx.x % GATHER_THREADS;
}

DEVICE uint32_t swizzled_chunk(uint32_t block, uint32_t line, uint32_t chunk)
{
    return block + line * HOPPER_BLOCK_BYTES + (chunk ^ line % 8) * CHUNK_BYTES;
}

DEVICE void store_shared_element(uint32_t address, uint8_t value)
{
    asm volatile("st.shared.u8 [%0], %1;" ::"r"(address), "r"(uint32_t{value}) : "memory");
}

DEVICE void store_shared_element(uint32_t address, uint16_t value)
{
    asm volatile("st.shared.u16 [%0], %1;" ::"r"(address), "h"(value) : "memory");
}

DEVICE uint32_t low_half(const void *address)
{
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
}

DEVICE uint32_t skew_of(const void *address)
{
    return low_half(address) % CHUNK_BYTES;
}

// The part of A or B that one tile needs, from `k` on.
template <typename Shape>
struct GatheredBlock {
    const hopper_gathered &operand;
    const hopper_tma_operand &staged;
    const uint32_t batch;
    const uint32_t row;
    const uint32_t rows;
    const uint32_t k;

    DEVICE GatheredBlock(const hopper_gemm_params &p, bool is_a, const Tile &tile, uint32_t k)
        : operand(is_a ? p.gathered_a : p.gathered_b),
          staged(p.operands[is_a ? HOPPER_A : HOPPER_B]), batch(tile.batch),
          row(is_a ? tile.m : tile.n), rows(min((is_a ? tile.m_end : p.n) - row, staged.tile_rows)),
          k(k)
    {
    }

    DEVICE bool mn_major() const { return !Shape::SCALED && staged.mn_major; }
    DEVICE bool shuffled() const { return Shape::FP8 && operand.matrix.shuffled; }

    // Both count from the block's corner.
    DEVICE const char *address(uint32_t down, uint32_t along) const
    {
        const hopper_strided &matrix = operand.matrix;
        const uint32_t r = row + down;
        const uint32_t c = k + along;
        const int64_t index = shuffled() ? element_index(matrix, batch, r / 16 * 16, 0) +
                                               int64_t{c / 16} * 256 + r % 16 * 16 + c % 16
                                         : element_index(matrix, batch, r, c);
        return element_at<const char>(matrix, index * Shape::ELEMENT_BYTES);
    }

    // The bytes from a line to the next, and to the one 64 further on. Not for shuffled weights.
    DEVICE int64_t pitch() const
    {
        const hopper_strided &matrix = operand.matrix;
        return (mn_major() ? matrix.stride_col : matrix.stride_row) * Shape::ELEMENT_BYTES;
    }
    DEVICE int64_t box_stride() const
    {
        return mn_major() ? HOPPER_BLOCK_BYTES : HOPPER_MMA_ROWS * pitch();
    }

    DEVICE const char *start_of(uint32_t line) const
    {
        return address(0, 0) + line % HOPPER_MMA_ROWS * pitch() +
               line / HOPPER_MMA_ROWS * box_stride();
    }

    // How many of the lines have something of the matrix's rows at byte `at`, or after it.
    DEVICE int32_t lines_reaching(int32_t at) const
    {
        const uint32_t bytes = rows * Shape::ELEMENT_BYTES - max(at, 0);
        return mn_major() ? (bytes + HOPPER_BLOCK_BYTES - 1) / HOPPER_BLOCK_BYTES * HOPPER_MMA_ROWS
                          : rows;
    }

    // It is the same for every 16th line, and at every step along K.
    DEVICE uint32_t skew_of_line(uint32_t line) const
    {
        return operand.skewed ? skew_of(start_of(line)) : 0;
    }

    // From the start of a slot of line ends.
    DEVICE uint32_t end_of(uint32_t line) const
    {
        return staged.block_offset / LINE_CHUNKS + line * CHUNK_BYTES;
    }
};
