/* The planned kernel of every shape in the deepseek suite, in the weight convention that the
 * first argument names: "plain" or "shuffled". A second, such as "16x*", picks shapes. */
#include "sampling.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct suite_case {
    gemmrt_gemm_desc desc;
    char name[32];
} suite_case;

static void test_shape(void **state)
{
    const gemmrt_gemm_desc *desc = *state;
    for (data_kind data = SIGNED_DATA; data <= AITER_DATA; data++) {
        product self = product_alloc(desc, data);
        if (desc->m == 16) {
            operand_upload(&self.a, (span){0, desc->m});
            operand_upload(&self.b, (span){0, desc->n});
            product_run(&self, NULL);
            product_check(&self);
        } else {
            check_sampled_tiles(&self, NULL);
        }
        assert_int_not_equal(kernel_named(self.kernel)->family, FAMILY_general);
        product_destroy(&self);
    }
}

int main(int argc, char **argv)
{
    static suite_case cases[DEEPSEEK_SHAPES];
    static struct CMUnitTest tests[DEEPSEEK_SHAPES];
    bool shuffled = argc > 1 && strcmp(argv[1], "shuffled") == 0;
    for (int i = 0; i < DEEPSEEK_SHAPES; i++) {
        gemmrt_gemm_desc *desc = &cases[i].desc;
        *desc = deepseek_desc(i, shuffled ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        (void)snprintf(cases[i].name, sizeof cases[i].name, "%" PRId64 "x%" PRId64 "x%" PRId64,
                       desc->m, desc->n, desc->k);
        tests[i] = (struct CMUnitTest){cases[i].name, test_shape, NULL, NULL, desc};
    }
    if (argc > 2) {
        cmocka_set_test_filter(argv[2]);
    }
    return cmocka_run_group_tests(tests, open_device, close_device) != 0;
}
