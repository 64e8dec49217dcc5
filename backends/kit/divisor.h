/* Division by a number that the host knows, for kernels. Compiled as C, CUDA and HIP. */
#ifndef GEMMRT_KIT_DIVISOR_H
#define GEMMRT_KIT_DIVISOR_H

#include <stdint.h>

/* n / d is (n * multiplier) >> shift for every n below 2^31. The multiplier's top bit is set. */
typedef struct kit_divisor {
    uint32_t multiplier;
    uint32_t shift;
} kit_divisor;

/* For d from 1 to 2^31. */
static inline kit_divisor kit_make_divisor(int64_t d)
{
    const uint32_t shift = d > 1 ? 95U - (uint32_t)__builtin_clzll((uint64_t)d - 1) : 31;
    const kit_divisor divisor = {(uint32_t)(((INT64_C(1) << shift) + d - 1) / d), shift};
    return divisor;
}

#endif
