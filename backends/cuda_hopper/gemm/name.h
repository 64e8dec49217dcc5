/* A configuration's name, such as tiled-128x256x64-splitm-s4-e64x2-pairm-k1-snakem8. */
#ifndef GEMMRT_HOPPER_GEMM_NAME_H
#define GEMMRT_HOPPER_GEMM_NAME_H

#include "cuda_hopper/gemm/config.h"

void gemm_format_name(const gemm_problem *problem, const gemm_config *config,
                      char name[GEMM_NAME_BYTES]);

/* Fills `config` and returns NULL, or says what is wrong with the name. */
const char *gemm_parse_name(const gemm_problem *problem, const char *name, gemm_config *config);

#endif
