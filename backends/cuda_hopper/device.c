#include "cuda_hopper/device.h"

enum { HOPPER_CAPABILITY = 90 };

/* Counts the Hopper GPUs, and finds the driver's ordinal of the one at `index`. */
static gemmrt_status scan_devices(int32_t index, int32_t *count, int32_t *ordinal)
{
    int32_t gpus = 0;
    int capability = 0;
    gemmrt_status status = cuda_count_devices(&gpus);
    *count = 0;
    for (int32_t gpu = 0; status == GEMMRT_OK && gpu < gpus; gpu++) {
        status = cuda_compute_capability(gpu, &capability);
        if (status == GEMMRT_OK && capability == HOPPER_CAPABILITY && (*count)++ == index) {
            *ordinal = gpu;
        }
    }
    if (status == GEMMRT_OK && *count == 0) {
        return kit_host->fail(GEMMRT_UNAVAILABLE, "no GPU is Hopper (sm_90); found sm_%d",
                              capability);
    }
    return status;
}

gemmrt_status hopper_count_devices(int32_t *count)
{
    int32_t ordinal = 0;
    return scan_devices(0, count, &ordinal);
}

gemmrt_status hopper_describe_device(int32_t index, gemmrt_device_info *info)
{
    int32_t count = 0;
    int32_t ordinal = 0;
    const gemmrt_status status = scan_devices(index, &count, &ordinal);
    return status != GEMMRT_OK ? status : cuda_describe_device(ordinal, info);
}

gemmrt_status hopper_open_device(gemmrt_plugin_device *device)
{
    device->facts.units = device->facts.resident_clusters[1] = device->base.info.compute_units;
    device->facts.shared_bytes = (int)device->base.info.shared_memory_bytes;
    return GEMMRT_OK;
}

/* Setting an attribute also loads a lazily loaded function, which must not wait for a launch. */
gemmrt_status hopper_load_kernel(gemmrt_plugin_device *device, const void *cubin,
                                 const char *symbol, int dynamic_shared_bytes, CUfunction *function)
{
    void *found = NULL;
    KIT_TRY(kit_load_kernel(device, cubin, symbol, &found));
    *function = found;
    return cuda_check(cuda.FuncSetAttribute(found, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                            dynamic_shared_bytes),
                      symbol);
}

static CUlaunchConfig configure(const hopper_grid *grid, bool dependent,
                                CUlaunchAttribute attributes[2])
{
    CUlaunchConfig config = {.gridDimX = grid->ctas,
                             .gridDimY = grid->ctas_y > 0 ? grid->ctas_y : 1,
                             .gridDimZ = grid->ctas_z > 0 ? grid->ctas_z : 1,
                             .blockDimX = grid->threads,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .sharedMemBytes = grid->shared_bytes,
                             .attrs = attributes};
    if (dependent) {
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    }
    if (grid->cluster_size > 1) {
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {grid->cluster_size, 1, 1}};
    }
    return config;
}

gemmrt_status hopper_count_resident_clusters(gemmrt_plugin_device *device, CUfunction function,
                                             unsigned threads)
{
    hopper_facts *facts = &device->facts;
    for (unsigned size = 2; size <= HOPPER_MAX_CLUSTER; size++) {
        const hopper_grid grid = {.function = function,
                                  .ctas = size,
                                  .threads = threads,
                                  .cluster_size = size,
                                  .shared_bytes = facts->shared_bytes};
        CUlaunchAttribute attributes[2];
        const CUlaunchConfig config = configure(&grid, false, attributes);
        KIT_TRY(cuda_check(
            cuda.OccupancyMaxActiveClusters(&facts->resident_clusters[size], function, &config),
            "counting the clusters that fit"));
    }
    return GEMMRT_OK;
}

/* False unless the stream is being captured. The node is NULL unless there is just one. */
static bool find_last_node(CUstream stream, CUgraphNode *node)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *nodes = NULL;
    size_t count = 0;
    if (cuda.StreamGetCaptureInfo(stream, &status, NULL, NULL, &nodes, &count) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        return false;
    }
    *node = count == 1 ? nodes[0] : NULL;
    return true;
}

static _Thread_local CUgraphNode own_node; /* only ever compared */

hopper_order hopper_find_order(const hopper_grid *grid, gemmrt_stream stream)
{
    CUgraphNode previous = NULL;
    const bool captured = find_last_node(stream, &previous);
    return (hopper_order){
        .overlaps = !grid->never_overlaps &&
                    (grid->always_overlaps || previous == NULL || previous == own_node),
        .captured = captured,
    };
}

gemmrt_status hopper_launch_as(const hopper_grid *grid, hopper_order order, gemmrt_stream stream,
                               void **parameters)
{
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = configure(grid, order.overlaps, attributes);
    config.hStream = stream;
    KIT_TRY(cuda_check(cuda.LaunchKernelEx(&config, grid->function, parameters, NULL),
                       "launching a kernel"));
    if (order.captured) {
        find_last_node(stream, &own_node);
    }
    return GEMMRT_OK;
}
