/* A user's first program, which is also compiled as C++. */
#include <gemmrt/gemmrt.h>

#include <stdio.h>

int main(void)
{
    const uint16_t a[2] = {0x4000, 0x4200}; /* 2 and 3 in f16 */
    const uint16_t b[2] = {0x4400, 0x4500}; /* 4 and 5 */
    float d = 0.0F;
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(1, 1, 2, GEMMRT_F16, GEMMRT_F32);
    gemmrt_gemm_args args = gemmrt_make_gemm_args(a, b, &d);

    gemmrt_runtime *runtime = NULL;
    gemmrt_device *device = NULL;
    int failed = gemmrt_runtime_create(NULL, &runtime) != GEMMRT_OK ||
                 gemmrt_get_device(runtime, "cpu", &device) != GEMMRT_OK ||
                 gemmrt_gemm(device, &desc, NULL, &args) != GEMMRT_OK;
    if (failed) {
        fprintf(stderr, "%s\n", gemmrt_last_error());
    } else {
        printf("%s %g\n", gemmrt_version(), d);
    }
    gemmrt_runtime_destroy(runtime);
    return failed;
}
