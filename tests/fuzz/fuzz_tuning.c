#include "fuzz.h"

#include <gemmrt/gemmrt.h>
#include <stdlib.h>
#include <unistd.h>

/* Whatever a file holds, it is loaded or refused with a cause, and planning still works. Saving
 * merges into exactly the files that load, and they load afterwards too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "/tmp/gemmrt-fuzz-XXXXXX";
    int descriptor = mkstemp(path);
    require(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    close(descriptor);

    gemmrt_runtime *runtime = NULL;
    gemmrt_runtime_options options = {.size = sizeof options, .plugin_path = CPU_PLUGIN};
    require(gemmrt_runtime_create(&options, &runtime) == GEMMRT_OK);
    gemmrt_status status = gemmrt_tuning_load(runtime, path);
    require(status == GEMMRT_OK || (status == GEMMRT_INVALID && gemmrt_last_error()[0] != '\0'));

    gemmrt_device *device = NULL;
    gemmrt_plan *plan = NULL;
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(16, 64, 128, GEMMRT_F16, GEMMRT_F16);
    require(gemmrt_get_device(runtime, "cpu", &device) == GEMMRT_OK);
    require(gemmrt_plan_gemm(device, &desc, NULL, &plan) == GEMMRT_OK);
    require(gemmrt_tuning_save(plan, 1, path) == status);
    require(gemmrt_tuning_load(runtime, path) == status);

    gemmrt_plan_destroy(plan);
    gemmrt_runtime_destroy(runtime);
    unlink(path);
    return 0;
}
