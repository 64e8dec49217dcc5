/* Compiles only if hip_api.h agrees with ROCm's own headers, and is skipped where they are absent.
 */
#include "hip_common/hip_api.h"
#include "kit/device.h"

#if __has_include(<hip/hip_version.h>)
#include <hip/hip_version.h>
#endif

#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR >= 6
/* HIP has these two names for another purpose. */
#define HIP_SUCCESS THEIR_SUCCESS
#define HIP_ERROR_INVALID_VALUE THEIR_INVALID_VALUE
#include <hip/hip_runtime_api.h>
#undef HIP_SUCCESS
#undef HIP_ERROR_INVALID_VALUE

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)
#define SAME_FIELD(ours, theirs)                                                                   \
    SAME(offsetof(hip_device_properties, ours), offsetof(hipDeviceProp_tR0600, theirs));           \
    SAME(sizeof(hip_device_properties){0}.ours, sizeof(hipDeviceProp_tR0600){0}.theirs)

SAME(sizeof(hip_device_properties), sizeof(hipDeviceProp_tR0600));
SAME_FIELD(name, name);
SAME_FIELD(memory_bytes, totalGlobalMem);
SAME_FIELD(lds_bytes, sharedMemPerBlock);
SAME_FIELD(clock_khz, clockRate);
SAME_FIELD(compute_units, multiProcessorCount);
SAME_FIELD(memory_clock_khz, memoryClockRate);
SAME_FIELD(memory_bus_bits, memoryBusWidth);
SAME_FIELD(architecture, gcnArchName);

SAME(HIP_ERROR_INVALID_VALUE, hipErrorInvalidValue);
SAME(HIP_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
SAME(HIP_ERROR_INSUFFICIENT_DRIVER, hipErrorInsufficientDriver);
SAME(HIP_ERROR_NO_DEVICE, hipErrorNoDevice);
SAME(HIP_ERROR_INVALID_DEVICE, hipErrorInvalidDevice);
SAME(HIP_ERROR_INVALID_IMAGE, hipErrorInvalidImage);
SAME(HIP_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu);
SAME(HIP_ERROR_INVALID_HANDLE, hipErrorInvalidHandle);
SAME(HIP_ERROR_LAUNCH_FAILURE, hipErrorLaunchFailure);
SAME(HIP_ERROR_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported);
SAME(HIP_ERROR_CAPTURE_INVALIDATED, hipErrorStreamCaptureInvalidated);
SAME(HIP_ERROR_CAPTURE_IMPLICIT, hipErrorStreamCaptureImplicit);
#if HIP_VERSION_MAJOR >= 7
SAME(HIP_ATTRIBUTE_XCDS, hipDeviceAttributeNumberOfXccs);
#endif
SAME(GEMMRT_HOST_TO_DEVICE, hipMemcpyHostToDevice);
SAME(GEMMRT_DEVICE_TO_HOST, hipMemcpyDeviceToHost);
SAME(GEMMRT_DEVICE_TO_DEVICE, hipMemcpyDeviceToDevice);
SAME(KIT_STREAM_NON_BLOCKING, hipStreamNonBlocking);
SAME(KIT_CAPTURE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal);

/* With HIP's types in place of ours, each signature must be HIP's own. Its enums are unsigned. */
#define hip_module hipModule_t
#define hip_function hipFunction_t
#define hip_stream hipStream_t
#define hip_event hipEvent_t
#define hip_graph hipGraph_t
#define hip_graph_exec hipGraphExec_t
#define hip_device_properties hipDeviceProp_tR0600
#define SAME_SIGNATURE(name, parameters)                                                           \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), hipError_t parameters), #name);
HIP_API_CALLS(SAME_SIGNATURE)

enum { EXIT_STATUS = 0 };
#else
enum { EXIT_STATUS = 77 };
#endif

int main(void)
{
    return EXIT_STATUS;
}
