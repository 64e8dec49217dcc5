/* The plugin on runtimes other than the simulator. It binds one for good, so each takes a process:
 * the argument is the path of the old one, and without it AMD's is tested. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rocm.h"

#include <gemmrt/gemmrt.h>

#include <string.h>
#include <unistd.h>

static gemmrt_runtime *runtime;

static int create_runtime(void **state)
{
    (void)state;
    return gemmrt_runtime_create(NULL, &runtime) == GEMMRT_OK ? 0 : -1;
}

static int destroy_runtime(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    return 0;
}

static void assert_unavailable(const char *reason)
{
    gemmrt_device *device = NULL;
    assert_int_equal(gemmrt_get_device(runtime, "hip_cdna3:0", &device), GEMMRT_UNAVAILABLE);
    if (strstr(gemmrt_last_error(), reason) == NULL) {
        fail_msg("the error is '%s', not '%s'", gemmrt_last_error(), reason);
    }
}

/* It is loaded after the plugin, and from outside the library path: the plugin finds it only if it
 * binds late and prefers what the process holds. */
static void test_old_runtime(void **state)
{
    assert_non_null(dlopen(*state, RTLD_NOW | RTLD_LOCAL));
    assert_unavailable("lacks hipGetDevicePropertiesR0600; ROCm 6");
}

static void test_amd_runtime_without_a_gpu(void **state)
{
    (void)state;
    if (access("/dev/kfd", F_OK) == 0 || open_rocm_library("libamdhip64.so") == NULL) {
        skip();
    }
    assert_unavailable("finds no AMD GPU");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest old[] = {cmocka_unit_test_prestate(test_old_runtime, argv[argc - 1])};
    const struct CMUnitTest amd[] = {cmocka_unit_test(test_amd_runtime_without_a_gpu)};
    return argc > 1 ? cmocka_run_group_tests(old, create_runtime, destroy_runtime)
                    : cmocka_run_group_tests(amd, create_runtime, destroy_runtime);
}
