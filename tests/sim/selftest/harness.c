#include "harness.h"

uint8_t *kernel_image;
static void *module;

uint8_t *read_image(const char *path)
{
    enum { MOST_BYTES = 4 << 20 };
    FILE *file = fopen(path, "rb");
    if (!file) {
        return NULL;
    }
    uint8_t *image = malloc(MOST_BYTES);
    size_t size = image ? fread(image, 1, MOST_BYTES, file) : 0;
    fclose(file);
    if (size == 0 || size == MOST_BYTES) {
        free(image);
        return NULL;
    }
    return image;
}

int load_kernels(void **state)
{
    (void)state;
    kernel_image = read_image(KERNELS_FILE);
    return kernel_image && !hipModuleLoadData(&module, kernel_image) ? 0 : -1;
}

int unload_kernels(void **state)
{
    (void)state;
    free(kernel_image);
    return hipModuleUnload(module) ? -1 : 0;
}

int reset_simulator(void **state)
{
    (void)state;
    sim_reset();
    sim_settings settings = sim_get_settings();
    settings.quiet = true;
    settings.max_wave_instructions = 100000;
    sim_set_settings(&settings);
    return 0;
}

void *upload(const void *bytes, size_t size)
{
    void *device = NULL;
    assert_int_equal(hipMalloc(&device, size), hipSuccess);
    if (bytes) {
        assert_int_equal(hipMemcpy(device, bytes, size, hipMemcpyHostToDevice), hipSuccess);
    }
    return device;
}

void download(void *bytes, const void *device, size_t size)
{
    assert_int_equal(hipMemcpy(bytes, device, size, hipMemcpyDeviceToHost), hipSuccess);
}

hipError_t launch(test_launch what, void *in, void *out)
{
    void *function = NULL;
    void *params[] = {&in, &out, &what.choice};
    assert_int_equal(hipModuleGetFunction(&function, module, what.kernel), hipSuccess);
    return hipModuleLaunchKernel(function, what.groups, 1, 1, what.threads, 1, 1, 0, what.stream,
                                 params, NULL);
}

sim_fault try_kernel(test_launch what, const void *in, size_t in_size, void *out, size_t out_size)
{
    void *device_in = upload(in, in_size);
    void *device_out = upload(NULL, out_size);
    assert_int_equal(launch(what, device_in, device_out), hipSuccess);
    if (hipDeviceSynchronize() == hipSuccess) {
        download(out, device_out, out_size);
    }
    hipFree(device_in);
    hipFree(device_out);
    return sim_get_fault();
}

const sim_report *run_kernel(test_launch what, const void *in, size_t in_size, void *out,
                             size_t out_size)
{
    sim_fault fault = try_kernel(what, in, in_size, out, out_size);
    if (fault.kind != SIM_FAULT_NONE) {
        fail_msg("%s", fault.message);
    }
    return sim_get_report(sim_launch_count() - 1);
}
