// The wgmma instruction, for each width that is a multiple of 16, on 128-byte swizzled blocks.
#pragma once

#include "params.h"
#include "ptx.cuh"

enum class MmaType { f16, bf16, e4m3 };

// One instruction takes 32 bytes of K, so a block is four of them.
constexpr int MMAS_PER_BLOCK = HOPPER_BLOCK_BYTES / 32;

// Descriptors count shared memory in steps of 16 bytes.
DEVICE uint32_t mma_place(uint32_t address)
{
    return (address & 0x3FFFF) / 16;
}

// A block of an operand in shared memory. K-major, it is rows of 128 bytes of K. MN-major, it is
// boxes of 64 rows, each holding 64 lines of one k. Either way 64 rows take 8 KiB.
template <bool MN_MAJOR>
struct MmaOperand {
    uint32_t low_word;

    DEVICE explicit MmaOperand(uint32_t place)
        : low_word(place + (MN_MAJOR ? (8192 / 16) << 16 : 0))
    {
    }

    DEVICE uint64_t descriptor(int row, int mma) const
    {
        constexpr uint64_t swizzle_128 = uint64_t{1} << 62;
        constexpr uint64_t eight_line_stride = uint64_t{1024 / 16} << 32;
        const uint32_t offset = row * HOPPER_BLOCK_BYTES + mma * (MN_MAJOR ? 16 * 128 : 32);
        return swizzle_128 | eight_line_stride | (low_word + offset / 16);
    }
};

DEVICE void mma_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void mma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
DEVICE void mma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving uses of the accumulators across a wgmma fence or wait.
template <int COUNT>
DEVICE void pin_registers(float *values)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        asm volatile("" : "+f"(values[i])::"memory");
    }
}

// Has the values finished here, or the compiler would put their arithmetic between two wgmmas.
template <int COUNT>
DEVICE void pin_words(uint32_t *words)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        asm volatile("" : "+r"(words[i])::"memory");
    }
}

// ptxas moves instructions freely within a basic block, across wgmmas and their waits too. This
// ends one, with a loop that never runs, and the values are then complete. No two calls in a row
// may have the same `place`.
template <int COUNT>
DEVICE void end_basic_block(uint32_t zero, uint32_t place, const uint32_t *values)
{
#pragma unroll 1
    while (zero == 1 + place) {
        asm volatile("nanosleep.u32 1;" ::: "memory");
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            asm volatile("st.volatile.shared.u32 [%0], %0;" ::"r"(values[i]));
        }
    }
}

template <int WIDTH>
struct Mma;

// Inline PTX names each register, so each width extends the lists of the one before.
// clang-format off
#define MMA_8(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                 "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define MMA_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define MMA_NAMES_32 MMA_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define MMA_NAMES_48 MMA_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define MMA_NAMES_64 MMA_NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define MMA_NAMES_80 MMA_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define MMA_NAMES_96 MMA_NAMES_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define MMA_NAMES_112 MMA_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define MMA_NAMES_128 MMA_NAMES_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define MMA_NAMES_144 MMA_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define MMA_NAMES_160 MMA_NAMES_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define MMA_NAMES_176 MMA_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define MMA_NAMES_192 MMA_NAMES_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define MMA_NAMES_208 MMA_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define MMA_NAMES_224 MMA_NAMES_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define MMA_NAMES_240 MMA_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define MMA_NAMES_256 MMA_NAMES_240 ", %120, %121, %122, %123, %124, %125, %126, %127"
#define MMA_VALUES_16 MMA_8(0)
#define MMA_VALUES_32 MMA_VALUES_16, MMA_8(8)
#define MMA_VALUES_48 MMA_VALUES_32, MMA_8(16)
#define MMA_VALUES_64 MMA_VALUES_48, MMA_8(24)
#define MMA_VALUES_80 MMA_VALUES_64, MMA_8(32)
#define MMA_VALUES_96 MMA_VALUES_80, MMA_8(40)
#define MMA_VALUES_112 MMA_VALUES_96, MMA_8(48)
#define MMA_VALUES_128 MMA_VALUES_112, MMA_8(56)
#define MMA_VALUES_144 MMA_VALUES_128, MMA_8(64)
#define MMA_VALUES_160 MMA_VALUES_144, MMA_8(72)
#define MMA_VALUES_176 MMA_VALUES_160, MMA_8(80)
#define MMA_VALUES_192 MMA_VALUES_176, MMA_8(88)
#define MMA_VALUES_208 MMA_VALUES_192, MMA_8(96)
#define MMA_VALUES_224 MMA_VALUES_208, MMA_8(104)
#define MMA_VALUES_240 MMA_VALUES_224, MMA_8(112)
#define MMA_VALUES_256 MMA_VALUES_240, MMA_8(120)

