// The launch before a GEMM with a group for each row: one cluster lists the runs of rows.
#pragma once

#include "../elements.cuh"
#include "../params.h"

// The groups of a thread's rows, between those of the rows on either side.
class RowGroups
{
  public:
    static constexpr uint32_t ROWS = 4;

    // Rows outside the matrix are in no group.
    DEVICE RowGroups(const kit_row_runs_params &p, uint32_t first_row) : p(p), first_row(first_row)
    {
        const auto *all = reinterpret_cast<const uint32_t *>(p.group_of_row);
#pragma unroll
        for (uint32_t i = 0; i < ROWS + 2; i++) {
            const uint32_t row = first_row + i - 1;
            groups[i] = row < p.rows ? all[row] : UINT32_MAX;
        }
    }

    DEVICE uint32_t count_begun() const
    {
        uint32_t count = 0;
#pragma unroll
        for (uint32_t i = 0; i < ROWS; i++) {
            count += differs(i, -1);
        }
        return count;
    }

    // `run` is the number of the last run that began before these rows.
    DEVICE void store(uint32_t run) const
    {
        auto *runs = reinterpret_cast<kit_row_run *>(p.runs);
#pragma unroll
        for (uint32_t i = 0; i < ROWS; i++) {
            if (differs(i, -1)) {
                runs[++run].begin = first_row + i;
                runs[run].group = groups[i + 1];
            }
            if (differs(i, 1)) {
                runs[run].end = first_row + i + 1;
            }
        }
    }

  private:
    // Whether row i has a group, and its neighbour on that side has not the same.
    DEVICE bool differs(uint32_t i, int side) const
    {
        return groups[i + 1] < p.groups && groups[i + 1] != groups[i + 1 + side];
    }

    const kit_row_runs_params &p;
    const uint32_t first_row;
    uint32_t groups[ROWS + 2];
};

struct PartialSum {
    uint32_t before;
    uint32_t all;
};

// Of up to 32 counts: those before `own`, and all.
DEVICE PartialSum sum_counts(const uint32_t *counts, uint32_t size, uint32_t own)
{
    const uint32_t count = lane_index() < size ? counts[lane_index()] : 0;
    return {__reduce_add_sync(ALL_LANES, lane_index() < own ? count : 0),
            __reduce_add_sync(ALL_LANES, count)};
}

// A run's number is the count of those that begin before it: in earlier passes, CTAs, warps and
// lanes. One SM alone would take 5 us for the instructions of 32768 rows.
extern "C" __global__ void __launch_bounds__(HOPPER_LISTING_THREADS, 1)
    gemmrt_row_runs(const __grid_constant__ kit_row_runs_params p)
{
    __shared__ uint32_t warp_counts[HOPPER_LISTING_THREADS / 32];
    __shared__ uint32_t cta_counts[2][HOPPER_MAX_CLUSTER]; // a CTA can be one pass ahead
    let_next_kernel_start();
    const uint32_t warp = warp_index();
    cluster_arrive();
    cluster_wait(); // for the others' shared memory to exist
    wait_for_previous_kernel();
    uint32_t listed = 0;
#pragma unroll 1
    for (uint32_t pass = 0, first = 0; first < p.rows;
         pass++, first += gridDim.x * blockDim.x * RowGroups::ROWS) {
        const RowGroups rows(p, first + (blockIdx.x * blockDim.x + threadIdx.x) * RowGroups::ROWS);
        const uint32_t own = rows.count_begun();
        const uint32_t of_warp = __reduce_add_sync(ALL_LANES, own);
        if (lane_index() == 0) {
            warp_counts[warp] = of_warp;
        }
        __syncthreads();
        const PartialSum in_cta = sum_counts(warp_counts, blockDim.x / 32, warp);
        uint32_t *counts = cta_counts[pass % 2];
        if (threadIdx.x < gridDim.x) {
            static_cast<uint32_t *>(__cluster_map_shared_rank(counts, threadIdx.x))[blockIdx.x] =
                in_cta.all;
        }
        __cluster_barrier_arrive();
        const uint32_t in_warp = running_sum(own) - own;
        __cluster_barrier_wait();
        const PartialSum in_cluster = sum_counts(counts, gridDim.x, blockIdx.x);
        rows.store(listed + in_cluster.before + in_cta.before + in_warp);
        listed += in_cluster.all;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        reinterpret_cast<kit_row_run *>(p.runs)->end = listed;
    }
}
