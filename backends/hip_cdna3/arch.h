/* The cost model's picture of a gfx942 part. The figures come from AMD's specifications and from
 * others' published measurements of an MI300X. They rank kernels; they are not timings. */
#ifndef GEMMRT_HIP_CDNA3_ARCH_H
#define GEMMRT_HIP_CDNA3_ARCH_H

/* Microseconds. */
#define LAUNCH_TIME 2.0
#define MEMORY_LATENCY 0.5
#define MFMA_TIME 0.0035 /* of a whole compute unit, at the clock that its power limit allows */

/* Bytes in a microsecond. */
#define UNIT_BANDWIDTH 60e3 /* between one compute unit and its L2 cache */
#define MEMORY_BANDWIDTH 4e6

static inline double slower_of(double a, double b)
{
    return a > b ? a : b;
}

#endif
