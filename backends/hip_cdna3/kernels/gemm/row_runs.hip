// The launch before a GEMM with a group for each row: one workgroup lists the runs of rows.
#pragma once

#include "catalog.h"
#include "schedule.hip"

// A run ends or begins where a row's group is not that of the row before. Rows outside every group,
// and outside the matrix, have the group `params.groups`.
DEVICE void list_row_runs(const kit_row_runs_params &params)
{
    constexpr uint32_t own_rows = 8;
    static SHARED uint32_t wave_counts[CDNA3_LISTING_WAVES];
    const Thread thread;
    uint32_t listed = 0;
    for (uint32_t pass = 0; pass <= params.rows;
         pass += CDNA3_LISTING_WAVES * CDNA3_WAVE * own_rows) {
        const uint32_t first = pass + thread.index * own_rows;
        uint32_t groups[1 + own_rows];
#pragma unroll
        for (uint32_t i = 0; i <= own_rows; i++) {
            const uint32_t row = first + i - 1;
            const uint64_t address = params.group_of_row + 4 * uint64_t(min(row, params.rows - 1));
            const uint32_t group = load_global<uint32_t>(address);
            groups[i] = row < params.rows ? min(group, params.groups) : params.groups;
        }
        uint32_t begun = 0;
#pragma unroll
        for (uint32_t i = 0; i < own_rows; i++) {
            begun += groups[i + 1] != groups[i] && groups[i + 1] < params.groups;
        }

        const uint32_t begun_through = running_sum(begun, thread.lane);
        if (thread.lane == CDNA3_WAVE - 1) {
            wave_counts[thread.wave] = begun_through;
        }
        sync_workgroup();
        const uint32_t in_wave = wave_counts[thread.lane % CDNA3_LISTING_WAVES];
        const uint32_t waves_through = running_sum(in_wave, thread.lane);
        uint32_t run =
            listed + from_lane(waves_through - in_wave, thread.wave) + begun_through - begun;
        listed += from_lane(waves_through, CDNA3_LISTING_WAVES - 1);
        sync_workgroup();

#pragma unroll
        for (uint32_t i = 0; i < own_rows; i++) {
            if (groups[i + 1] != groups[i] && groups[i] < params.groups) {
                store_global(ROW_RUN(params.runs, run, end), first + i);
            }
            if (groups[i + 1] != groups[i] && groups[i + 1] < params.groups) {
                run++;
                store_global(ROW_RUN(params.runs, run, begin), first + i);
                store_global(ROW_RUN(params.runs, run, group), groups[i + 1]);
            }
        }
    }
    if (thread.index == 0) {
        store_global(ROW_RUN(params.runs, 0, end), listed);
    }
}
