#include "fixture.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct probe *probe;
gemmrt_runtime *runtime;
gemmrt_device *device;

struct probe *load_probe(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    struct probe *loaded = library ? dlsym(library, "probe") : NULL;
    if (!loaded) {
        print_error("%s\n", dlerror());
        abort();
    }
    unsetenv("GEMMRT_DEVICE");
    unsetenv("GEMMRT_TUNING");
    loaded->reset();
    return loaded;
}

gemmrt_status create_runtime(const char *plugin_path)
{
    gemmrt_runtime_options options = {.size = sizeof options, .plugin_path = plugin_path};
    gemmrt_runtime_destroy(runtime);
    return gemmrt_runtime_create(&options, &runtime);
}

int open_probe(void **state)
{
    (void)state;
    probe = load_probe(PROBE_FILE);
    assert_ok(create_runtime(PROBE_FILE));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    return 0;
}

int close_probe(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    runtime = NULL;
    assert_int_equal(probe->live_plans, 0);
    assert_int_equal(probe->open_devices, 0);
    return 0;
}

void check_outcome(gemmrt_status got, gemmrt_status wanted, const char *text, const char *file,
                   int line)
{
    if (got != wanted || !strstr(gemmrt_last_error(), text)) {
        print_error("wanted %s \"%s\", got %s \"%s\"\n", gemmrt_status_name(wanted), text,
                    gemmrt_status_name(got), got == GEMMRT_OK ? "" : gemmrt_last_error());
        _fail(file, line);
    }
}

void *fake_buffer(int index, int64_t byte_offset)
{
    return (void *)(((uintptr_t)(index + 1) << 40U) + (uintptr_t)byte_offset);
}

gemmrt_gemm_args fake_args(void)
{
    return gemmrt_make_gemm_args(fake_buffer(0, 0), fake_buffer(1, 0), fake_buffer(2, 0));
}

gemmrt_gemm_desc f16_desc(int64_t m, int64_t n, int64_t k)
{
    return gemmrt_make_gemm_desc(m, n, k, GEMMRT_F16, GEMMRT_F16);
}

gemmrt_gemm_desc fp8_desc(int64_t m, int64_t n, int64_t k)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(m, n, k, GEMMRT_F8_E4M3FN, GEMMRT_BF16);
    desc.a_scale = gemmrt_scale_blocks(1, 128, k);
    desc.b_scale = gemmrt_scale_blocks(128, 128, k);
    return desc;
}

int64_t random_below(int64_t bound)
{
    static uint64_t state;
    static bool is_seeded;
    if (!is_seeded) {
        const char *seed = getenv("GEMMRT_TEST_SEED");
        state = seed ? strtoull(seed, NULL, 10) : 1;
        is_seeded = true;
        print_message("GEMMRT_TEST_SEED=%" PRIu64 " repeats this run\n", state);
    }
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)((state >> 24U) % (uint64_t)bound);
}
