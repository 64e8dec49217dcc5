/* Marks a cost model's constants. tools/fit compiles them as variables, and writes them back. */
#ifndef GEMMRT_HOPPER_FITTED_H
#define GEMMRT_HOPPER_FITTED_H

#ifdef HOPPER_FITTING
#define FITTED
#else
#define FITTED static const
#endif

#endif