#define MMA_ASM(WIDTH, SHAPE, X, Y, ADD, MAJORS)                                                   \
    asm volatile("{ .reg .pred add; setp.ne.u32 add, %" #ADD ", 0;\n"                              \
                 "wgmma.mma_async.sync.aligned.m64n" #WIDTH SHAPE " {" MMA_NAMES_##WIDTH "}, %" #X \
                 ", %" #Y ", add, 1, 1" MAJORS "; }"                                               \
                 : MMA_VALUES_##WIDTH                                                              \
                 : "l"(x), "l"(y), "r"(add), "n"(int{X_MN_MAJOR}), "n"(int{Y_MN_MAJOR}))

// d = x * y, plus d if `add`. The numbers are the places of the five inputs after d.
#define MMA_DEFINE(WIDTH, X, Y, ADD, X_MAJOR, Y_MAJOR)                                             \
    template <>                                                                                    \
    struct Mma<WIDTH> {                                                                            \
        template <MmaType TYPE, bool X_MN_MAJOR, bool Y_MN_MAJOR>                                  \
        static DEVICE void issue(float *d, uint64_t x, uint64_t y, uint32_t add)                   \
        {                                                                                          \
            if constexpr (TYPE == MmaType::f16) {                                                  \
                MMA_ASM(WIDTH, "k16.f32.f16.f16", X, Y, ADD, ", %" #X_MAJOR ", %" #Y_MAJOR);       \
            } else if constexpr (TYPE == MmaType::bf16) {                                          \
                MMA_ASM(WIDTH, "k16.f32.bf16.bf16", X, Y, ADD, ", %" #X_MAJOR ", %" #Y_MAJOR);     \
            } else {                                                                               \
                MMA_ASM(WIDTH, "k32.f32.e4m3.e4m3", X, Y, ADD, "");                                \
            }                                                                                      \
        }                                                                                          \
    };

MMA_DEFINE(16, 8, 9, 10, 11, 12)
MMA_DEFINE(32, 16, 17, 18, 19, 20)
MMA_DEFINE(48, 24, 25, 26, 27, 28)
MMA_DEFINE(64, 32, 33, 34, 35, 36)
MMA_DEFINE(80, 40, 41, 42, 43, 44)
MMA_DEFINE(96, 48, 49, 50, 51, 52)
MMA_DEFINE(112, 56, 57, 58, 59, 60)
MMA_DEFINE(128, 64, 65, 66, 67, 68)
MMA_DEFINE(144, 72, 73, 74, 75, 76)
MMA_DEFINE(160, 80, 81, 82, 83, 84)
MMA_DEFINE(176, 88, 89, 90, 91, 92)
MMA_DEFINE(192, 96, 97, 98, 99, 100)
MMA_DEFINE(208, 104, 105, 106, 107, 108)
MMA_DEFINE(224, 112, 113, 114, 115, 116)
MMA_DEFINE(240, 120, 121, 122, 123, 124)
MMA_DEFINE(256, 128, 129, 130, 131, 132)
// clang-format on
