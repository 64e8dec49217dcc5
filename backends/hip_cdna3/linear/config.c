#include "hip_cdna3/linear/config.h"

#define FORMAT_INDEX(name, ...) FORMAT_##name,
enum { CDNA3_PROJECTION_FORMATS(FORMAT_INDEX) FORMAT_any };

#define KERNEL_ROW(kind, format, rows, cols, wave_count, depth, resident_count)                    \
    {.name = #kind "_" #format "_" #rows "x" #cols,                                                \
     .waves = (wave_count),                                                                        \
     .residents = (resident_count),                                                                \
     .family = PROJECTION_##kind,                                                                  \
     .tile_m = (rows),                                                                             \
     .tile_n = (cols)},
const cdna3_kernel projection_kernels[PROJECTION_KERNEL_COUNT] = {
    CDNA3_PROJECTION_KERNELS(KERNEL_ROW)};

#define FORMAT_ROW(name, input, weight, group, decode)                                             \
    {GEMMRT_##input, GEMMRT_##weight, group, decode},
#define FORMAT_OF_KERNEL(family, format, ...) FORMAT_##format,

const projection_format *format_of_kernel(const cdna3_kernel *kernel)
{
    static const projection_format formats[FORMAT_any + 1] = {CDNA3_PROJECTION_FORMATS(FORMAT_ROW)};
    static const int indices[] = {CDNA3_PROJECTION_KERNELS(FORMAT_OF_KERNEL)};
    return &formats[indices[kernel - projection_kernels]];
}
