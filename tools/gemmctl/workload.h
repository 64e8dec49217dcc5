/* A device's operands for a whole sweep: allocated and filled once, then carved into the input
 * sets of one shape after another. */
#ifndef GEMMCTL_WORKLOAD_H
#define GEMMCTL_WORKLOAD_H

#include "pool.h"
#include "problem.h"

typedef enum operand { OPERAND_A, OPERAND_B, OPERAND_A_SCALE, OPERAND_B_SCALE, OPERANDS } operand;

/* How one shape lies in the pools. */
typedef struct carving {
    shape shape;
    gemmrt_gemm_desc desc;
    int sets;
    size_t set_bytes[OPERANDS]; /* from one set to the next */
    size_t output_bytes;
} carving;

typedef struct workload {
    device device;
    layouts layouts;
    pool inputs[OPERANDS];
    void *output;
    void *group_extents; /* each group's first row, then each group's row count */
    carving current;
} workload;

/* `work` starts zeroed but for its open device and its layouts, and must not move afterwards. */
outcome workload_allocate(workload *work, const shape_list *shapes);
void workload_free(workload *work);

/* Makes one of the allocated shapes the current one. */
gemmrt_status workload_select(workload *work, const shape *problem);

/* Without a workspace or a stream. */
gemmrt_gemm_args workload_args(const workload *work, int set);

#endif
