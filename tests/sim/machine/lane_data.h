/* Up to 16 bytes for each lane, on their way between memory and registers. */
#ifndef SIM_MACHINE_LANE_DATA_H
#define SIM_MACHINE_LANE_DATA_H

#include "machine/wave.h"

typedef union {
    _Alignas(32) uint8_t bytes[LANES][16];
    uint32_t dwords[LANES][4];
} lane_bytes;

typedef struct {
    lane_bytes value, twin; /* the twin is set only if `undefined` */
    bool undefined;
} lane_data;

/* Takes the operand that a store writes. */
void gather_data(const wave *w, const instruction *in, const operand *source, lane_data *data);

/* Writes `size` loaded bytes a lane to the registers from `reg`, widening one or two. */
void scatter_data(wave *w, const instruction *in, int reg, int size, const lane_data *data);

/* The operations of global and LDS atomics: name, result. */
#define ATOMIC_OPERATIONS(X)                                                                       \
    X(swap, value)                                                                                 \
    X(add, old + value)                                                                            \
    X(sub, old - value)                                                                            \
    X(smin, (int32_t)old < (int32_t)value ? old : value)                                           \
    X(smax, (int32_t)old > (int32_t)value ? old : value)                                           \
    X(umin, old < value ? old : value)                                                             \
    X(umax, old > value ? old : value)                                                             \
    X(and, (old & value))                                                                          \
    X(or, old | value)                                                                             \
    X(xor, old ^ value)                                                                            \
    X(inc, old >= value ? 0 : old + 1)                                                             \
    X(dec, old == 0 || old > value ? value : old - 1)                                              \
    X(add_f32, bits_of(float_of(old) + float_of(value)))

#define DECLARE_ATOMIC(name, result) uint32_t combine_##name(uint32_t old, uint32_t value);
ATOMIC_OPERATIONS(DECLARE_ATOMIC)

#endif
