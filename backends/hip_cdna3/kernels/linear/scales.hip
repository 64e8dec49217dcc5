// Scales of any dtype, block and stride, with one load for each and no branch.
#pragma once

#include "matrix.hip"

// A scale is cut from the dword around it, which is moved back where it would pass the last scale.
class ScaleReader
{
  public:
    struct Fetched {
        uint32_t word;
        uint32_t shift;
    };

    DEVICE ScaleReader(const cdna3_scale &scale, uint32_t bytes, uint32_t expert, uint32_t k)
        : buffer(
              raw_buffer(address_of(scale.values, expert, 0, 0), uniform(bytes < 4 ? 0 : bytes))),
          block_k(scale.block_k), stride_k(uint32_t(scale.values.stride_col)), last_k(k - 1),
          last_word(max(bytes, 4U) - 4), dtype(scale.values.dtype)
    {
    }

    // Before the first value, but after the first fetches, which its branch would hold up.
    DEVICE void prepare(const cdna3_scale &scale, uint32_t bytes, uint32_t expert)
    {
        only_word = bytes == 0 ? __builtin_bit_cast(uint32_t, 1.0F) : 0;
#pragma nounroll
        for (uint32_t i = 0; bytes < 4 && i < bytes; i++) {
            uint64_t address = address_of(scale.values, expert, 0, 0) + i;
            only_word |= uniform(load_global<uint8_t>(address)) << 8 * i;
        }
    }

    static DEVICE uint32_t offset_of(const cdna3_scale &scale, uint32_t row)
    {
        return divide(row, scale.block_rows) * uint32_t(scale.values.stride_row);
    }

    // A k past the end has the last scale.
    DEVICE Fetched fetch(uint32_t row_offset, uint32_t k) const
    {
        uint32_t offset = row_offset + divide(min(k, last_k), block_k) * stride_k;
        uint32_t start = min(offset & ~3U, last_word);
        return {__builtin_amdgcn_raw_buffer_load_b32(buffer, start, 0, 0), 8 * (offset - start)};
    }

    DEVICE float value(Fetched fetched) const
    {
        uint32_t bits = (fetched.word | only_word) >> fetched.shift;
        float wide = __builtin_bit_cast(float, bits << (dtype == GEMMRT_BF16 ? 16 : 0));
        float half = __builtin_bit_cast(_Float16, uint16_t(bits));
        float power = widen_e8m0(uint8_t(bits));
        asm volatile("" : "+v"(half), "+v"(power)); // or the choice becomes branches
        return dtype == GEMMRT_E8M0 ? power : dtype == GEMMRT_F16 ? half : wide;
    }

  private:
    __amdgpu_buffer_rsrc_t buffer;
    cdna3_divisor block_k;
    uint32_t stride_k;
    uint32_t last_k;
    uint32_t last_word;
    uint32_t dtype;
    uint32_t only_word; // scales of under four bytes in all, or the 1 that stands for none
};
