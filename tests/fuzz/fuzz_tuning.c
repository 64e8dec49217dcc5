#include "fuzz.h"

#include <gemmrt/gemmrt.h>

/* Whatever a file holds, it is loaded or refused with a cause, and planning still works. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gemmrt_runtime *runtime = NULL;
    gemmrt_device *device = NULL;
    gemmrt_plan *plan = NULL;
    gemmrt_runtime_options options = {.size = sizeof options, .plugin_path = CPU_PLUGIN};
    require(gemmrt_runtime_create(&options, &runtime) == GEMMRT_OK);
    gemmrt_status status = gemmrt_tuning_load(runtime, input_as_file(data, size));
    require(status == GEMMRT_OK || (status == GEMMRT_INVALID && gemmrt_last_error()[0] != '\0'));

    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(16, 64, 128, GEMMRT_F16, GEMMRT_F16);
    require(gemmrt_get_device(runtime, "cpu", &device) == GEMMRT_OK);
    require(gemmrt_plan_gemm(device, &desc, NULL, &plan) == GEMMRT_OK);
    gemmrt_plan_destroy(plan);
    gemmrt_runtime_destroy(runtime);
    return 0;
}
