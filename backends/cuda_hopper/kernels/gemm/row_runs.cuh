// The launch before a GEMM with a group for each row: one CTA lists the runs of rows.
#pragma once

#include "../elements.cuh"
#include "../params.h"

// The groups of four rows, after that of the row before them.
struct RowQuad {
    uint32_t groups[5];

    // `row` is on a 16-byte boundary of the array. Rows outside the matrix are in no group.
    DEVICE void load(const kit_row_runs_params &p, uint32_t row)
    {
        const auto *all = reinterpret_cast<const uint32_t *>(p.group_of_row);
        if (row - 1 < p.rows && row + 4 <= p.rows) {
            const uint4 own = *reinterpret_cast<const uint4 *>(all + row);
            *this = {{all[row - 1], own.x, own.y, own.z, own.w}};
            return;
        }
#pragma unroll
        for (uint32_t i = 0; i < 5; i++) {
            groups[i] = row + i - 1 < p.rows ? all[row + i - 1] : UINT32_MAX;
        }
    }

    DEVICE bool changes() const
    {
        return ((groups[0] ^ groups[1]) | (groups[1] ^ groups[2]) | (groups[2] ^ groups[3]) |
                (groups[3] ^ groups[4])) != 0;
    }

    DEVICE bool begins_run(const kit_row_runs_params &p, uint32_t i) const
    {
        return groups[i + 1] != groups[i] && groups[i + 1] < p.groups;
    }

    DEVICE uint32_t count_begun(const kit_row_runs_params &p) const
    {
        return begins_run(p, 0) + begins_run(p, 1) + begins_run(p, 2) + begins_run(p, 3);
    }

    // `run` is the number of the last run that began before `row`.
    DEVICE void store(const kit_row_runs_params &p, uint32_t row, uint32_t run) const
    {
        auto *runs = reinterpret_cast<kit_row_run *>(p.runs);
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            if (groups[i + 1] != groups[i] && groups[i] < p.groups) {
                runs[run].end = row + i;
            }
            if (begins_run(p, i)) {
                runs[++run].begin = row + i;
                runs[run].group = groups[i + 1];
            }
        }
    }
};

// Each warp has all its loads of a pass in flight at once, counts the runs that begin in them, and
// then goes back to the few steps in which the group changes.
extern "C" __global__ void __launch_bounds__(HOPPER_LISTING_THREADS, 1)
    gemmrt_row_runs(const __grid_constant__ kit_row_runs_params p)
{
    constexpr uint32_t WARPS = HOPPER_LISTING_THREADS / 32;
    constexpr uint32_t STEP_ROWS = 32 * 4;
    constexpr uint32_t MOST_STEPS = 9;
    static_assert(WARPS == 32, "a lane scans each warp's count");
    __shared__ uint32_t warp_counts[WARPS];
    let_next_kernel_start();
    // Counted from the 16-byte boundary before the array, through the row after its last.
    const uint32_t skew = p.group_of_row / 4 % 4;
    const uint32_t places = skew + p.rows + 1;
    const uint32_t steps = min((places - 1) / (WARPS * STEP_ROWS) + 1, MOST_STEPS);
    const uint32_t warp = warp_index(); // a shuffle, so not where lanes have diverged
    uint32_t listed = 0;
    wait_for_previous_kernel();
#pragma unroll 1
    for (uint32_t pass = 0; pass < places; pass += WARPS * STEP_ROWS * steps) {
        const uint32_t first = pass + warp * STEP_ROWS * steps + lane_index() * 4 - skew;
        RowQuad quads[MOST_STEPS];
#pragma unroll
        for (uint32_t step = 0; step < MOST_STEPS; step++) {
            if (step < steps) {
                quads[step].load(p, first + step * STEP_ROWS);
            }
        }
        uint32_t begun = 0;
        uint32_t changing_steps = 0;
#pragma unroll
        for (uint32_t step = 0; step < MOST_STEPS; step++) {
            if (step < steps && quads[step].changes()) {
                begun += quads[step].count_begun(p);
                changing_steps |= 1U << step;
            }
        }
        changing_steps = __reduce_or_sync(ALL_LANES, changing_steps);
        begun = __reduce_add_sync(ALL_LANES, begun);
        if (lane_index() == 0) {
            warp_counts[warp] = begun;
        }
        __syncthreads();
        const uint32_t count = warp_counts[lane_index()];
        uint32_t run = listed + __reduce_add_sync(ALL_LANES, lane_index() < warp ? count : 0);
        listed += __reduce_add_sync(ALL_LANES, count);
#pragma unroll 1
        for (; changing_steps != 0; changing_steps &= changing_steps - 1) {
            const uint32_t row = first + (__ffs(changing_steps) - 1) * STEP_ROWS;
            RowQuad quad;
            quad.load(p, row);
            const uint32_t own = quad.count_begun(p);
            const uint32_t through = running_sum(own);
            quad.store(p, row, run + through - own);
            run += __shfl_sync(ALL_LANES, through, 31);
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        reinterpret_cast<kit_row_run *>(p.runs)->end = listed;
    }
}
