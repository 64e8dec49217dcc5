/* The state that the ABI gives a kernel: its arguments and its waves' first registers. */
#ifndef SIM_MACHINE_WAVE_SETUP_H
#define SIM_MACHINE_WAVE_SETUP_H

#include "machine/dispatch.h"
#include "machine/wave.h"

/* VGPRs and AGPRs together. */
uint32_t allocated_vector_registers(const kernel *k);

/* Decodes the kernel if need be, faults on what cannot run, and writes the arguments. */
void prepare_launch(const dispatch *launch);

void start_wave(const dispatch *launch, workgroup *group, uint32_t index);

#endif
