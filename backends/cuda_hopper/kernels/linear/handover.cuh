// How two CTAs of the wide form share a tile. One takes the first blocks early on, and leaves their
// sums in the workspace. The next CTA goes on from those, as its last work. If they do not come, it
// takes the whole tile itself, which gives the same bits.
#pragma once

#include "cuda_hopper/kernels/linear/wide_params.h"
#include "cuda_hopper/kernels/linear/work.cuh"

// The handover to one CTA.
class Handover
{
  public:
    DEVICE Handover(const linear_params &p, const wide_params &wide, uint32_t taker)
        : flag(p.quantization.workspace + wide.sharing.offset + taker * wide.sharing.pitch)
    {
    }

    // The workspace may hold anything, so the taker clears its flag as it starts. If that wipes out
    // this launch's, it only has more to do.
    DEVICE void clear() const { set_flag(0); }

    template <int COUNT>
    DEVICE void give(const float *sums) const
    {
        float4 *to = own_sums<COUNT>();
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            __stcg(to + i / 4 * 32, make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]));
        }
        barrier_arrive(shared_base() + WIDE_GIVEN);
    }

    // A spare thread does this, so that the workers need not wait for their stores.
    DEVICE void announce_once_given() const
    {
        barrier_wait(shared_base() + WIDE_GIVEN, 0);
        __threadfence();
        set_flag(1);
    }

    // For the thread that cleared the flag. It tells the workers what it found.
    DEVICE bool look() const
    {
        uint32_t given = 0;
#pragma unroll 1
        for (int i = 0; i < MOST_LOOKS && given == 0; i++) {
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(given)
                         : "l"(flag)
                         : "memory");
        }
        store_shared(shared_base() + WIDE_FINDING, __uint_as_float(given));
        barrier_arrive(shared_base() + WIDE_LOOKED);
        return given != 0;
    }

    static DEVICE bool was_found()
    {
        barrier_wait(shared_base() + WIDE_LOOKED, 0);
        const uint32_t given = __float_as_uint(load_shared(shared_base() + WIDE_FINDING));
        return __shfl_sync(ALL_LANES, given, 0) != 0;
    }

    // Predicated in place: after a branch, ptxas would serialise the products.
    template <int COUNT>
    DEVICE void take_if(bool takes, float *sums) const
    {
        const float4 *from = own_sums<COUNT>();
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                         "@p ld.global.cg.v4.f32 {%0, %1, %2, %3}, [%4]; }"
                         : "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
                         : "l"(from + i / 4 * 32), "r"(static_cast<uint32_t>(takes))
                         : "memory");
        }
    }

  private:
    // Round trips to L2: enough for a giver that lags, and few if it is not running at all.
    static constexpr int MOST_LOOKS = 48;

    DEVICE void set_flag(uint32_t value) const
    {
        asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
    }

    template <int COUNT>
    DEVICE float4 *own_sums() const
    {
        const uint32_t warp = threadIdx.x / 32 - 4;
        return reinterpret_cast<float4 *>(flag + WIDE_FLAG_BYTES) + warp * (COUNT / 4 * 32) +
               lane_index();
    }

    uint8_t *const flag;
};
