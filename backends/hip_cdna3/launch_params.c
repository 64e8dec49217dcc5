#include "hip_cdna3/launch_params.h"

#include "kit/divisor.h"
#include "kit/problems.h"

/* HIP counts a grid's threads in 32 bits. */
#define MAX_WORKGROUPS (INT64_C(1) << 22)

cdna3_divisor make_divisor(int64_t value)
{
    kit_divisor divisor = kit_make_divisor(value);
    return (cdna3_divisor){(uint32_t)value, divisor.multiplier << 1U, divisor.shift - 31};
}

static double items_in(const tiling *tiles, int64_t tile_rows)
{
    return (double)tile_rows * (double)tiles->tiles_across * (double)tiles->splits;
}

bool tiling_fits(const tiling *tiles)
{
    int64_t down = ceil_div(tiles->rows, tiles->tile_rows);
    return items_in(tiles, tiles->packed ? down + tiles->batch : down * tiles->batch) <= INT32_MAX;
}

uint32_t count_workgroups(const gemmrt_plugin_device *device, const gemmrt_plan_options *options,
                          int64_t items)
{
    bool budget = options->compute_units < device->base.info.compute_units;
    return (uint32_t)min(items, budget ? options->compute_units : MAX_WORKGROUPS);
}

cdna3_schedule make_schedule(const gemmrt_plugin_device *device, const gemmrt_plan_options *options,
                             const cdna3_kernel *kernel, const tiling *tiles)
{
    int64_t down = ceil_div(tiles->rows, tiles->tile_rows);
    double all_items = items_in(tiles, down * tiles->batch);
    int64_t items = all_items < INT32_MAX ? (int64_t)all_items : INT32_MAX;

    /* How many grouped items exist is known only on the device, so those workgroups stay. */
    int64_t staying = (int64_t)device->base.info.compute_units * kernel->residents;
    int64_t band_height = min(tiles->band_height, down);
    int64_t last_band = (down - 1) / band_height;
    return (cdna3_schedule){
        .items = (uint32_t)items,
        .workgroups =
            count_workgroups(device, options, tiles->grouped ? min(staying, items) : items),
        .rows = (uint32_t)tiles->rows,
        .batch = (uint32_t)tiles->batch,
        .tile_rows = make_divisor(tiles->tile_rows),
        .tiles_across = make_divisor(tiles->tiles_across),
        .tiles = make_divisor(down * tiles->tiles_across),
        .splits = make_divisor(tiles->splits),
        .band_tiles = make_divisor(band_height * tiles->tiles_across),
        .band_height = make_divisor(band_height),
        .last_band_height = make_divisor(down - last_band * band_height),
        .xcds = make_divisor(tiles->by_xcd ? device->xcds : 1),
    };
}

cdna3_matrix make_matrix(const gemmrt_matrix *matrix)
{
    int64_t size = dtype_bytes(matrix->dtype);
    return (cdna3_matrix){
        .stride_row = matrix->stride_row * size,
        .stride_col = matrix->stride_col * size,
        .stride_batch = matrix->stride_batch * size,
        .dtype = matrix->dtype,
        .shuffled = matrix->packing == GEMMRT_SHUFFLED,
    };
}

cdna3_scale make_scale(const gemmrt_scale *scale)
{
    bool absent = scale->dtype == GEMMRT_DTYPE_NONE;
    gemmrt_matrix values = {scale->dtype, GEMMRT_STRIDED, scale->stride_mn, scale->stride_k,
                            scale->stride_batch};
    return (cdna3_scale){
        .values = make_matrix(&values),
        .block_rows = make_divisor(absent ? GEMMRT_WHOLE_AXIS : scale->block_mn),
        .block_k = make_divisor(absent ? GEMMRT_WHOLE_AXIS : scale->block_k),
    };
}
