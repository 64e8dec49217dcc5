/* Modules and launches. */
#include "machine/wave.h"
#include "runtime/state.h"

#include <dlfcn.h>
#include <stdio.h>

/* The keys of a launch's `extra` list. */
enum { EXTRA_BUFFER = 1, EXTRA_SIZE = 2, EXTRA_END = 3 };

typedef struct {
    object header;
    code_object code;
} loaded_module;

static hipError_t load_module(void **handle, const void *image)
{
    static const hipError_t errors[] = {
        [LOAD_INVALID] = hipErrorInvalidImage,
        [LOAD_WRONG_TARGET] = hipErrorNoBinaryForGpu,
        [LOAD_NO_MEMORY] = hipErrorOutOfMemory,
    };
    hipError_t error = handle && image ? forbid_capture() : hipErrorInvalidValue;
    if (error) {
        return error;
    }
    if (strncmp(runtime.settings.architecture, "gfx942", 6) != 0) {
        return hipErrorNoBinaryForGpu;
    }
    /* Before 6.3, HIP opens the file that holds the image again, and fails on some paths. */
    if (runtime.settings.runtime_version < 60300000 && dladdr(image, &(Dl_info){0}) != 0) {
        return hipErrorInvalidImage;
    }
    loaded_module *module = create_object(MODULE, sizeof *module);
    if (!module) {
        return hipErrorOutOfMemory;
    }
    error = errors[load_code_object(image, &module->code)];
    if (error) {
        destroy_object(module);
    } else {
        *handle = module;
    }
    return error;
}

static hipError_t unload_module(void *handle)
{
    loaded_module *module = find_object(handle, MODULE);
    if (!module) {
        return hipErrorInvalidHandle;
    }
    unload_code_object(&module->code);
    destroy_object(module);
    return hipSuccess;
}

static hipError_t find_function(void **function, void *handle, const char *name)
{
    const loaded_module *module = find_object(handle, MODULE);
    if (!module || !function || !name) {
        return module ? hipErrorInvalidValue : hipErrorInvalidHandle;
    }
    for (size_t i = 0; i < module->code.kernel_count; i++) {
        if (strcmp(module->code.kernels[i].name, name) == 0) {
            *function = &module->code.kernels[i];
            return hipSuccess;
        }
    }
    return hipErrorNotFound;
}

/* NULL once the kernel's module has been unloaded. */
static const object *module_of(const kernel *k)
{
    for (const object *live = live_objects; live; live = live->next) {
        const code_object *code =
            live->kind == MODULE ? &((const loaded_module *)live)->code : NULL;
        if (code && (uintptr_t)k - (uintptr_t)code->kernels < code->kernel_count * sizeof *k) {
            return live;
        }
    }
    return NULL;
}

static hipError_t run_launch(const command *work)
{
    if (!module_of(work->launch->kernel)) {
        return hipErrorInvalidHandle;
    }
    sim_report *report = &runtime.reports[runtime.launch_count++ % SIM_REPORTS_KEPT];
    run_dispatch(work->launch, &runtime.settings, report, &runtime.fault);
    if (fault_status() && !runtime.settings.quiet) {
        fprintf(stderr, "gfx942 simulator: %s\n", runtime.fault.message);
    }
    return hipSuccess;
}

static bool is_launchable(const dispatch *launch)
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t span = (uint64_t)launch->grid[axis] * launch->block[axis];
        if (span == 0 || span > UINT32_MAX || launch->block[axis] > MAX_WAVES * LANES) {
            return false;
        }
        threads *= launch->block[axis];
    }
    const kernel *k = launch->kernel;
    return threads <= k->max_threads && threads <= (uint64_t)MAX_WAVES * LANES &&
           (uint64_t)k->descriptor.lds_bytes + launch->dynamic_lds_bytes <= LDS_BYTES;
}

static bool copy_arguments(dispatch *launch, void **params, void **extra)
{
    const uint8_t *buffer = NULL;
    size_t size = 0;
    for (; extra && (uintptr_t)extra[0] != EXTRA_END; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER) {
            buffer = extra[1];
        } else if ((uintptr_t)extra[0] == EXTRA_SIZE) {
            size = *(const size_t *)extra[1];
        } else {
            return false;
        }
    }
    const kernel *k = launch->kernel;
    for (uint32_t i = 0; i < k->argument_count; i++) {
        const kernel_argument *argument = &k->arguments[i];
        if (strncmp(argument->kind, "hidden_", 7) == 0) {
            continue;
        }
        if (!params && (!buffer || argument->offset + argument->size > size)) {
            return false;
        }
        memcpy(launch->arguments + argument->offset, params ? params[i] : buffer + argument->offset,
               argument->size);
    }
    return !(params && extra);
}

/* A kernel runs only on the device that its module was loaded on. */
static hipError_t launch_kernel(dispatch *launch, void *stream, void **params, void **extra)
{
    const object *module = module_of(launch->kernel);
    if (!module || stream_device(stream) < 0) {
        return hipErrorInvalidHandle;
    }
    if (module->device != stream_device(stream) || module->device != current_device) {
        return hipErrorInvalidDevice;
    }
    if (!is_launchable(launch)) {
        return hipErrorInvalidConfiguration;
    }
    if (!copy_arguments(launch, params, extra)) {
        return hipErrorInvalidValue;
    }
    return enqueue(stream, &(command){run_launch, .launch = launch});
}

static sim_fault check_kernel(kernel *k)
{
    sim_fault fault = {SIM_FAULT_OPCODE, ""};
    size_t used = (size_t)snprintf(fault.message, sizeof fault.message, "in %s, ", k->name);
    if (!decode_program(k->image->bytes + k->code_offset, k->code_size, k->code_offset, &k->code) ||
        k->code.unknown[0]) {
        snprintf(fault.message + used, sizeof fault.message - used, "cannot decode%s",
                 k->code.unknown);
    } else {
        bool sound = check_wait_states(&k->code, fault.message + used, sizeof fault.message - used);
        fault.kind = sound ? SIM_FAULT_NONE : SIM_FAULT_WAIT_STATES;
    }
    return fault;
}

sim_fault sim_check_wait_states(const void *image, const char *kernel_name)
{
    sim_fault fault = {SIM_FAULT_OPCODE, "no such kernel can be loaded"};
    code_object loaded;
    lock_runtime();
    if (load_code_object(image, &loaded) == LOADED) {
        for (kernel *k = loaded.kernels; k < loaded.kernels + loaded.kernel_count; k++) {
            if ((!kernel_name || strcmp(kernel_name, k->name) == 0) &&
                (fault = check_kernel(k)).kind != SIM_FAULT_NONE) {
                break;
            }
        }
        unload_code_object(&loaded);
    }
    unlock_runtime();
    return fault;
}

hipError_t hipModuleLoadData(void **module, const void *image)
{
    HIP_CALL(load_module(module, image));
}

hipError_t hipModuleUnload(void *module)
{
    HIP_CALL(unload_module(module));
}

hipError_t hipModuleGetFunction(void **function, void *module, const char *name)
{
    HIP_CALL(find_function(function, module, name));
}

hipError_t hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned dynamic_lds_bytes, void *stream, void **params,
                                 void **extra)
{
    dispatch launch = {function,
                       {grid_x, grid_y, grid_z},
                       {block_x, block_y, block_z},
                       .dynamic_lds_bytes = dynamic_lds_bytes};
    HIP_CALL(launch_kernel(&launch, stream, params, extra));
}
