#include "quantizer.h"

#include "formats.h"
#include "harness.h"
#include "layout.h"

#include <math.h>

uint32_t control_flags(quantize_controls controls)
{
    return (controls.pow2 ? GEMMRT_QUANTIZE_POW2_SCALE : 0) |
           (controls.given ? GEMMRT_QUANTIZE_GIVEN_SCALE : 0);
}

void name_controls(char *name, quantize_controls controls)
{
    if (controls.max != 0.0F) {
        append(name, NAME_BYTES, "/max.%g", controls.max);
    }
    append(name, NAME_BYTES, "%s%s", controls.pow2 ? "/pow2" : "", controls.given ? "/given" : "");
}

double quantizer_max(const quantizer *rule)
{
    return rule->controls.max != 0.0F ? rule->controls.max : largest_finite(rule->dtype);
}

double block_scale(const quantizer *rule, double largest)
{
    if (rule->controls.given) {
        return rule->given_scale;
    }
    if (largest == 0.0) {
        return 1.0;
    }
    double scale = fmax(round_to(GEMMRT_F32, largest / quantizer_max(rule)), 0x1p-126);
    double power = ldexp(1.0, ilogb(scale));
    return rule->controls.pow2 && power < scale ? fmin(2.0 * power, 0x1p127) : scale;
}

double quantized(const quantizer *rule, double value, double scale)
{
    double max = quantizer_max(rule);
    double scaled = round_to(GEMMRT_F32, value * round_to(GEMMRT_F32, 1.0 / scale));
    return round_to(rule->dtype, fabs(scaled) > max ? copysign(max, scaled) : scaled);
}

void quantize_row(const quantizer *rule, double *values, int64_t count)
{
    for (row_range cols = {0, 0}; cols.end < count;) {
        cols = block_from(cols.end, rule->block, count);
        double largest = 0.0;
        for (int64_t col = cols.begin; col < cols.end; col++) {
            largest = isfinite(values[col]) ? fmax(largest, fabs(values[col])) : largest;
        }
        double scale = block_scale(rule, largest);
        for (int64_t col = cols.begin; col < cols.end; col++) {
            values[col] = quantized(rule, values[col], scale) * scale;
        }
    }
}
