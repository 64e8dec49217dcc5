/* How the plugin finds a HIP runtime. It keeps the first that serves, so AMD's takes a process of
 * its own, without arguments. Otherwise they are the paths of one from before ROCm 6, and of the
 * simulator. */
#include "rocm.h"
#include "support/assertions.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *old_runtime;
static const char *simulator;

/* A runtime asks each plugin once, so this makes a new one. */
static void assert_described(gemmrt_status status, const char *reason)
{
    gemmrt_runtime *runtime = NULL;
    gemmrt_device_info info = {.size = sizeof info};
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    assert_fails(gemmrt_describe_device(runtime, "hip_cdna3:0", &info), status, reason);
    gemmrt_runtime_destroy(runtime);
}

/* It is loaded after the plugin, and from outside the library path: the plugin finds it only if it
 * binds late and prefers what the process holds. */
TEST(a_runtime_that_the_process_holds_comes_first)
{
    void *library = dlopen(old_runtime, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(library);
    assert_described(GEMMRT_UNAVAILABLE, "lacks hipGetDevicePropertiesR0600; ROCm 6");
    dlclose(library);
}

static void install(const char *folder, const char *library)
{
    assert_int_equal(mkdir(folder, 0700) | chdir(folder) | mkdir("lib", 0700), 0);
    assert_int_equal(symlink(library, "lib/libamdhip64.so") | chdir(".."), 0);
}

static void uninstall(const char *folder)
{
    assert_int_equal(chdir(folder) | unlink("lib/libamdhip64.so") | rmdir("lib"), 0);
    assert_int_equal(chdir("..") | rmdir(folder), 0);
}

TEST(a_miss_is_forgotten_and_the_newest_in_rocm_path_is_found)
{
    if (simulator == NULL || access("/opt/rocm", F_OK) == 0 ||
        dlopen("libamdhip64.so.6", RTLD_NOW) || dlopen("libamdhip64.so.7", RTLD_NOW) ||
        dlopen("libamdhip64.so", RTLD_NOW)) {
        skip();
    }
    char root[] = "/tmp/gemmrt rocm XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(setenv("ROCM_PATH", root, 1) | chdir(root), 0);
    assert_described(GEMMRT_UNAVAILABLE, "no HIP runtime");
    install("core-7.9", old_runtime);
    assert_described(GEMMRT_UNAVAILABLE, "ROCm 6 or later is needed");
    install("core-7.10", simulator);
    assert_described(GEMMRT_OK, "");
    uninstall("core-7.9");
    uninstall("core-7.10");
    assert_int_equal(rmdir(root), 0);
}

TEST(amds_runtime_finds_no_gpu)
{
    if (access("/dev/kfd", F_OK) == 0 || open_rocm_library("libamdhip64.so") == NULL) {
        skip();
    }
    assert_described(GEMMRT_UNAVAILABLE, "finds no AMD GPU");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest amd[] = {cmocka_unit_test(amds_runtime_finds_no_gpu)};
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_runtime_that_the_process_holds_comes_first),
        cmocka_unit_test(a_miss_is_forgotten_and_the_newest_in_rocm_path_is_found),
    };
    old_runtime = argc > 1 ? argv[1] : NULL;
    simulator = argc > 2 ? argv[2] : NULL;
    return argc > 1 ? cmocka_run_group_tests(others, NULL, NULL)
                    : cmocka_run_group_tests(amd, NULL, NULL);
}
