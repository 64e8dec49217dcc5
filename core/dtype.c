#include "common/float_formats.h"

size_t gemmrt_dtype_size(gemmrt_dtype dtype)
{
    return (size_t)dtype_bytes(dtype);
}

const char *gemmrt_dtype_name(gemmrt_dtype dtype)
{
    switch (dtype) {
    case GEMMRT_DTYPE_NONE:
        return "none";
    case GEMMRT_F32:
        return "f32";
    case GEMMRT_F16:
        return "f16";
    case GEMMRT_BF16:
        return "bf16";
    case GEMMRT_F8_E4M3FN:
        return "e4m3fn";
    case GEMMRT_F8_E4M3FNUZ:
        return "e4m3fnuz";
    }
    return "unknown";
}
