// The few things that the kernels would otherwise take from the HIP headers.
#pragma once

#include "params.h"

#include <gemmrt/gemmrt.h>

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared, aligned(16)))
#define KERNEL(threads, waves_per_simd)                                                            \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads),               \
                              amdgpu_waves_per_eu(waves_per_simd))) void

template <class T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));
using Chunk = Vector<uint32_t, 4>;
using Float4 = Vector<float, 4>;
using Run = Vector<float, CDNA3_RUN>;

template <bool First, class A, class B>
struct Choice {
    using Type = B;
};
template <class A, class B>
struct Choice<true, A, B> {
    using Type = A;
};
template <bool First, class A, class B>
using Either = typename Choice<First, A, B>::Type;

template <class T>
DEVICE T min(T a, T b)
{
    return a < b ? a : b;
}

template <class T>
DEVICE constexpr T max(T a, T b)
{
    return a > b ? a : b;
}

DEVICE uint32_t divide(uint32_t n, const cdna3_divisor &by)
{
    return (uint32_t(uint64_t(n) * by.multiplier >> 32) + n) >> by.shift;
}

// The kernel's argument, read afresh. Without the empty statement the compiler loads every field
// before the loop over work items, and spills them.
template <class Params>
DEVICE const Params &kernel_params()
{
    auto *address = __builtin_amdgcn_kernarg_segment_ptr();
    asm volatile("" : "+s"(address));
    return *(const Params *)address;
}

// A part of the argument in scalar registers, after one wait. Left alone, the compiler loads each
// field where it is first used, and waits for each. A word of each cache line in the `Following`
// bytes is asked for too, so that reading those later does not miss.
template <int Following = 0, class Part>
DEVICE Part load_together(const Part &part)
{
    using Piece = Vector<uint32_t, 8>;
    constexpr int line_bytes = 64;
    constexpr int count = (sizeof part + sizeof(Piece) - 1) / sizeof(Piece);
    static_assert(count <= 7 && Following <= (count == 4 ? 8 * line_bytes : 0));
    Piece p[7] = {};
    __builtin_memcpy(p, &part, sizeof part);
    uint32_t next[8] = {};
#pragma unroll
    for (int i = 0; i * line_bytes < Following; i++) {
        next[i] = reinterpret_cast<const uint32_t *>(&part + 1)[i * line_bytes / 4];
    }
    // One statement must take them all.
    if constexpr (count == 1) {
        asm volatile("" : "+s"(p[0]));
    } else if constexpr (count == 2) {
        asm volatile("" : "+s"(p[0]), "+s"(p[1]));
    } else if constexpr (count == 3) {
        asm volatile("" : "+s"(p[0]), "+s"(p[1]), "+s"(p[2]));
    } else if constexpr (count == 4) {
        asm volatile(""
                     : "+s"(p[0]), "+s"(p[1]), "+s"(p[2]), "+s"(p[3])
                     : "s"(next[0]), "s"(next[1]), "s"(next[2]), "s"(next[3]), "s"(next[4]),
                       "s"(next[5]), "s"(next[6]), "s"(next[7]));
    } else if constexpr (count == 5) {
        asm volatile("" : "+s"(p[0]), "+s"(p[1]), "+s"(p[2]), "+s"(p[3]), "+s"(p[4]));
    } else {
        asm volatile(""
                     : "+s"(p[0]), "+s"(p[1]), "+s"(p[2]), "+s"(p[3]), "+s"(p[4]), "+s"(p[5]),
                       "+s"(p[6]));
    }
    Part copy;
    __builtin_memcpy(&copy, p, sizeof copy);
    return copy;
}

// Puts a value that all lanes share in a scalar register.
DEVICE uint32_t uniform(uint32_t value)
{
    return __builtin_amdgcn_readfirstlane(value);
}

// Made afresh like the argument: all that follows from it would otherwise stay in registers.
struct Thread {
    uint32_t index;
    uint32_t lane;
    uint32_t wave;

    DEVICE Thread() : index(__builtin_amdgcn_workitem_id_x())
    {
        asm volatile("" : "+v"(index));
        lane = index % CDNA3_WAVE;
        wave = uniform(index / CDNA3_WAVE);
    }
};

template <class T>
DEVICE T from_lane(T value, uint32_t lane)
{
    int bits = __builtin_amdgcn_ds_bpermute(int(lane * 4), __builtin_bit_cast(int, value));
    return __builtin_bit_cast(T, bits);
}

// The value of lane `Lane` in each row of 16 lanes. It costs nothing as the operand of a product.
template <int Lane = 0>
DEVICE float from_lane_of_row(float value, int lane)
{
    if constexpr (Lane < 15) {
        if (lane != Lane) {
            return from_lane_of_row<Lane + 1>(value, lane);
        }
    }
    constexpr int row_broadcast = 0x150;
    int bits = __builtin_bit_cast(int, value);
    return __builtin_bit_cast(
        float, __builtin_amdgcn_update_dpp(0, bits, row_broadcast + Lane, 0xF, 0xF, true));
}

// A lane's values, then those of the lanes after it, within its row of 16.
template <int Total, int Next = 0, class T, int Own>
DEVICE Vector<T, Total> with_next_lanes(Vector<T, Own> own)
{
    Vector<T, Total> all = {};
    if constexpr ((Next + 1) * Own < Total) {
        all = with_next_lanes<Total, Next + 1>(own);
    }
    constexpr int row_shift_left = 0x100;
#pragma unroll
    for (int i = 0; i < min(Own, Total); i++) {
        const T value = own[i];
        int bits = __builtin_bit_cast(int, value);
        if constexpr (Next > 0) {
            bits = __builtin_amdgcn_update_dpp(0, bits, row_shift_left + Next, 0xF, 0xF, true);
        }
        all[Next * Own + i] = __builtin_bit_cast(T, bits);
    }
    return all;
}

// The sum over this lane and those before it.
DEVICE uint32_t running_sum(uint32_t value, uint32_t lane)
{
#pragma unroll
    for (uint32_t distance = 1; distance < CDNA3_WAVE; distance *= 2) {
        uint32_t below = from_lane(value, lane - distance);
        value += lane >= distance ? below : 0;
    }
    return value;
}

// Nothing is scheduled across this point.
DEVICE void keep_order()
{
    __builtin_amdgcn_sched_barrier(0);
}

// Waits for this wave's LDS accesses and for the other waves, but not for global loads.
DEVICE void sync_workgroup()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A wave's LDS accesses happen in order, so this only restrains the compiler.
DEVICE void sync_wave()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

template <class T>
DEVICE T &lds_at(char *lds, uint32_t offset)
{
    return *reinterpret_cast<T *>(lds + offset);
}

// Global memory takes any alignment on this target.
template <class T>
DEVICE T load_global(uint64_t address)
{
    typedef T __attribute__((aligned(1), address_space(1))) Unaligned;
    return *reinterpret_cast<const Unaligned *>(address);
}

template <class T>
DEVICE void store_global(uint64_t address, T value)
{
    typedef T __attribute__((aligned(1), address_space(1))) Unaligned;
    *reinterpret_cast<Unaligned *>(address) = value;
}

// A buffer load at this offset gives zeros and touches no memory.
constexpr uint32_t OUT_OF_RANGE = 0x80000000;

DEVICE __amdgpu_buffer_rsrc_t raw_buffer(uint64_t address, uint32_t bytes = OUT_OF_RANGE)
{
    constexpr int dword_format = 0x00020000;
    return __builtin_amdgcn_make_buffer_rsrc(reinterpret_cast<void *>(address), 0, int(bytes),
                                             dword_format);
}
