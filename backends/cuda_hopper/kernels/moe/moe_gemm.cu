// The GEMM of an MoE layer; one kernel serves both of its products. The first warpgroup schedules
// and loads, and two more multiply and store.
#include "block_products.cuh"
#include "epilogue.cuh"
#include "group_products.cuh"
#include "loaders.cuh"
#include "scheduler.cuh"
#include "upright_epilogue.cuh"

// At the least width that holds the tile's pairs.
template <int WIDTH, typename Family>
DEVICE void multiply_tile(Family &family, const Span &span, float *sums)
{
    constexpr int NARROWER = Family::narrower(WIDTH);
    if constexpr (NARROWER > 0) {
        if (span.pairs <= NARROWER) {
            return multiply_tile<NARROWER>(family, span, sums);
        }
    }
    family.template multiply<WIDTH>(span.first_step, span.end_step, sums);
}

// The next tile's first scales are loaded under this one's epilogue.
template <moe_family FAMILY, int WIDTH>
DEVICE void run_consumer(const moe_gemm_params &p, uint32_t warp)
{
    Product<FAMILY, WIDTH> family(p, warp);
    const auto look_ahead = [&](const TileCursor &cursor) {
        const Span span = cursor.wait_for_span();
        if (span.pairs > 0) {
            family.look_ahead(cursor.tile());
        }
        return span;
    };
    TileCursor cursor{p};
    [[maybe_unused]] bool was_upright = false;
#pragma unroll 1
    for (Span span = look_ahead(cursor); span.pairs > 0;
         barrier_arrive(cursor.empty()), cursor.count++) {
        float sums[WIDTH] = {};
        if constexpr (FAMILY == MOE_FAMILY_blocks && WIDTH == MOE_PART_ROWS) {
            // The two forms divide the staging among the warps differently.
            if (was_upright != (p.upright && span.pairs > HOPPER_MMA_ROWS)) {
                was_upright = !was_upright;
                sync_consumers();
            }
            if (was_upright) {
                family.multiply_upright(span.first_step, span.end_step, sums);
                span = look_ahead({p, cursor.count + 1});
                UprightEpilogue(p, warp, cursor).store(sums);
                continue;
            }
        }
        multiply_tile<WIDTH>(family, span, sums);
        span = look_ahead({p, cursor.count + 1});
        Epilogue<WIDTH>(p, warp, cursor).store(sums, FAMILY == MOE_FAMILY_folded ? 4.0F : 1.0F);
    }
}

template <moe_family FAMILY, int WIDTH>
DEVICE void run_gemm(const moe_gemm_params &p, const CUtensorMap &map)
{
    using Family = Product<FAMILY, WIDTH>;
    const uint32_t warp = warp_index();
    if (warp == 2 && elect_one()) {
        prefetch_map(map);
    }
    set_up_barriers(p);
    if (warp >= 4) {
        grow_registers<WIDTH == MOE_NARROW ? 96 : 232>();
        run_consumer<FAMILY, WIDTH>(p, warp - 4);
    } else {
        shrink_registers<WIDTH == MOE_NARROW ? 48 : 40>();
        if (warp >= 2) {
            run_gatherer<WIDTH, Family::TOKEN_BLOCKS, Family::TOKEN_SCALES>(p);
        } else if (warp == 1) {
            Scheduler<WIDTH>(p).run();
        } else if (elect_one()) {
            run_weight_loader(p, map);
        }
    }
}

// Two CTAs of a narrow kernel fit an SM.
#define DEFINE_KERNEL(family, width)                                                               \
    extern "C" __global__ void __launch_bounds__(MOE_GEMM_THREADS, width == MOE_NARROW ? 2 : 1)    \
        gemmrt_moe_##family##_##width(const __grid_constant__ moe_gemm_params p,                   \
                                      const __grid_constant__ CUtensorMap map)                     \
    {                                                                                              \
        run_gemm<MOE_FAMILY_##family, width>(p, map);                                              \
    }

MOE_GEMM_KERNELS(DEFINE_KERNEL)
