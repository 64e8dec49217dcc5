/* The number formats, from their definitions. The reference shares no code with any plugin. */
#ifndef CONFORMANCE_FORMATS_H
#define CONFORMANCE_FORMATS_H

#include <gemmrt/gemmrt.h>
#include <stdbool.h>

/* Ranges of gemmrt_dtype. */
#define FIRST_INPUT GEMMRT_F16
#define FIRST_FP8 GEMMRT_F8_E4M3FN
#define LAST_INPUT GEMMRT_F8_E4M3FNUZ
#define FIRST_OUTPUT GEMMRT_F32
#define LAST_OUTPUT GEMMRT_BF16

bool is_fp8(gemmrt_dtype dtype);
bool is_4_bit(gemmrt_dtype dtype);

/* `count` is even for a 4-bit dtype. */
int64_t bytes_of(gemmrt_dtype dtype, int64_t count);

double largest_finite(gemmrt_dtype dtype);

/* A byte that makes a NaN when it fills an element. */
uint8_t nan_byte(gemmrt_dtype dtype);

/* The next two, and largest_finite, are for the formats of 8 bits or more that have a sign. */

/* The gap between neighbouring values of the format around `value`. */
double spacing_at(gemmrt_dtype dtype, double value);

/* To nearest even, and to infinity past the largest finite value. */
double round_to(gemmrt_dtype dtype, double value);

double decode(gemmrt_dtype dtype, uint32_t bits);

/* Rounds first. What an fp8 format cannot hold becomes NaN. e8m0 and the 4-bit formats take only
 * their own values. */
uint32_t encode(gemmrt_dtype dtype, double value);

double load_element(gemmrt_dtype dtype, const uint8_t *elements, int64_t index);
void store_element(gemmrt_dtype dtype, uint8_t *elements, int64_t index, double value);

#endif
