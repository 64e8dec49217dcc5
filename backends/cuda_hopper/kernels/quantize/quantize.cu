// Quantisation to fp8. A maximum does not depend on the order in which it is taken, so every kernel
// gives the same bits.
#include <cuda_fp16.h>

#include "cuda_hopper/kernels/fp8.cuh"
#include "cuda_hopper/kernels/quantize/params.h"

#define DEVICE_FN __device__ __forceinline__

namespace
{

constexpr uint32_t warp_threads = 32;
constexpr uint32_t all_lanes = ~0U;

// ---- Pieces -----------------------------------------------------------------------------------

template <gemmrt_dtype dtype>
struct Input;

template <>
struct Input<GEMMRT_F32> {
    using Bits = float;
    static DEVICE_FN float widen(Bits bits) { return bits; }
};

template <>
struct Input<GEMMRT_F16> {
    using Bits = uint16_t;
    static DEVICE_FN float widen(Bits bits) { return __half2float(__ushort_as_half(bits)); }
};

template <>
struct Input<GEMMRT_BF16> {
    using Bits = uint16_t;
    static DEVICE_FN float widen(Bits bits) { return __uint_as_float(uint32_t{bits} << 16); }
};

// Plain loads, not the read-only kind, which the compiler may move above the dependency wait.
template <typename Bits, int width>
DEVICE_FN void load_bits(const Bits *from, Bits (&bits)[width])
{
    if constexpr (width == 1) {
        bits[0] = *from;
    } else {
        uint4 words[sizeof bits / sizeof(uint4)];
#pragma unroll
        for (uint32_t i = 0; i < sizeof bits / sizeof(uint4); i++) {
            words[i] = reinterpret_cast<const uint4 *>(from)[i];
        }
        memcpy(bits, words, sizeof bits);
    }
}

// The e4m3fnuz code of x is the e4m3fn code of 2x, except at the top, where e4m3fn has NaN in place
// of 480, and at the bottom, where it has -0 in place of NaN.
DEVICE_FN uint32_t encode_e4m3fnuz(float x)
{
    uint32_t code = encode_pair_e4m3fn(2.0F * x, 0.0F) + (fabsf(x) > 232.0F ? 1 : 0);
    if (x != x) {
        return 0x80;
    }
    return code == 0x80 ? 0 : code;
}

DEVICE_FN uint32_t encode_pair_e4m3fnuz(float low, float high)
{
    return encode_e4m3fnuz(low) | encode_e4m3fnuz(high) << 8;
}

template <gemmrt_dtype dtype, bool silu, int piece_width>
struct Piece {
    using Bits = typename Input<dtype>::Bits;
    static constexpr uint32_t width = piece_width;

    Bits bits[silu ? 2 : 1][width];
    float x[width];

    DEVICE_FN void load(const quantize_params &p, int64_t offset)
    {
        const Bits *from = static_cast<const Bits *>(p.in) + offset;
        load_bits(from, bits[0]);
        if constexpr (silu) {
            load_bits(from + p.cols * p.in_strides.col, bits[1]);
        }
    }

    // Apart from `load`, so that several loads can be in flight before the first use.
    DEVICE_FN void widen()
    {
#pragma unroll
        for (uint32_t i = 0; i < width; i++) {
            x[i] = Input<dtype>::widen(bits[0][i]);
            if constexpr (silu) {
                x[i] = quantize_silu_mul(x[i], Input<dtype>::widen(bits[1][i]));
            }
        }
    }

    DEVICE_FN float largest() const
    {
        float result = 0.0F;
#pragma unroll
        for (uint32_t i = 0; i < width; i++) {
            result = with_magnitude(result, x[i]);
        }
        return result;
    }

    template <uint32_t (*encode_pair)(float, float)>
    DEVICE_FN void store_as(uint8_t *to, float inverse, float max) const
    {
        auto pair = [&](uint32_t low, uint32_t high) {
            return encode_pair(limit(x[low], inverse, max), limit(x[high], inverse, max));
        };
        if constexpr (width == 1) {
            *to = static_cast<uint8_t>(pair(0, 0));
        } else {
            static_assert(width == 8);
            *reinterpret_cast<uint2 *>(to) =
                make_uint2(pair(0, 1) | pair(2, 3) << 16, pair(4, 5) | pair(6, 7) << 16);
        }
    }

