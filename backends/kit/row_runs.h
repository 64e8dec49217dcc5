/* What GEMMRT_GROUP_OF_ROW puts in the workspace, for host and device code: a list of the runs of
 * rows that have one group. A GEMM's tiles follow it as they would follow groups. */
#ifndef GEMMRT_KIT_ROW_RUNS_H
#define GEMMRT_KIT_ROW_RUNS_H

#include <stdint.h>

/* The runs are numbered from 1, and the `end` of entry 0 is their count. */
typedef struct __attribute__((aligned(16))) kit_row_run {
    uint32_t begin;
    uint32_t end;
    uint32_t group;
} kit_row_run;

/* The argument of the kernel that makes the list. */
typedef struct kit_row_runs_params {
    uint64_t group_of_row; /* the address of int32_t[rows] */
    uint64_t runs;
    uint32_t rows;
    uint32_t groups;
} kit_row_runs_params;

#endif
