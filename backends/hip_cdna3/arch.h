/* The cost model's picture of a gfx942 part. The figures come from AMD's specifications and from
 * others' published measurements of an MI300X. They rank kernels; they are not timings. */
#ifndef GEMMRT_HIP_CDNA3_ARCH_H
#define GEMMRT_HIP_CDNA3_ARCH_H

/* Microseconds. */
#define LAUNCH_TIME 2.0
#define MEMORY_LATENCY 0.5
#define MFMA_TIME 0.0035 /* of a whole compute unit, at the clock that its power limit allows */
#define SIMD_TIME 0.0027 /* of one instruction on one of its four SIMDs */

/* Bytes in a microsecond. */
#define UNIT_BANDWIDTH 60e3 /* between one compute unit and its L2 cache */
#define MEMORY_BANDWIDTH 4e6
/* Writing a product adds to the time of multiplying at this rate, by AITER's times for short K. */
#define OUTPUT_BANDWIDTH 2.5e6

/* A load whose adjacent lanes lie in different cache lines takes this much longer. */
#define SCATTERED_LOAD 1.75

static inline double slower_of(double a, double b)
{
    return a > b ? a : b;
}

/* The two never overlap perfectly; this also ranks kernels that are all bound by memory. */
static inline double launch_time(double busiest_unit, double memory)
{
    return LAUNCH_TIME + 0.8 * slower_of(busiest_unit, memory) + 0.2 * (busiest_unit + memory);
}

#endif
