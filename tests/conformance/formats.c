#include "formats.h"

#include <math.h>
#include <string.h>

typedef struct float_format {
    unsigned bits;
    unsigned fraction_bits;
    int bias;
    uint32_t nan;
    uint32_t infinity; /* 0 where there is none */
    double largest;
} float_format;

static const float_format formats[] = {
    [GEMMRT_F32] = {32, 23, 127, 0x7FC00000, 0x7F800000, 0x1.fffffep127},
    [GEMMRT_F16] = {16, 10, 15, 0x7E00, 0x7C00, 65504.0},
    [GEMMRT_BF16] = {16, 7, 127, 0x7FC0, 0x7F80, 0x1.fep127},
    [GEMMRT_F8_E4M3FN] = {8, 3, 7, 0x7F, 0, 448.0},
    [GEMMRT_F8_E4M3FNUZ] = {8, 3, 8, 0x80, 0, 240.0},
    [GEMMRT_E8M0] = {.bits = 8, .bias = 127, .nan = 0xFF},
    [GEMMRT_F4_E2M1] = {.bits = 4},
    [GEMMRT_INT4] = {.bits = 4},
    [GEMMRT_I32] = {.bits = 32},
    [GEMMRT_I64] = {.bits = 64},
};

static const double e2m1_values[16] = {0.0,  0.5,  1.0,  1.5,  2.0,  3.0,  4.0,  6.0,
                                       -0.0, -0.5, -1.0, -1.5, -2.0, -3.0, -4.0, -6.0};

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
    double value = 0.0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Subnormal values have the exponent of the smallest normal one. */
static int exponent_in(const float_format *format, double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)((bits >> DOUBLE_FRACTION_BITS) & 0x7FFU) - DOUBLE_BIAS;
    return exponent > 1 - format->bias ? exponent : 1 - format->bias;
}

static uint32_t sign_bit(const float_format *format)
{
    return (uint32_t)((UINT64_C(1) << format->bits) / 2);
}

bool is_fp8(gemmrt_dtype dtype)
{
    return dtype == GEMMRT_F8_E4M3FN || dtype == GEMMRT_F8_E4M3FNUZ;
}

bool is_4_bit(gemmrt_dtype dtype)
{
    return formats[dtype].bits == 4;
}

int64_t bytes_of(gemmrt_dtype dtype, int64_t count)
{
    return count * formats[dtype].bits / 8;
}

double largest_finite(gemmrt_dtype dtype)
{
    return formats[dtype].largest;
}

uint8_t nan_byte(gemmrt_dtype dtype)
{
    return dtype == GEMMRT_F8_E4M3FNUZ ? 0x80 : 0xFF;
}

double spacing_at(gemmrt_dtype dtype, double value)
{
    const float_format *format = &formats[dtype];
    return power_of_two(exponent_in(format, value) - (int)format->fraction_bits);
}

double round_to(gemmrt_dtype dtype, double value)
{
    if (!isfinite(value)) {
        return value;
    }
    /* The sum's last place is the format's, so the addition itself rounds to nearest even. */
    double shift = spacing_at(dtype, value) * 0x1p52;
    double magnitude = (fabs(value) + shift) - shift;
    return copysign(magnitude > formats[dtype].largest ? INFINITY : magnitude, value);
}

double decode(gemmrt_dtype dtype, uint32_t bits)
{
    const float_format *format = &formats[dtype];
    if (is_4_bit(dtype)) {
        return dtype == GEMMRT_INT4 ? (double)bits - 8.0 : e2m1_values[bits];
    }
    if (dtype == GEMMRT_E8M0) {
        return bits == format->nan ? NAN : power_of_two((int)bits - format->bias);
    }
    uint32_t magnitude = bits & (sign_bit(format) - 1);
    double sign = (bits & sign_bit(format)) != 0 ? -1.0 : 1.0;
    if (format->infinity != 0 && magnitude >= format->infinity) {
        return magnitude == format->infinity ? sign * INFINITY : NAN;
    }
    if (bits == format->nan || magnitude == format->nan) {
        return NAN;
    }
    uint32_t one = UINT32_C(1) << format->fraction_bits;
    int field = (int)(magnitude >> format->fraction_bits);
    uint32_t significand = field == 0 ? magnitude : one + (magnitude & (one - 1));
    int exponent = (field == 0 ? 1 : field) - format->bias;
    return sign * significand * power_of_two(exponent - (int)format->fraction_bits);
}

static uint32_t find_4_bit_code(gemmrt_dtype dtype, double value)
{
    uint32_t code = 0;
    while (code < 15 &&
           (decode(dtype, code) != value || !signbit(decode(dtype, code)) != !signbit(value))) {
        code++;
    }
    return code;
}

uint32_t encode(gemmrt_dtype dtype, double value)
{
    const float_format *format = &formats[dtype];
    if (is_4_bit(dtype)) {
        return find_4_bit_code(dtype, value);
    }
    if (dtype == GEMMRT_E8M0) {
        return isnan(value) ? format->nan : (uint32_t)(ilogb(value) + format->bias);
    }
    double rounded = round_to(dtype, value);
    uint32_t sign = signbit(rounded) ? sign_bit(format) : 0;
    if (!isfinite(rounded)) {
        return isnan(rounded) || format->infinity == 0 ? format->nan : sign | format->infinity;
    }
    /* The significand's leading one carries into the exponent field. */
    uint32_t field = (uint32_t)(exponent_in(format, rounded) + format->bias - 1);
    uint32_t significand = (uint32_t)(fabs(rounded) / spacing_at(dtype, rounded));
    uint32_t bits = sign | ((field << format->fraction_bits) + significand);
    return bits == format->nan ? 0 : bits; /* e4m3fnuz has no negative zero */
}

double load_element(gemmrt_dtype dtype, const uint8_t *elements, int64_t index)
{
    if (is_4_bit(dtype)) {
        return decode(dtype, index % 2 == 0 ? elements[index / 2] % 16 : elements[index / 2] / 16);
    }
    unsigned bytes = formats[dtype].bits / 8;
    uint32_t bits = 0;
    for (unsigned byte = 0; byte < bytes; byte++) {
        bits |= (uint32_t)elements[(index * bytes) + byte] << (8 * byte);
    }
    return decode(dtype, bits);
}

void store_element(gemmrt_dtype dtype, uint8_t *elements, int64_t index, double value)
{
    unsigned bytes = formats[dtype].bits / 8;
    uint32_t bits = encode(dtype, value);
    if (is_4_bit(dtype)) {
        uint8_t *pair = &elements[index / 2];
        *pair = (uint8_t)(index % 2 == 0 ? (*pair & 0xF0U) | bits : (*pair & 0x0FU) | (bits << 4U));
    }
    for (unsigned byte = 0; byte < bytes; byte++) {
        elements[(index * bytes) + byte] = (uint8_t)(bits >> (8 * byte));
    }
}
