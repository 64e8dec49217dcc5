// How a CTA's registers are shared between its loaders and its workers.
#pragma once

#include "cuda_hopper/kernels/linear/catalog.h"

constexpr int QUANTIZER_REGISTERS = 64;
constexpr int LOADER_REGISTERS = 32;

// A quarter of an SM has 512 registers a lane, and holds one warp of each warpgroup. The chained
// form leaves room for the quantiser's two warps, so that it starts while they run.
LINEAR_CONSTEXPR int launch_registers(linear_form form, int run, int tokens)
{
    const int registers = 512 - (form == LINEAR_chained ? 2 * QUANTIZER_REGISTERS : 0);
    return registers / (linear_most_groups(form, run, tokens) + 1) / 8 * 8;
}

// Where the workers are short of them, the loaders hand over what they can spare.
LINEAR_CONSTEXPR int worker_registers(linear_form form, int run, int tokens)
{
    const int launched = launch_registers(form, run, tokens);
    const int spare = (launched - LOADER_REGISTERS) / linear_most_groups(form, run, tokens);
    const bool has_enough = form == LINEAR_chained || (form == LINEAR_fused && run == LINEAR_BLOCK);
    return tokens < 32 && has_enough ? launched : launched + spare / 8 * 8;
}
