// A bug for each of the simulator's checks. `in` has 256 dwords; most kernels copy it to `out`.
#include "../mistakes.h"
#include "prelude.hip"

KERNEL(unknown_opcode)
{
    ASM("v_cubeid_f32 %0, %1, %1, %1" : "=v"(out[THREAD]) : "v"(in[THREAD]));
}

KERNEL(unknown_modifier)
{
    ASM("v_mfma_f32_16x16x16_f16 v[4:7], v[4:5], v[4:5], 0 cbsz:1" :: : "v4", "v5", "v6", "v7");
}

#define LOAD_TWICE(load, between)                                                                  \
    ASM(load "\n" between                                                                          \
             "\n v_mov_b32 %0, v20\n s_waitcnt vmcnt(0) lgkmcnt(0)" : "=&v"(value) : "v"(address), \
        "s"(in) : "v20", "v21", "s20", "memory")

KERNEL(vector_wait)
{
#define LOADS "global_load_dword v20, %1, %2\n global_load_dword v21, %1, %2"
    uint32_t value;
    uint32_t address = 4 * THREAD;
    if (choice == NO_WAIT) {
        LOAD_TWICE(LOADS, "s_waitcnt lgkmcnt(0)");
    } else if (choice == WAIT_TOO_SHORT) {
        LOAD_TWICE(LOADS, "s_waitcnt vmcnt(2)");
    } else if (choice == OVERWRITE_BEFORE_WAIT) {
        LOAD_TWICE(LOADS, "s_waitcnt vmcnt(1)\n v_mov_b32 v21, 0");
    } else {
        LOAD_TWICE(LOADS, "s_waitcnt vmcnt(1)");
    }
    out[THREAD] = value;
}

KERNEL(lds_wait)
{
#define READS "ds_read_b32 v20, %1\n ds_read_b32 v21, %1"
    SHARED uint32_t tile[256];
    lds_store(&tile[THREAD], in[THREAD]);
    uint32_t value;
    uint32_t address = lds_address(&tile[THREAD]);
    if (choice == WAIT_TOO_SHORT) {
        LOAD_TWICE(READS, "s_waitcnt lgkmcnt(2)");
    } else {
        LOAD_TWICE(READS, "s_waitcnt lgkmcnt(1)");
    }
    out[THREAD] = value;
}

// Scalar loads return in any order, so a count of 1 does not cover the first of two.
KERNEL(scalar_wait)
{
#define SCALAR_LOADS(count)                                                                        \
    ASM("s_load_dword s20, %1, 0\n s_load_dword s21, %1, 4\n s_waitcnt lgkmcnt(" count ")\n"       \
        "v_mov_b32 %0, s20\n s_waitcnt lgkmcnt(0)" : "=v"(first) : "s"(in) : "s20",                \
        "s21")
    uint32_t first;
    if (choice == WAIT_TOO_SHORT) {
        SCALAR_LOADS("1");
    } else {
        SCALAR_LOADS("0");
    }
    out[THREAD] = first + THREAD;
}

// Twice, each wave writes to the LDS what another wave reads.
KERNEL(lds_exchange)
{
    SHARED uint32_t tile[256];
    uint32_t partner = THREAD ^ 64;
    uint32_t value = in[THREAD];
    for (int round = 0; round < 2; round++) {
        lds_store(&tile[choice == SAME_ADDRESS ? THREAD % 64 : THREAD], value);
        if (choice != NO_WAIT_BEFORE_BARRIER) {
            wait_for_all();
        }
        if (choice != NO_BARRIER) {
            bare_barrier();
        }
        value = lds_load(&tile[partner]);
        if (choice != NO_BARRIER_BEFORE_REUSE) {
            bare_barrier();
        }
    }
    out[THREAD] = value;
}

KERNEL(load_to_lds)
{
    SHARED uint32_t tile[256];
    uint32_t first = __builtin_amdgcn_readfirstlane(lds_address(&tile[THREAD]));
    ASM("s_mov_b32 m0, %0\n s_nop 0\n global_load_lds_dword %1, %2" ::"s"(first), "v"(4 * THREAD),
        "s"(in) : "memory");
    if (choice == NO_WAIT) {
        lds_load(&tile[THREAD]);
    }
    if (choice != NO_WAIT_BEFORE_BARRIER) {
        wait_for_all();
    }
    bare_barrier();
    out[THREAD ^ 64] = lds_load(&tile[THREAD ^ 64]);
}

