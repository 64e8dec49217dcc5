// Elements and runs of a strided matrix whose dtype is known only at run time.
#pragma once

#include "device.hip"

DEVICE uint64_t address_of(const cdna3_matrix &matrix, uint32_t batch, uint32_t row, uint32_t col)
{
    return matrix.address + batch * matrix.stride_batch + row * matrix.stride_row +
           col * matrix.stride_col;
}

DEVICE float widen_e8m0(uint8_t code)
{
    constexpr uint32_t least = 0x00400000; // 2^-127, and the bit that makes an infinity NaN
    return __builtin_bit_cast(float, uint32_t(code) << 23 | (uint8_t(code + 1) < 2 ? least : 0));
}

DEVICE float load_float(uint64_t address, uint32_t dtype)
{
    if (dtype == GEMMRT_F32) {
        return load_global<float>(address);
    }
    uint16_t bits = load_global<uint16_t>(address);
    return dtype == GEMMRT_F16 ? float(__builtin_bit_cast(_Float16, bits))
                               : __builtin_bit_cast(float, uint32_t(bits) << 16);
}

DEVICE float load_scale(uint64_t address, uint32_t dtype)
{
    return dtype == GEMMRT_E8M0 ? widen_e8m0(load_global<uint8_t>(address))
                                : load_float(address, dtype);
}

DEVICE Run widen(Chunk halves, uint32_t dtype)
{
    if (dtype == GEMMRT_F16) {
        return __builtin_convertvector(__builtin_bit_cast(Vector<_Float16, CDNA3_RUN>, halves),
                                       Run);
    }
    return __builtin_convertvector(__builtin_bit_cast(Vector<__bf16, CDNA3_RUN>, halves), Run);
}

DEVICE bool is_whole_run(const cdna3_matrix &matrix, int count)
{
    return count >= CDNA3_RUN && matrix.stride_col == (matrix.dtype == GEMMRT_F32 ? 4 : 2);
}

// The next `count` elements of a row, at most a run of them, followed by zeros.
DEVICE Run load_run(const cdna3_matrix &matrix, uint64_t address, int count)
{
    if (is_whole_run(matrix, count)) {
        if (matrix.dtype == GEMMRT_F32) {
            return load_global<Run>(address);
        }
        return widen(load_global<Chunk>(address), matrix.dtype);
    }
    Run run = 0.0F;
#pragma nounroll
    for (int i = 0; i < CDNA3_RUN; i++, address += matrix.stride_col) {
        run = run.s12345670;
        run.s7 = i < count ? load_float(address, matrix.dtype) : 0.0F;
    }
    return run;
}

// Two results of arithmetic as bf16, rounded to nearest even. Their NaNs are quiet, and lose their
// payload so that it cannot carry into the sign. The compiler's own conversion takes a third
// longer.
DEVICE uint32_t pack_bf16(float low, float high)
{
    auto round = [](float value) {
        uint32_t bits = min(__builtin_bit_cast(int, value), 0x7FC00000);
        bits = min(bits, 0xFFC00000);
        return bits + 0x7FFF + (bits >> 16 & 1);
    };
    return __builtin_amdgcn_perm(round(high), round(low), 0x07060302);
}

// Rounds to nearest even, two values to a word.
template <int Count>
DEVICE auto narrow(Vector<float, Count> values, uint32_t dtype)
{
    using Words = Vector<uint32_t, Count / 2>;
    if (dtype == GEMMRT_F16) {
        return __builtin_bit_cast(Words, __builtin_convertvector(values, Vector<_Float16, Count>));
    }
    Words words;
#pragma unroll
    for (int i = 0; i < Count / 2; i++) {
        words[i] = pack_bf16(values[2 * i], values[2 * i + 1]);
    }
    return words;
}

// Stores the first `count` lanes of a vector, `stride` bytes apart.
template <class T>
DEVICE void scatter(uint64_t address, int64_t stride, Vector<T, CDNA3_RUN> values, int count)
{
#pragma nounroll
    for (int i = 0; i < min(count, int(CDNA3_RUN)); i++, address += stride) {
        store_global<T>(address, values.s0);
        values = values.s12345670;
    }
}

template <class T>
DEVICE void store_run(uint64_t address, int64_t stride, Vector<T, CDNA3_RUN> values, int count)
{
    if (count >= CDNA3_RUN && stride == sizeof(T)) {
        store_global(address, values);
    } else {
        scatter<T>(address, stride, values, count);
    }
}

// Rounds the next `count` elements of a row, at most a run of them, to the matrix's dtype.
DEVICE void store_floats(const cdna3_matrix &matrix, uint64_t address, Run values, int count)
{
    if (matrix.dtype == GEMMRT_F32) {
        store_run<float>(address, matrix.stride_col, values, count);
    } else {
        auto bits = __builtin_bit_cast(Vector<uint16_t, CDNA3_RUN>, narrow(values, matrix.dtype));
        store_run<uint16_t>(address, matrix.stride_col, bits, count);
    }
}
