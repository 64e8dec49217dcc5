/* How the cost models join bounds: those that are close get in each other's way. 0 is no bound. */
#ifndef GEMMRT_HOPPER_SOFT_MAXIMUM_H
#define GEMMRT_HOPPER_SOFT_MAXIMUM_H

#include <math.h>

static inline double fourth_power(double value)
{
    return value * value * value * value;
}

/* The fourth norm. */
static inline double soft_maximum(double a, double b, double c, double d)
{
    return sqrt(sqrt(fourth_power(a) + fourth_power(b) + fourth_power(c) + fourth_power(d)));
}

/* The eighth norm. */
static inline double sharp_maximum(double a, double b, double c)
{
    return sqrt(soft_maximum(a * a, b * b, c * c, 0));
}

#endif