// Reading unset data is sound as long as nothing depends on it.
KERNEL(unset_data)
{
    SHARED uint32_t tile[256];
    uint32_t unset;
    uint32_t zero = 0;
    ASM("v_mov_b32 %0, v60" : "=v"(unset), "+v"(zero)::"v60");
    if (choice == UNSET_LDS) {
        unset = lds_load(&tile[THREAD]);
    } else if (choice == UNSET_MEMORY) {
        unset = out[THREAD];
    }
    uint32_t value = in[THREAD];
    if (choice == SOUND) {
        value += unset & zero;
    } else if (choice == UNSET_TIMES_ZERO) {
        value += __builtin_bit_cast(float, unset) * float(zero) != 0.0F;
    } else if (choice == UNSET_ADDRESS) {
        value = in[unset % 256];
    } else if (choice == UNSET_CONDITION) {
        if (__builtin_amdgcn_readfirstlane(unset) & 1) {
            ASM("s_nop 0");
        }
    } else {
        value += unset & 0x10000;
    }
    out[THREAD] = value;
}

KERNEL(out_of_bounds)
{
    SHARED uint32_t tile[256];
    lds_store(&tile[THREAD + (choice == LDS_PAST_END)], 0);
    if (choice == SCALAR_PAST_END) {
        ASM("s_load_dwordx2 s[20:21], %0, 1020\n s_waitcnt lgkmcnt(0)" ::"s"(in) : "s20", "s21");
    }
    int shift = (choice == LOAD_PAST_END) - (choice == LOAD_BEFORE_START);
    out[THREAD + (choice == STORE_PAST_END)] = in[int(THREAD) + shift];
}

// Adds a row that lies out of the buffer's range, and so is zero.
KERNEL(buffer_range)
{
    auto source = __builtin_amdgcn_make_buffer_rsrc(in, 0, choice == RANGE_TOO_LONG ? 1028 : 1024,
                                                    0x00020000);
    auto half = __builtin_amdgcn_make_buffer_rsrc(in, 0, 512, 0x00020000);
    uint32_t outside = choice == RANGE_BY_SCALAR_OFFSET
                           ? __builtin_amdgcn_raw_buffer_load_b32(half, 4 * THREAD, 512, 0)
                           : __builtin_amdgcn_raw_buffer_load_b32(source, 4 * THREAD + 1024, 0, 0);
    out[THREAD] = __builtin_amdgcn_raw_buffer_load_b32(source, 4 * THREAD, 0, 0) + outside;
    __builtin_amdgcn_raw_buffer_store_b32(0, source, 4 * THREAD + 2048, 0, 0);
}

// Split-K's hand-over: each workgroup leaves 256 dwords in `in`, after a counter at in[0], and the
// last one to arrive adds them up. It is done with sc1 accesses, or with fences.
template <bool Fenced>
DEVICE void hand_over(uint32_t *in, uint32_t *out, int choice)
{
    constexpr uint32_t groups = 4;
    SHARED uint32_t arrivals;
    uint32_t *mine = &in[1 + 256 * GROUP + THREAD];
    if (Fenced || choice == PLAIN_STORE) {
        ASM("global_store_dword %0, %1, off" ::"v"(mine), "v"(GROUP ? 0 : THREAD) : "memory");
    } else {
        ASM("global_store_dword %0, %1, off sc1" ::"v"(mine), "v"(GROUP ? 0 : THREAD) : "memory");
    }
    if (choice != NO_WAIT_BEFORE_BARRIER) {
        wait_for_all();
    }
    if (choice != NO_BARRIER) {
        bare_barrier();
    }
    if (THREAD == 0) {
        if (Fenced && choice != PLAIN_STORE) {
            ASM("buffer_wbl2 sc1\n s_waitcnt vmcnt(0)" :: : "memory");
        }
        lds_store(&arrivals,
                  choice == NO_SIGNAL
                      ? groups - 1
                      : __hip_atomic_fetch_add(in, 1U, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT));
        if (Fenced && choice != PLAIN_LOAD) {
            ASM("buffer_inv sc1" :: : "memory");
        }
    }
    wait_for_all();
    bare_barrier();
    if (lds_load(&arrivals) == groups - 1) {
        uint32_t sum = 0;
        for (uint32_t group = 0; group < groups; group++) {
            uint32_t *part = &in[1 + 256 * group + THREAD];
            sum += Fenced || choice == PLAIN_LOAD
                       ? *part
                       : __hip_atomic_load(part, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
        }
        out[THREAD] = sum;
    }
}

KERNEL(hand_over_by_scope)
{
    hand_over<false>(in, out, choice);
}

KERNEL(hand_over_by_fences)
{
    hand_over<true>(in, out, choice);
}

// Workgroups may store the same value at one address, but not different ones.
KERNEL(shared_output)
{
    out[THREAD] = in[THREAD] + (choice == SAME_ADDRESS ? GROUP : 0);
}

KERNEL(never_ends)
{
    while (choice == SPIN && !__hip_atomic_load(in, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {
    }
    if (choice == TRAP) {
        __builtin_trap();
    }
    out[THREAD] = in[THREAD];
}
