/* A HIP runtime from before ROCm 6, as far as the plugin gets with one. */
#define ANCIENT_CALL(name)                                                                         \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }

ANCIENT_CALL(hipInit)
ANCIENT_CALL(hipGetLastError)
ANCIENT_CALL(hipGetDeviceCount)
ANCIENT_CALL(hipGetDevice)
ANCIENT_CALL(hipSetDevice)
ANCIENT_CALL(hipGetDeviceProperties)