    DEVICE_FN void store(const quantize_params &p, int64_t offset, float inverse) const
    {
        if (p.out_dtype == GEMMRT_F8_E4M3FN) {
            store_as<encode_pair_e4m3fn>(p.out + offset, inverse, p.max);
        } else {
            store_as<encode_pair_e4m3fnuz>(p.out + offset, inverse, p.max);
        }
    }
};

// ---- Dealing out the work ---------------------------------------------------------------------

// Comes before any access to memory: the kernel before may write any operand, and may still be
// reading our outputs. Index arithmetic goes ahead of it, and a second call costs nothing.
DEVICE_FN void wait_for_previous_kernel()
{
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
}

// One batch entry's rows, or one group's.
struct Entry {
    uint32_t index;
    uint32_t first_row_block; // groups have blocks of one row
    uint32_t row_blocks;
};

DEVICE_FN Entry find_entry(const quantize_params &p, uint32_t index)
{
    if (p.group_rows == nullptr) {
        return {index, 0, p.row_blocks};
    }
    wait_for_previous_kernel();
    int64_t start = p.group_starts != nullptr ? p.group_starts[index] : 0;
    int64_t end = min(start + p.group_rows[index], int64_t{p.rows});
    start = max(start, int64_t{0});
    return {index, static_cast<uint32_t>(start),
            static_cast<uint32_t>(max(end - start, int64_t{0}))};
}

// Calls work(entry, item, active) for the `items_per_row_block` items of each row block. All of a
// CTA's threads make the same number of calls, so that `work` may use shuffles and barriers.
template <typename Index, typename Work>
DEVICE_FN void for_each_item(const quantize_params &p, uint32_t team, Index items_per_row_block,
                             Work work)
{
    const uint32_t teams = blockDim.x / team;
#pragma unroll 1
    for (uint32_t share = blockIdx.x; share < p.batch * p.slices; share += gridDim.x) {
        const Entry entry = find_entry(p, p.batch == 1 ? 0 : share / p.slices);
        const Index items = entry.row_blocks * items_per_row_block;
        const Index slice = share - entry.index * p.slices;
#pragma unroll 1
        for (Index first = slice * teams; first < items; first += Index{p.slices} * teams) {
            const Index item = first + threadIdx.x / team;
            work(entry, item, item < items);
        }
    }
}

DEVICE_FN int64_t offset_of(const quantize_strides &strides, uint32_t entry, uint32_t row,
                            uint32_t col)
{
    return entry * strides.batch + row * strides.row + col * strides.col;
}

DEVICE_FN float largest_in_lanes(float value, uint32_t lanes)
{
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2) {
        value = fmaxf(value, __shfl_xor_sync(all_lanes, value, distance));
    }
    return value;
}

DEVICE_FN float largest_in_team(float value, uint32_t team)
{
    __shared__ float warp_maxima[QUANTIZE_MAX_THREADS / warp_threads];
    value = largest_in_lanes(value, min(team, warp_threads));
    if (team <= warp_threads) {
        return value;
    }
    const uint32_t lane = threadIdx.x % warp_threads;
    if (lane == 0) {
        warp_maxima[threadIdx.x / warp_threads] = value;
    }
    __syncthreads();
    value = lane < team / warp_threads ? warp_maxima[lane] : 0.0F;
    __syncthreads(); // before the next item overwrites them
    return largest_in_lanes(value, warp_threads);
}

// ---- Scales -----------------------------------------------------------------------------------

DEVICE_FN float load_scale(const quantize_params &p, int64_t offset)
{
    if (p.scale_dtype == GEMMRT_F32) {
        return static_cast<const float *>(p.scale)[offset];
    }
    if (p.scale_dtype == GEMMRT_E8M0) {
        const uint32_t byte = static_cast<const uint8_t *>(p.scale)[offset];
        return __uint_as_float(byte == 0xFF ? 0x7FC00000 : max(byte << 23, 1U << 22));
    }
    const uint16_t bits = static_cast<const uint16_t *>(p.scale)[offset];
    return p.scale_dtype == GEMMRT_F16 ? Input<GEMMRT_F16>::widen(bits)
                                       : Input<GEMMRT_BF16>::widen(bits);
}

