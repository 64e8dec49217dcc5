// Every test kernel takes an input, an output and one number.
#pragma once

#include <stdint.h>

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared, aligned(16)))
#define KERNEL(name)                                                                               \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void name(             \
        [[maybe_unused]] uint32_t *in, [[maybe_unused]] uint32_t *out,                             \
        [[maybe_unused]] int choice)

#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

template <class T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));
using Chunk = Vector<uint32_t, 4>;

// Waits, barriers and memory instructions are in assembly where the compiler would mend the bug.
#define ASM(...) asm volatile(__VA_ARGS__)

DEVICE void wait_for_all()
{
    ASM("s_waitcnt vmcnt(0) lgkmcnt(0)" :: : "memory");
}

DEVICE void bare_barrier()
{
    ASM("s_barrier" :: : "memory");
}

DEVICE uint32_t lds_address(uint32_t *pointer)
{
    return uint32_t(uintptr_t((__attribute__((address_space(3))) uint32_t *)pointer));
}

DEVICE void lds_store(uint32_t *pointer, uint32_t value)
{
    ASM("ds_write_b32 %0, %1" ::"v"(lds_address(pointer)), "v"(value) : "memory");
}

DEVICE uint32_t lds_load(uint32_t *pointer)
{
    uint32_t value;
    ASM("ds_read_b32 %0, %1\n s_waitcnt lgkmcnt(0)" : "=v"(value) : "v"(
        lds_address(pointer)) : "memory");
    return value;
}
