// A row of the catalog as an entry point. A family is a main loop, for an input format and an
// epilogue, which turns sums into output.
#pragma once

#include "catalog.h"
#include "direct.hip"
#include "direct_tall.hip"
#include "general.hip"
#include "stream.hip"
#include "tiled.hip"

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
using direct = Either<TileM == 128, TallDirectKernel<Epilogue>,
                      DirectKernel<Input, Epilogue, TileM, TileN, Waves, Depth>>;

#define DEFINE_GEMM_KERNEL(family, input, tile_m, tile_n, waves, depth, residents)                 \
    KERNEL((waves) * CDNA3_WAVE, (waves) * (residents) / 4)                                        \
    family##_##input##_##tile_m##x##tile_n(cdna3_gemm_params)                                      \
    {                                                                                              \
        run_with_lds<cdna3_gemm_params,                                                            \
                     family<input, GemmEpilogue, tile_m, tile_n, waves, depth>>();                 \
    }
