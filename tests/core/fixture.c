#include "fixture.h"

#include <dlfcn.h>
#include <stdlib.h>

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
