/* Devices and errors. Apart from its settings, the device has the facts of an MI300X. */
#include "runtime/state.h"

#include <stdio.h>

enum { PROPERTIES_BYTES = 1472, NAME_BYTES = 256, ARCHITECTURE_OFFSET = 1160 };

static hipError_t check_device(int ordinal)
{
    if (runtime.settings.device_count == 0) {
        return hipErrorNoDevice;
    }
    return ordinal >= 0 && ordinal < runtime.settings.device_count ? hipSuccess
                                                                   : hipErrorInvalidDevice;
}

static hipError_t give(int *result, int value, hipError_t status)
{
    if (!result) {
        return hipErrorInvalidValue;
    }
    *result = value;
    return status;
}

static hipError_t describe_device(char *properties, int ordinal)
{
    hipError_t error = properties ? check_device(ordinal) : hipErrorInvalidValue;
    if (error) {
        return error;
    }
    const struct {
        size_t offset, size;
        uint64_t value;
    } fields[] = {
        {288, 8, DEVICE_MEMORY_BYTES},                      /* totalGlobalMem */
        {296, 8, 65536},                                    /* sharedMemPerBlock */
        {308, 4, LANES},                                    /* warpSize */
        {320, 4, 1024},                                     /* maxThreadsPerBlock */
        {348, 4, 2100000},                                  /* clockRate */
        {360, 4, 9},                                        /* major */
        {364, 4, 4},                                        /* minor */
        {388, 4, (uint64_t)runtime.settings.compute_units}, /* multiProcessorCount */
        {608, 4, 1300000},                                  /* memoryClockRate */
        {612, 4, 8192},                                     /* memoryBusWidth */
        {616, 4, 4 << 20},                                  /* l2CacheSize */
    };
    memset(properties, 0, PROPERTIES_BYTES);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        memcpy(properties + fields[i].offset, &fields[i].value, fields[i].size);
    }
    const char *architecture = runtime.settings.architecture;
    snprintf(properties, NAME_BYTES, "simulated %.*s", (int)strcspn(architecture, ":"),
             architecture);
    snprintf(properties + ARCHITECTURE_OFFSET, NAME_BYTES, "%s", architecture);
    return hipSuccess;
}

static hipError_t select_device(int ordinal)
{
    hipError_t error = check_device(ordinal);
    return error ? error : give(&current_device, ordinal, hipSuccess);
}

hipError_t hipInit(unsigned flags)
{
    HIP_CALL(flags ? hipErrorInvalidValue : check_device(0));
}

hipError_t hipRuntimeGetVersion(int *version)
{
    HIP_CALL(give(version, runtime.settings.runtime_version, hipSuccess));
}

hipError_t hipGetDeviceCount(int *count)
{
    HIP_CALL(give(count, runtime.settings.device_count, check_device(0)));
}

hipError_t hipGetDevice(int *ordinal)
{
    HIP_CALL(give(ordinal, current_device, check_device(0)));
}

hipError_t hipSetDevice(int ordinal)
{
    HIP_CALL(select_device(ordinal));
}

hipError_t hipGetDevicePropertiesR0600(void *properties, int ordinal)
{
    HIP_CALL(describe_device(properties, ordinal));
}

/* Of the attributes there is only the count of XCDs, which came with HIP 7. */
hipError_t hipDeviceGetAttribute(int *value, unsigned attribute, int ordinal)
{
    enum { NUMBER_OF_XCCS = 10018, HIP_7 = 70000000 };
    HIP_CALL(attribute == NUMBER_OF_XCCS && runtime.settings.runtime_version >= HIP_7
                 ? give(value, runtime.settings.xcds, check_device(ordinal))
                 : hipErrorInvalidValue);
}

const char *hipGetErrorString(hipError_t error)
{
    static const struct {
        hipError_t error;
        const char *text;
    } texts[] = {
        {hipSuccess, "no error"},
        {hipErrorInvalidValue, "invalid argument"},
        {hipErrorOutOfMemory, "out of memory"},
        {hipErrorInvalidConfiguration, "invalid launch configuration"},
        {hipErrorInsufficientDriver, "the driver is too old"},
        {hipErrorNoDevice, "no device"},
        {hipErrorInvalidDevice, "invalid device"},
        {hipErrorInvalidImage, "invalid code object"},
        {hipErrorNoBinaryForGpu, "no code for this device"},
        {hipErrorInvalidHandle, "invalid handle"},
        {hipErrorIllegalState, "not possible in this state"},
        {hipErrorNotFound, "no such kernel"},
        {hipErrorLaunchFailure, "launch failure"},
        {hipErrorStreamCaptureUnsupported, "not permitted during stream capture"},
        {hipErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i].error == error) {
            return texts[i].text;
        }
    }
    return "unknown error";
}
