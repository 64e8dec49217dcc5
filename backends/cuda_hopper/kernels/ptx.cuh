// Thin wrappers of the PTX that the kernels need. Shared memory is addressed by 32-bit offsets.
#pragma once

#include <cuda.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

DEVICE uint32_t lane_index()
{
    return threadIdx.x % 32;
}

// The shuffle tells the compiler that the value is uniform, so it can live in uniform registers.
DEVICE uint32_t warp_index()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / 32, 0);
}

// The sum over this lane and those before it.
DEVICE uint32_t running_sum(uint32_t value)
{
#pragma unroll
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const uint32_t before = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_index() >= distance ? before : 0;
    }
    return value;
}

DEVICE bool elect_one()
{
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }"
                 : "=r"(elected));
    return elected != 0;
}

DEVICE uint32_t shared_base()
{
    extern __shared__ __align__(1024) uint8_t dynamic_shared[];
    return static_cast<uint32_t>(__cvta_generic_to_shared(dynamic_shared));
}

template <int REGISTERS>
DEVICE void shrink_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
DEVICE void grow_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// ---- Dependent launch

DEVICE void wait_for_previous_kernel()
{
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

DEVICE void let_next_kernel_start()
{
    asm volatile("griddepcontrol.launch_dependents;");
}

// ---- Clusters

DEVICE uint32_t cluster_rank()
{
    uint32_t rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

DEVICE uint32_t address_in_rank(uint32_t address, uint32_t rank)
{
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
    return mapped;
}

DEVICE void cluster_arrive()
{
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

DEVICE void cluster_wait()
{
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

// Stores in another CTA's shared memory, and counts the bytes on its barrier.
DEVICE void send_to_rank(uint32_t address, const float *values, uint32_t barrier)
{
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                 "[%0], {%1, %2, %3, %4}, [%5];" ::"r"(address),
                 "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]), "r"(barrier)
                 : "memory");
}

// ---- Barriers

DEVICE void barrier_init(uint32_t barrier, uint32_t arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

DEVICE void publish_barrier_inits()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

DEVICE void barrier_wait(uint32_t barrier, uint32_t parity)
{
    asm volatile("{ .reg .pred done;\n"
                 "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra retry; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

DEVICE bool barrier_test(uint32_t barrier, uint32_t parity)
{
    uint32_t done;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done != 0;
}

DEVICE void barrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// These two are predicated in place: a branch would cost the main loop a reconvergence.
DEVICE void barrier_arrive_if(bool arrives, uint32_t barrier)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0;\n"
                 "@p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(barrier),
                 "r"(static_cast<uint32_t>(arrives))
                 : "memory");
}

DEVICE void barrier_arrive_in_cluster_if(bool arrives, uint32_t barrier)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0;\n"
                 "@p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
                 "r"(static_cast<uint32_t>(arrives))
                 : "memory");
}

DEVICE void barrier_arrive_expecting(uint32_t barrier, uint32_t bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Two warpgroups pass a turn back and forth on named barriers 1 and 2.
DEVICE void wait_for_turn(uint32_t own)
{
    asm volatile("barrier.sync %0, 256;" ::"r"(1 + own) : "memory");
}

DEVICE void pass_turn(uint32_t own)
{
    asm volatile("barrier.arrive %0, 256;" ::"r"(2 - own) : "memory");
}

DEVICE void sync_warpgroup(uint32_t own)
{
    asm volatile("barrier.sync %0, 128;" ::"r"(3 + own) : "memory");
}

DEVICE bool any_in_warpgroup(uint32_t own, bool condition)
{
    uint32_t any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; barrier.red.or.pred p, %1, 128, p;\n"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(3 + own), "r"(static_cast<uint32_t>(condition))
                 : "memory");
    return any != 0;
}

// Unlike __syncthreads, each role may call this from its own place.
DEVICE void sync_cta()
{
    asm volatile("barrier.sync 0;" ::: "memory");
}

// ---- Shared memory

DEVICE float load_shared(uint32_t address)
{
    float value;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address) : "memory");
    return value;
}

DEVICE float2 load_shared2(uint32_t address)
{
    float2 value;
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                 : "=f"(value.x), "=f"(value.y)
                 : "r"(address)
                 : "memory");
    return value;
}

DEVICE uint4 load_shared4(uint32_t address)
{
    uint4 value;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "r"(address)
                 : "memory");
    return value;
}

DEVICE void load_shared4(uint32_t address, float *values)
{
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
                 : "r"(address)
                 : "memory");
}

DEVICE void store_shared(uint32_t address, float value)
{
    asm volatile("st.shared.f32 [%0], %1;" ::"r"(address), "f"(value) : "memory");
}

DEVICE void store_shared2(uint32_t address, float2 value)
{
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(value.x), "f"(value.y)
                 : "memory");
}

DEVICE void store_shared2_if(bool stores, uint32_t address, float2 value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.shared.v2.f32 [%0], {%1, %2}; }" ::"r"(
            address),
        "f"(value.x), "f"(value.y), "r"(static_cast<uint32_t>(stores))
        : "memory");
}

DEVICE void store_shared4(uint32_t address, uint4 value)
{
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(value.x),
                 "r"(value.y), "r"(value.z), "r"(value.w)
                 : "memory");
}

