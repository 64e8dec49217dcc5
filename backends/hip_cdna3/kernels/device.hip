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

// Asks for every cache line of the argument at once. The kernel reads it a part at a time, and
// would otherwise wait for one miss after another.
template <class Params>
DEVICE void prefetch_params()
{
    constexpr int line_words = 16;
    const uint32_t *words = &kernel_params<uint32_t>();
    uint32_t all = 0;
#pragma unroll
    for (uint32_t i = 0; i < sizeof(Params) / sizeof *words; i += line_words) {
        all |= words[i];
    }
    asm volatile("" : : "s"(all), "s"(words)); // no load may wait to reuse the address's register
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
