/* A first GEMM, on the best device present. */
#include <gemmrt/gemmrt.h>
#include <stdio.h>
#include <stdlib.h>

static void check(gemmrt_status status)
{
    if (status != GEMMRT_OK) {
        fprintf(stderr, "first_gemm: %s\n", gemmrt_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    enum { M = 64, N = 128, K = 256 };
    static float result[M][N];
    gemmrt_runtime *runtime;
    gemmrt_device *device;
    void *a, *b, *d;

    check(gemmrt_runtime_create(NULL, &runtime));
    check(gemmrt_get_device(runtime, NULL, &device));
    check(gemmrt_alloc(device, M * K * 2, &a));
    check(gemmrt_alloc(device, N * K * 2, &b));
    check(gemmrt_alloc(device, sizeof result, &d));
    check(gemmrt_fill(device, a, 0x40, M * K * 2, NULL)); /* 0x4040 is 3 in bf16 */
    check(gemmrt_fill(device, b, 0x40, N * K * 2, NULL));

    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(M, N, K, GEMMRT_BF16, GEMMRT_F32);
    gemmrt_gemm_args args = gemmrt_make_gemm_args(a, b, d);
    check(gemmrt_gemm(device, &desc, NULL, &args));
    check(gemmrt_copy(device, result, d, sizeof result, GEMMRT_DEVICE_TO_HOST, NULL));
    printf("%s: D[0][0] = %g\n", gemmrt_device_facts(device)->id, result[0][0]);

    gemmrt_free(device, a);
    gemmrt_free(device, b);
    gemmrt_free(device, d);
    gemmrt_runtime_destroy(runtime);
    return result[M - 1][N - 1] == 3 * 3 * K ? EXIT_SUCCESS : EXIT_FAILURE;
}
