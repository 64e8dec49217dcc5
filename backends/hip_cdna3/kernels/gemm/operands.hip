// A GEMM's arguments, and a work item's share of its K.
#pragma once

#include "fetch.hip"
#include "schedule.hip"

DEVICE cdna3_operands load_operands()
{
    return load_together(kernel_params<cdna3_gemm_params>().inputs.operands);
}

template <class Input>
DEVICE KRange k_range_of(const cdna3_operands &operands, const Work &work)
{
    int begin = int(work.split * operands.split_bytes);
    int row_bytes = int(operands.k * sizeof(typename Input::Element));
    return {begin, min(begin + int(operands.split_bytes), row_bytes)};
}
