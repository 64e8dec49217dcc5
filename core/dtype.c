#include "common/formats.h"

size_t gemmrt_dtype_bits(gemmrt_dtype dtype)
{
    return (size_t)dtype_bits(dtype);
}

size_t gemmrt_dtype_size(gemmrt_dtype dtype)
{
    return (size_t)dtype_bytes(dtype);
}

const char *gemmrt_dtype_name(gemmrt_dtype dtype)
{
    return format_of(dtype)->name;
}
