// Kernels whose counts are known.
#include "prelude.hip"

// Each lane reads 16 bytes of the LDS at the address in `in`.
KERNEL(wide_lds_read)
{
    SHARED uint32_t tile[1024];
    Chunk value;
    ASM("ds_read_b128 %0, %1\n s_waitcnt lgkmcnt(0)" : "=v"(value) : "v"(lds_address(tile) +
                                                                         in[THREAD]));
}

KERNEL(narrow_lds_read)
{
    SHARED uint32_t tile[2048];
    lds_load(&tile[THREAD * choice]);
}

// Three times, `choice` steps of: a load, three MFMAs, its wait, two more vector instructions.
KERNEL(nested_loops)
{
#define MFMA "v_mfma_f32_16x16x32_fp8_fp8 v[24:27], v[28:29], v[28:29], 0\n"
    ASM("s_mov_b32 s20, 3\n"
        "1: s_mov_b32 s21, %2\n" MFMA "2: global_load_dwordx4 v[20:23], %0, %1\n" MFMA MFMA MFMA
        "s_waitcnt vmcnt(0)\n v_add_u32 v20, v20, v21\n v_pk_add_f32 v[20:21], v[20:21], v[22:23]\n"
        "s_barrier\n s_sub_u32 s21, s21, 1\n s_cmp_lg_u32 s21, 0\n s_cbranch_scc1 2b\n"
        "s_sub_u32 s20, s20, 1\n s_cmp_lg_u32 s20, 0\n s_cbranch_scc1 1b" ::"v"(16 * THREAD),
        "s"(in), "s"(choice) : "s20", "s21", "scc", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
        "v27", "v28", "v29");
}

// Two waits for scalar loads, after the one for the arguments; then six instructions follow the
// barrier.
KERNEL(both_ends)
{
#define SCALAR_LOAD "s_load_dword s20, %1, 0\n s_waitcnt lgkmcnt(0)\n"
    ASM(SCALAR_LOAD SCALAR_LOAD
        "s_waitcnt lgkmcnt(0)\n global_load_dword v20, %0, %1\n" SCALAR_LOAD
        "s_barrier\n" SCALAR_LOAD
        "s_waitcnt vmcnt(0)\n s_nop 0\n global_store_dword %0, v20, %1" ::"v"(4 * THREAD),
        "s"(in) : "s20", "v20");
}

// Workgroup g copies the 64 dwords that start at g << choice.
KERNEL(copy_rows)
{
    uint64_t i = (uint64_t(GROUP) << choice) + THREAD;
    out[i] = in[i];
}

// Copies 31 bytes a thread in pieces of every width, through the LDS and mostly unaligned.
template <class Piece>
DEVICE void copy_piece(uint32_t *in, uint32_t *out, uint8_t *tile)
{
    uint32_t at = 31 * THREAD + sizeof(Piece) - 1;
    Piece piece;
    __builtin_memcpy(&piece, (uint8_t *)in + at, sizeof piece);
    ((Piece *)tile)[THREAD] = piece;
    wait_for_all();
    piece = ((Piece *)tile)[THREAD];
    wait_for_all();
    __builtin_memcpy((uint8_t *)out + at, &piece, sizeof piece);
}

KERNEL(copy_every_width)
{
    SHARED uint8_t tile[16 * 64];
    copy_piece<uint8_t>(in, out, tile);
    copy_piece<uint16_t>(in, out, tile);
    copy_piece<uint32_t>(in, out, tile);
    copy_piece<uint64_t>(in, out, tile);
    copy_piece<Chunk>(in, out, tile);
}

// Lists the workgroups in the order in which they ran; in[0] starts at zero.
KERNEL(list_order)
{
    out[__hip_atomic_fetch_add(in, 1U, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)] = GROUP;
}

// Sums `in` by an LDS atomic, and adds the grid's width, which is a hidden argument.
KERNEL(sum_and_width)
{
    SHARED uint32_t sum;
    lds_store(&sum, 0);
    wait_for_all();
    bare_barrier();
    __hip_atomic_fetch_add(&sum, in[THREAD], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    wait_for_all();
    bare_barrier();
    out[GROUP] = lds_load(&sum) + *(const uint32_t *)__builtin_amdgcn_implicitarg_ptr();
}
