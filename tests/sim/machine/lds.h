/* The local data share: its contents, the race check and the bank model. */
#ifndef SIM_MACHINE_LDS_H
#define SIM_MACHINE_LDS_H

#include "machine/lane_data.h"

void lds_begin_workgroup(local_memory *lds, uint32_t size);

/* Forgets the accesses that were waited for before the barrier, and keeps the others. */
void lds_pass_barrier(workgroup *group);

/* Each checks one part of the footprint for bounds and races, moves its data, and counts it. */
void lds_read(wave *w, const lds_footprint *footprint, int part, lane_data *data);
void lds_write(wave *w, const lds_footprint *footprint, int part, const lane_data *data);

/* Replaces the operands in `data` by the old values. */
void lds_update(wave *w, const lds_footprint *footprint, lane_data *data);

/* A load from memory straight to the LDS has been waited for. */
void lds_arrive(wave *w, const lds_footprint *footprint);

void count_lds_cycles(const lds_footprint *footprint, int part, tally *counts);

#endif
