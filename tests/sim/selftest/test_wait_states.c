/* The check of wait states catches each hazard by a single state. Every code object that the
 * arguments name must pass it. */
#include "harness.h"
#include "hazards.h"

static void check_hazard(const char *met, const char *missed)
{
    sim_fault fault = sim_check_wait_states(kernel_image, met);
    if (fault.kind != SIM_FAULT_NONE) {
        fail_msg("%s", fault.message);
    }
    if (sim_check_wait_states(kernel_image, missed).kind != SIM_FAULT_WAIT_STATES) {
        fail_msg("%s is not caught", missed);
    }
}

TEST(each_hazard_is_caught)
{
#define CHECK(name, ...) check_hazard(#name "_met", #name "_missed");
    HAZARDS(CHECK)
    assert_int_equal(sim_check_wait_states(kernel_image, "unknown_opcode").kind, SIM_FAULT_OPCODE);
    assert_int_not_equal(sim_check_wait_states(kernel_image, "absent").kind, SIM_FAULT_NONE);
}

static void the_code_objects_pass(void **state)
{
    for (char **path = *state; *path; path++) {
        uint8_t *image = read_image(*path);
        assert_non_null(image);
        sim_fault fault = sim_check_wait_states(image, NULL);
        free(image);
        if (fault.kind != SIM_FAULT_NONE) {
            fail_msg("%s: %s", *path, fault.message);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(each_hazard_is_caught),
        cmocka_unit_test_prestate(the_code_objects_pass, argv + 1),
    };
    return argc < 2 || RUN_SIM_TESTS(tests) != 0;
}
