/* common/float_formats.h against the formats' definitions. */
#include "common/float_formats.h"
#include "fixture.h"

#include <math.h>

struct format {
    gemmrt_dtype dtype;
    int mantissa_bits;
    int bias;
    uint16_t largest; /* code */
    uint16_t sign;
};

union element {
    float widest;
    uint16_t code;
};

static const struct format formats[] = {
    {GEMMRT_F16, 10, 15, 0x7BFF, 0x8000},
    {GEMMRT_BF16, 7, 127, 0x7F7F, 0x8000},
    {GEMMRT_F8_E4M3FN, 3, 7, 0x7E, 0x80},
    {GEMMRT_F8_E4M3FNUZ, 3, 8, 0x7F, 0x80},
};

static double defined_value(const struct format *format, int code)
{
    int one = 1 << format->mantissa_bits;
    int exponent = code / one;
    return ldexp(code % one + (exponent ? one : 0),
                 (exponent ? exponent : 1) - format->bias - format->mantissa_bits);
}

static int encode(const struct format *format, float value)
{
    union element stored = {0};
    store_element(format->dtype, &stored, 0, value);
    return stored.code;
}

static float decode(const struct format *format, int code)
{
    union element stored = {.code = (uint16_t)code};
    return load_element(format->dtype, &stored, 0);
}

TEST(every_number_decodes_exactly_and_rounds_to_even)
{
    for (const struct format *format = formats; format < formats + 4; format++) {
        for (int code = 1; code <= format->largest; code++) {
            double value = defined_value(format, code);
            float tie = (float)((value + defined_value(format, code - 1)) / 2);
            assert_true(decode(format, code) == value);
            assert_true(decode(format, code | format->sign) == -value);
            assert_int_equal(encode(format, (float)-value), code | format->sign);
            assert_int_equal(encode(format, tie), code & ~1);
            assert_int_equal(encode(format, nextafterf(tie, INFINITY)), code);
            assert_int_equal(encode(format, nextafterf(tie, 0.0F)), code - 1);
        }
    }
}

TEST(special_values_keep_their_meaning)
{
    for (const struct format *format = formats; format < formats + 4; format++) {
        bool has_negative_zero = format->dtype != GEMMRT_F8_E4M3FNUZ;
        float limit = is_fp8(format->dtype) ? fp8_max(format->dtype) : INFINITY;
        assert_true(isnan(decode(format, encode(format, NAN))));
        assert_true(isnan(decode(format, encode(format, bits_to_float(0xFF800001)))));
        assert_true(decode(format, encode(format, -INFINITY)) == -limit);
        assert_true(decode(format, encode(format, 0x1.fffffep127F)) == limit);
        assert_int_equal(encode(format, -0x1p-149F), has_negative_zero ? format->sign : 0);
    }
}

TEST(every_exponent_and_4bit_code_decodes_exactly)
{
    const float magnitudes[] = {0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
    for (int byte = 0; byte < 256; byte++) {
        uint8_t stored = (uint8_t)byte;
        float power = load_element(GEMMRT_E8M0, &stored, 0);
        assert_true(byte == 255 ? isnan(power) : power == ldexp(1.0, byte - 127));
        for (int half = 0; half < 2; half++) {
            int code = half ? byte / 16 : byte % 16;
            assert_int_equal(float_to_bits(load_element(GEMMRT_F4_E2M1, &stored, half)),
                             float_to_bits(code < 8 ? magnitudes[code] : -magnitudes[code - 8]));
            assert_true(load_element(GEMMRT_INT4, &stored, half) == code - 8);
        }
        stored++;
        store_element(GEMMRT_E8M0, &stored, 0, power);
        assert_int_equal(stored, byte);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_number_decodes_exactly_and_rounds_to_even),
        cmocka_unit_test(special_values_keep_their_meaning),
        cmocka_unit_test(every_exponent_and_4bit_code_decodes_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
