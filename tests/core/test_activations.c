/* The shared arithmetic of activations, against the C library's in fp64. */
#include "common/activation_math.h"
#include "common/integer_math.h"
#include "support/assertions.h"

#include <math.h>

static const struct form {
    gemmrt_activation kind;
    float alpha, beta, limit;
} forms[] = {
    {GEMMRT_SILU, 1.0F, 0.0F, INFINITY},         {GEMMRT_SILU, 1.702F, 1.0F, 7.0F},
    {GEMMRT_SILU_THEN_LIMIT, 1.0F, 0.0F, 10.0F}, {GEMMRT_GELU, 1.0F, 0.0F, INFINITY},
    {GEMMRT_GELU_TANH, 1.0F, 0.0F, INFINITY},    {GEMMRT_SITU, 4.0F, 25.0F, INFINITY},
};

static double sigmoid(double x)
{
    return 1.0 / (1.0 + exp(-x));
}

static double exact(const struct form *form, double gate, double up)
{
    double limited_up = fmax(fmin(up, form->limit), -form->limit);
    switch (form->kind) {
    case GEMMRT_SILU:
        gate = fmin(gate, form->limit);
        return gate * sigmoid(form->alpha * gate) * (limited_up + form->beta);
    case GEMMRT_SILU_THEN_LIMIT:
        return fmin(gate * sigmoid(gate), form->limit) * limited_up;
    case GEMMRT_GELU:
        return gate * erfc(-gate / sqrt(2.0)) / 2.0 * up;
    case GEMMRT_GELU_TANH:
        return gate * (1.0 + tanh(sqrt(2.0 / M_PI) * (gate + 0.044715 * pow(gate, 3)))) / 2.0 * up;
    default:
        return form->alpha * tanh(gate / form->alpha) * sigmoid(gate) * form->beta *
               tanh(up / form->beta);
    }
}

static float computed(const struct form *form, float gate, float up)
{
    return activate(form->kind, gate, up, form->alpha, form->beta, form->limit);
}

TEST(every_form_is_within_2_to_the_minus_17_but_in_its_far_tail)
{
    const float ups[] = {-300.0F, -6.5F, 1e-3F, 6.0F, 12.0F};
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        for (int step = 0; step < 8000; step++) {
            float gate = (step % 2 ? -1e-6F : 1e-6F) * powf(1.003F, (float)step);
            float up = ups[step / 2 % COUNT_OF(ups)];
            double wanted = exact(form, gate, up);
            double got = computed(form, gate, up);
            if (!(fabs(got - wanted) <= 0x1p-17 * fabs(wanted) + 1e-12)) {
                fail_with("form %d of (%g, %g) is %.9g, not %.9g", form->kind, (double)gate,
                          (double)up, got, wanted);
            }
        }
    }
}

TEST(no_limit_hides_a_nan)
{
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        assert_true(isnan(computed(form, NAN, 1.0F)));
        assert_true(isnan(computed(form, 1.0F, NAN)));
    }
}

TEST(a_scale_rounds_up_to_a_finite_power_of_two)
{
    assert_true(quantize_pow2_scale(0x1p-126F) == 0x1p-126F);
    assert_true(quantize_pow2_scale(0x1.000002p3F) == 0x1p4F);
    assert_true(quantize_pow2_scale(0x1.fffffep127F) == 0x1p127F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_within_2_to_the_minus_17_but_in_its_far_tail),
        cmocka_unit_test(no_limit_hides_a_nan),
        cmocka_unit_test(a_scale_rounds_up_to_a_finite_power_of_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
