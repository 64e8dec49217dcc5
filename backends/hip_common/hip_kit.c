/* HIP's calls as a kit_driver. */
#include "hip_common/hip_runtime.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

kit_driver hip_kit_driver;

/* A context is a device's ordinal. */
static int open_context(int32_t ordinal, int *handle, void **context)
{
    *handle = ordinal;
    *context = (void *)(intptr_t)ordinal;
    return HIP_SUCCESS;
}

static int get_context(void **context)
{
    int ordinal = 0;
    hip_error error = hip.hipGetDevice(&ordinal);
    *context = (void *)(intptr_t)ordinal;
    return error;
}

static int set_context(void *context)
{
    return hip.hipSetDevice((int)(intptr_t)context);
}

/* HIP 6.0 to 6.2 open again the file that an image lies in, and cut its path at a space. So they
 * get a copy. */
typedef struct loaded_module {
    hip_module handle;
    max_align_t image[];
} loaded_module;

static int load_module(void **module, const void *image)
{
    const Elf64_Ehdr *header = image; /* the linker puts the section headers last */
    size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    loaded_module *loaded = malloc(sizeof *loaded + bytes);
    if (loaded == NULL) {
        return HIP_ERROR_OUT_OF_MEMORY;
    }
    hip_error error = hip.hipModuleLoadData(&loaded->handle, memcpy(loaded->image, image, bytes));
    if (error != HIP_SUCCESS) {
        free(loaded);
        return error;
    }
    *module = loaded;
    return HIP_SUCCESS;
}

static int unload_module(void *module)
{
    hip_error error = hip.hipModuleUnload(((loaded_module *)module)->handle);
    free(module);
    return error;
}

static int get_function(void **function, void *module, const char *name)
{
    return hip.hipModuleGetFunction(function, ((loaded_module *)module)->handle, name);
}

void hip_fill_kit_driver(void)
{
    hip_kit_driver = (kit_driver){
        .check = hip_check,
        .open_context = open_context,
        .get_context = get_context,
        .set_context = set_context,
        .load = load_module,
        .unload = unload_module,
        .get_function = get_function,
        .alloc = hip.hipMalloc,
        .free = hip.hipFree,
        .copy = hip.hipMemcpyAsync, /* its kinds have the values of gemmrt_copy_kind */
        .fill = hip.hipMemsetAsync,
        .create_stream = hip.hipStreamCreateWithFlags,
        .destroy_stream = hip.hipStreamDestroy,
        .wait = hip.hipStreamSynchronize,
        .begin_capture = hip.hipStreamBeginCapture,
        .end_capture = hip.hipStreamEndCapture,
        .destroy_graph = hip.hipGraphDestroy,
        .instantiate = hip.hipGraphInstantiateWithFlags,
        .replay = hip.hipGraphLaunch,
        .destroy_executable = hip.hipGraphExecDestroy,
        .create_event = hip.hipEventCreate,
        .destroy_event = hip.hipEventDestroy,
        .record = hip.hipEventRecord,
        .elapsed = hip.hipEventElapsedTime,
    };
}