DEVICE void store_shared4(uint32_t address, const float *values)
{
    asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(address), "f"(values[0]),
                 "f"(values[1]), "f"(values[2]), "f"(values[3])
                 : "memory");
}

DEVICE void store_matrices(uint32_t address, const uint32_t *pairs)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
                 : "memory");
}

DEVICE uint32_t transpose_matrix(uint32_t pair)
{
    uint32_t transposed;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(transposed) : "r"(pair));
    return transposed;
}

// Makes this thread's stores to shared memory visible to TMA and wgmma.
DEVICE void fence_for_async_readers()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

DEVICE void store_global_if(bool stores, void *address, uint2 value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.u32 [%0], {%1, %2}; }" ::"l"(
            address),
        "r"(value.x), "r"(value.y), "r"(static_cast<uint32_t>(stores))
        : "memory");
}

// ---- Asynchronous copies

template <int BYTES>
DEVICE void copy_async_if(bool copies, uint32_t to, const void *from)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }" ::
            "r"(to),
        "l"(from), "r"(static_cast<uint32_t>(copies)), "n"(BYTES)
        : "memory");
}

// 16 bytes, past L1. L2 fetches the whole line of 128, whose rest a later copy will want.
DEVICE void copy_chunk_if(bool copies, uint32_t to, const void *from)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0;\n"
                 "@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(to),
                 "l"(from), "r"(static_cast<uint32_t>(copies))
                 : "memory");
}

DEVICE void stream_chunk_if(bool copies, uint32_t to, const void *from, uint64_t cache_policy)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0;\n"
        "@p cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %3; }" ::"r"(to),
        "l"(from), "r"(static_cast<uint32_t>(copies)), "l"(cache_policy)
        : "memory");
}

// Reads `size` bytes, and fills the rest of the 16 with zeros.
DEVICE void copy_padded_chunk_if(bool copies, uint32_t to, const void *from, uint32_t size)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0;\n"
                 "@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2; }" ::"r"(to),
                 "l"(from), "r"(size), "r"(static_cast<uint32_t>(copies))
                 : "memory");
}

// Arrives once this thread's earlier copies have landed.
DEVICE void barrier_arrive_after_copies(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// Keeps the barrier's phase open until this thread's earlier copies have landed.
DEVICE void barrier_await_copies(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// A sum that the compiler will not fold into a multiplication by the loop's counter.
DEVICE uint32_t add_offset(uint32_t address, uint32_t bytes)
{
    asm volatile("add.u32 %0, %0, %1;" : "+r"(address) : "r"(bytes));
    return address;
}

// Written as a plain sum, this becomes a wide multiplication, which stalls the tensor cores.
DEVICE const char *add_bytes(const char *address, int64_t bytes)
{
    asm volatile("{ .reg .u32 low, high, add_low, add_high;\n"
                 "mov.b64 {low, high}, %0; mov.b64 {add_low, add_high}, %1;\n"
                 "add.cc.u32 low, low, add_low; addc.u32 high, high, add_high;\n"
                 "mov.b64 %0, {low, high}; }"
                 : "+l"(address)
                 : "l"(bytes));
    return address;
}

DEVICE void wait_for_copies()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// Makes one group of this thread's copies since the last.
DEVICE void commit_copies()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Returns once all but this thread's latest PENDING groups have landed.
template <int PENDING>
DEVICE void wait_for_copy_groups()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// These two take multiples of 16 bytes, at multiples of 16.
DEVICE void bulk_load(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier,
                      uint64_t cache_policy)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
                 "[%0], [%1], %2, [%3], %4;" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier), "l"(cache_policy)
                 : "memory");
}

DEVICE void bulk_prefetch(const void *from, uint32_t bytes)
{
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

// Works out a map's address here, where the whole warp can do it in uniform registers.
DEVICE const CUtensorMap &pin_map(const CUtensorMap &map)
{
    const CUtensorMap *address = &map;
    asm volatile("" : "+l"(address));
    return *address;
}

DEVICE void prefetch_map(const CUtensorMap &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

DEVICE void tma_load(uint32_t to, const CUtensorMap &map, uint3 at, uint32_t barrier,
                     uint64_t cache_policy)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "l"(cache_policy)
                 : "memory");
}

DEVICE void tma_prefetch(const CUtensorMap &map, uint3 at, uint64_t cache_policy)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint "
                 "[%0, {%1, %2, %3}], %4;" ::"l"(&map),
                 "r"(at.x), "r"(at.y), "r"(at.z), "l"(cache_policy)
                 : "memory");
}

DEVICE void tma_load_multicast(uint32_t to, const CUtensorMap &map, uint3 at, uint32_t barrier,
                               uint16_t ranks, uint64_t cache_policy)
{
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
        "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "h"(ranks), "l"(cache_policy)
        : "memory");
}

DEVICE void start_tma_store(const CUtensorMap &map, uint3 at, uint32_t from, uint64_t cache_policy)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint "
                 "[%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
                 "r"(at.x), "r"(at.y), "r"(at.z), "r"(from), "l"(cache_policy)
                 : "memory");
}

// Makes one group of this thread's stores since the last.
DEVICE void commit_tma_stores()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Returns once all but this thread's latest PENDING groups have left shared memory.
template <int PENDING>
DEVICE void wait_for_tma_stores()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