DEVICE_FN float block_scale(const quantize_params &p, float largest, int64_t offset, bool active)
{
    if (p.flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return active ? load_scale(p, offset) : 1.0F;
    }
    const float scale = quantize_scale(largest, p.max);
    return p.flags & GEMMRT_QUANTIZE_POW2_SCALE ? quantize_pow2_scale(scale) : scale;
}

DEVICE_FN void store_scale(const quantize_params &p, int64_t offset, float scale)
{
    if (p.flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return;
    }
    if (p.scale_dtype == GEMMRT_E8M0) {
        static_cast<uint8_t *>(p.scale)[offset] = __float_as_uint(scale) >> 23;
    } else {
        static_cast<float *>(p.scale)[offset] = scale;
    }
}

// ---- 1x128 blocks -----------------------------------------------------------------------------

template <typename Piece>
DEVICE_FN void quantize_1x128(const quantize_params &p)
{
    constexpr uint32_t team = QUANTIZE_1X128_TEAM;
    constexpr uint32_t piece_distance = team * Piece::width;
    const uint32_t lane = threadIdx.x % team;
    for_each_item(p, team, p.col_blocks, [&](const Entry &entry, uint32_t item, bool active) {
        const uint32_t row = entry.first_row_block + item / p.col_blocks;
        const uint32_t col_block = item % p.col_blocks;
        const uint32_t col = col_block * 128 + lane * Piece::width;
        const int64_t in = offset_of(p.in_strides, entry.index, row, 0) + col;
        const int64_t out = offset_of(p.out_strides, entry.index, row, 0) + col;
        const int64_t at_scale = offset_of(p.scale_strides, entry.index, row, col_block);

        Piece pieces[QUANTIZE_PIECES_IN_FLIGHT] = {};
        auto present = [&](uint32_t i) { return active && col + i * piece_distance < p.cols; };
        wait_for_previous_kernel();
#pragma unroll
        for (uint32_t i = 0; i < QUANTIZE_PIECES_IN_FLIGHT; i++) {
            if (present(i)) {
                pieces[i].load(p, in + i * piece_distance);
            }
        }
        float largest = 0.0F;
#pragma unroll
        for (Piece &piece : pieces) {
            piece.widen();
            largest = fmaxf(largest, piece.largest());
        }
        const float scale = block_scale(p, largest_in_lanes(largest, team), at_scale, active);
        const float inverse = 1.0F / scale;
#pragma unroll
        for (uint32_t i = 0; i < QUANTIZE_PIECES_IN_FLIGHT; i++) {
            if (present(i)) {
                pieces[i].store(p, out + i * piece_distance, inverse);
            }
        }
        if (active && lane == 0) {
            store_scale(p, at_scale, scale);
        }
    });
}

// ---- Any block --------------------------------------------------------------------------------

// A thread's walk over a block: every `stride`-th piece, in row-major order.
struct Walk {
    uint32_t row;
    uint32_t col;
    uint32_t end_row;
    uint32_t end_col;
    uint32_t block_cols;
    uint32_t row_step;
    uint32_t col_step;

    DEVICE_FN bool done() const { return row >= end_row; }

    DEVICE_FN void advance()
    {
        row += row_step;
        col += col_step;
        if (col >= end_col) {
            col -= block_cols;
            row++;
        }
    }
};

DEVICE_FN Walk start_walk(const quantize_params &p, uint32_t row_block, uint32_t col_block,
                          uint32_t first_element, uint32_t stride)
{
    const uint32_t row = row_block * p.block_rows;
    const uint32_t col = col_block * p.block_cols;
    const uint32_t rows = min(p.block_rows, p.rows - row);
    const uint32_t cols = min(p.block_cols, p.cols - col);
    return {row + first_element / cols,
            col + first_element % cols,
            row + rows,
            col + cols,
            cols,
            stride / cols,
            stride % cols};
}

// Calls use(piece, row, col) along the walk. To keep its loads free of branches, the last round may
// visit a piece twice.
template <typename Piece, typename Use>
DEVICE_FN void for_each_piece(const quantize_params &p, uint32_t entry, Walk walk, Use use)
{
    // Two of the largest pieces would not fit the registers.
    constexpr uint32_t depth = sizeof(Piece::bits) > 32 ? 1 : QUANTIZE_PIECES_IN_FLIGHT;
#pragma unroll 1
    while (!walk.done()) {
        Piece pieces[depth];
        uint2 at[depth];
#pragma unroll
        for (uint32_t i = 0; i < depth; i++) {
            at[i] = i > 0 && walk.done() ? at[0] : make_uint2(walk.row, walk.col);
            pieces[i].load(p, offset_of(p.in_strides, entry, at[i].x, at[i].y));
            walk.advance();
        }
#pragma unroll
        for (uint32_t i = 0; i < depth; i++) {
            pieces[i].widen();
            use(pieces[i], at[i].x, at[i].y);
        }
    }
}

template <typename Piece>
DEVICE_FN void quantize_blocks(const quantize_params &p)
{
    const uint32_t lane = threadIdx.x & (p.team - 1);
    const uint64_t items_per_row_block = uint64_t{p.col_blocks} * p.parts;
    for_each_item(
        p, p.team, items_per_row_block, [&](const Entry &entry, uint64_t item, bool active) {
            const uint64_t block = active ? item / p.parts : 0;
            const uint32_t part = item % p.parts;
            const uint32_t row_block = entry.first_row_block + block / p.col_blocks;
            const uint32_t col_block = block % p.col_blocks;
            Walk walk = start_walk(p, row_block, col_block, (part * p.team + lane) * Piece::width,
                                   p.parts * p.team * Piece::width);
            if (!active) {
                walk.end_row = 0;
            }
            // Only whole CTAs take parts, so every team that reaches these is active.
            const uint64_t first_part =
                (uint64_t{entry.index} * p.row_blocks * p.col_blocks + block) * p.parts;

            wait_for_previous_kernel();
            float largest = 0.0F;
            if (p.step == QUANTIZE_CONVERT_STEP) {
                for (uint32_t i = lane; i < p.parts; i += p.team) {
                    largest = fmaxf(largest, p.part_maxima[first_part + i]);
                }
            } else if (!(p.flags & GEMMRT_QUANTIZE_GIVEN_SCALE)) {
                for_each_piece<Piece>(p, entry.index, walk,
                                      [&](const Piece &piece, uint32_t, uint32_t) {
                                          largest = fmaxf(largest, piece.largest());
                                      });
            }
            largest = largest_in_team(largest, p.team);
            if (p.step == QUANTIZE_MEASURE_STEP) {
                if (lane == 0) {
                    p.part_maxima[first_part + part] = largest;
                }
                return;
            }

            const int64_t at_scale = offset_of(p.scale_strides, entry.index, row_block, col_block);
            const float scale = block_scale(p, largest, at_scale, active);
            const float inverse = 1.0F / scale;
            if (active && part == 0 && lane == 0) {
                store_scale(p, at_scale, scale);
            }
            for_each_piece<Piece>(
                p, entry.index, walk, [&](const Piece &piece, uint32_t row, uint32_t col) {
                    piece.store(p, offset_of(p.out_strides, entry.index, row, col), inverse);
                });
        });
}

} // namespace

#define DEFINE_KERNEL(name, body, dtype, silu, width)                                              \
    extern "C" __global__ void __launch_bounds__(QUANTIZE_MAX_THREADS)                             \
        name(const __grid_constant__ quantize_params params)                                       \
    {                                                                                              \
        body<Piece<dtype, silu, width>>(params);                                                   \
    }

#define DEFINE_FAMILIES(variant, dtype, silu)                                                      \
    DEFINE_KERNEL(quantize_1x128_##variant, quantize_1x128, dtype, silu, QUANTIZE_PIECE)           \
    DEFINE_KERNEL(quantize_blocks_##variant, quantize_blocks, dtype, silu, QUANTIZE_PIECE)         \
    DEFINE_KERNEL(quantize_general_##variant, quantize_blocks, dtype, silu, 1)

QUANTIZE_VARIANTS(DEFINE_FAMILIES)
