/* The mock's modules, launches and tensor maps, with the limits that a real driver enforces. */
#include <elf.h>
#include <stdatomic.h>
#include <string.h>

#include "mock_internal.h"

enum {
    DEFAULT_SHARED_BYTES = 48 * 1024,
    RESERVED_SHARED_BYTES = 1024, /* for each CTA */
    REGISTERS_PER_MULTIPROCESSOR = 65536,
    DEFAULT_REGISTERS = 32,
    MOST_THREADS = 1024,
    STUB_FUNCTIONS = 512,
    STUB_NAME_BYTES = 128,
    /* Records of a cubin's .nv.info sections. */
    INFO_FORMAT_SIZED = 4,
    INFO_MAX_THREADS = 0x05,
    INFO_REGISTER_COUNT = 0x2F,
};

struct CUfunc_st {
    const char *name;
    CUcontext context;
    unsigned registers;
    unsigned max_threads;
    unsigned static_shared_bytes;
    unsigned max_dynamic_shared_bytes;
    bool large_clusters;
    char stub_name[STUB_NAME_BYTES];
};

struct CUmod_st {
    size_t count;
    bool is_stub;
    struct CUfunc_st functions[];
};

static atomic_long launch_count;
static _Thread_local mock_cuda_launch last_launch;
static mock_cuda_observer launch_observer;

/* ---- Reading a cubin, which may be embedded at any alignment -------------------------------- */

static Elf64_Ehdr file_header(const char *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return header;
}

static Elf64_Shdr section_at(const char *image, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, image + file_header(image).e_shoff + (index * sizeof section), sizeof section);
    return section;
}

/* What follows `prefix` in the section's name, or NULL. */
static const char *name_after(const char *image, Elf64_Shdr section, const char *prefix)
{
    const char *name =
        image + section_at(image, file_header(image).e_shstrndx).sh_offset + section.sh_name;
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

/* An empty section if there is none. */
static Elf64_Shdr find_section(const char *image, const char *prefix, const char *suffix)
{
    for (size_t i = 0; i < file_header(image).e_shnum; i++) {
        const char *rest = name_after(image, section_at(image, i), prefix);
        if (rest != NULL && strcmp(rest, suffix) == 0) {
            return section_at(image, i);
        }
    }
    return (Elf64_Shdr){0};
}

/* The first value of a record, or `absent`. With a `symbol`, records begin with a symbol's index.
 */
static unsigned read_info(const char *image, Elf64_Shdr section, int kind, uint32_t symbol,
                          unsigned absent)
{
    const uint8_t *record = (const uint8_t *)image + section.sh_offset;
    const uint8_t *end = record + section.sh_size;
    while (record < end) {
        size_t size = record[0] == INFO_FORMAT_SIZED ? record[2] | record[3] << 8 : 0;
        uint32_t words[2];
        if (record[1] == kind && size >= sizeof words) {
            memcpy(words, record + 4, sizeof words);
            if (symbol == 0 || words[0] == symbol) {
                return words[symbol != 0];
            }
        }
        record += 4 + size;
    }
    return absent;
}

static struct CUfunc_st read_function(const char *image, Elf64_Shdr code, const char *name)
{
    unsigned shared = (unsigned)find_section(image, ".nv.shared.", name).sh_size;
    shared -= shared >= RESERVED_SHARED_BYTES ? RESERVED_SHARED_BYTES : 0;
    return (struct CUfunc_st){
        .name = name,
        .context = mock_cuda_current_context(),
        .registers = read_info(image, find_section(image, ".nv.info", ""), INFO_REGISTER_COUNT,
                               code.sh_info & 0xFFFFFFU, DEFAULT_REGISTERS),
        .max_threads = read_info(image, find_section(image, ".nv.info.", name), INFO_MAX_THREADS, 0,
                                 MOST_THREADS),
        .static_shared_bytes = shared,
        .max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - shared,
    };
}

CUresult mock_ModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN_CALL(NEEDS_NO_CAPTURE);
    if (strcmp(image, MOCK_STUB_IMAGE) == 0) {
        *module = mock_create_object(sizeof **module + (STUB_FUNCTIONS * sizeof(struct CUfunc_st)));
        (*module)->is_stub = true;
        return CUDA_SUCCESS;
    }
    if (memcmp(image, ELFMAG, SELFMAG) != 0 || file_header(image).e_machine != EM_CUDA) {
        return CUDA_ERROR_INVALID_IMAGE;
    }
    size_t sections = file_header(image).e_shnum;
    CUmodule loaded = mock_create_object(sizeof *loaded + (sections * sizeof loaded->functions[0]));
    for (size_t i = 0; i < sections; i++) {
        const char *name = name_after(image, section_at(image, i), ".text.");
        if (name != NULL) {
            loaded->functions[loaded->count++] = read_function(image, section_at(image, i), name);
        }
    }
    *module = loaded;
    return CUDA_SUCCESS;
}

CUresult mock_ModuleUnload(CUmodule module)
{
    return mock_destroy_object(module);
}

CUresult mock_ModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    BEGIN_CALL(NEEDS_NO_CAPTURE);
    for (size_t i = 0; i < module->count; i++) {
        if (strcmp(module->functions[i].name, name) == 0) {
            *function = &module->functions[i];
            return CUDA_SUCCESS;
        }
    }
    if (!module->is_stub) {
        return CUDA_ERROR_NOT_FOUND;
    }
    REQUIRE(module->count < STUB_FUNCTIONS && strlen(name) < STUB_NAME_BYTES);
    CUfunction added = &module->functions[module->count++];
    *added = (struct CUfunc_st){.name = added->stub_name,
                                .context = mock_cuda_current_context(),
                                .registers = DEFAULT_REGISTERS,
                                .max_threads = MOST_THREADS,
                                .max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES};
    memcpy(added->stub_name, name, strlen(name) + 1);
    *function = added;
    return CUDA_SUCCESS;
}

CUresult mock_FuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        *value = (int)function->registers;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = (int)function->max_threads;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = (int)function->static_shared_bytes;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        *value = (int)function->max_dynamic_shared_bytes;
        return CUDA_SUCCESS;
    default:
        return mock_refuse("the mock knows the function attribute");
    }
}

CUresult mock_FuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        REQUIRE(value >= 0 && function->static_shared_bytes + value <= MOCK_SHARED_BYTES_PER_CTA);
        function->max_dynamic_shared_bytes = (unsigned)value;
    } else if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
        function->large_clusters = value != 0;
    }
    return CUDA_SUCCESS;
}

/* ---- Launches ------------------------------------------------------------------------------- */

static CUresult read_launch(const CUlaunchConfig *config, CUfunction function,
                            mock_cuda_launch *launch)
{
    REQUIRE(function != NULL && function->context == mock_cuda_current_context());
    *launch = (mock_cuda_launch){
        .kernel = function->name,
        .ctas = (unsigned long)config->gridDimX * config->gridDimY * config->gridDimZ,
        .threads = config->blockDimX * config->blockDimY * config->blockDimZ,
        .cluster_ctas = 1,
        .dynamic_shared_bytes = config->sharedMemBytes,
        .captured = mock_is_capturing(config->hStream),
        .stream = config->hStream,
        .context = function->context,
    };
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            launch->cluster_ctas = value->clusterDim.x * value->clusterDim.y * value->clusterDim.z;
            REQUIRE(launch->cluster_ctas >= 1);
            REQUIRE(config->gridDimX % value->clusterDim.x == 0 &&
                    config->gridDimY % value->clusterDim.y == 0 &&
                    config->gridDimZ % value->clusterDim.z == 0);
        } else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
            launch->dependent = value->programmaticStreamSerializationAllowed != 0;
        }
    }
    REQUIRE(launch->ctas >= 1 && config->gridDimX <= INT32_MAX);
    REQUIRE(config->gridDimY <= 65535 && config->gridDimZ <= 65535);
    REQUIRE(launch->threads >= 1 && launch->threads <= function->max_threads);
    REQUIRE(launch->threads * function->registers <= REGISTERS_PER_MULTIPROCESSOR);
    REQUIRE(launch->dynamic_shared_bytes <= function->max_dynamic_shared_bytes);
    REQUIRE(launch->cluster_ctas <= (function->large_clusters ? 16U : 8U));
    return CUDA_SUCCESS;
}

CUresult mock_LaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                             void **extra)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE(arguments == NULL || extra == NULL);
    CUresult result = read_launch(config, function, &last_launch);
    if (result == CUDA_SUCCESS) {
        launch_count++;
        mock_capture_node(config->hStream);
        if (launch_observer != NULL) {
            launch_observer(&last_launch, arguments);
        }
    }
    return result;
}

long mock_cuda_launch_count(void)
{
    return launch_count;
}

mock_cuda_launch mock_cuda_last_launch(void)
{
    return last_launch;
}

void mock_cuda_observe(mock_cuda_observer observer)
{
    launch_observer = observer;
}

CUresult mock_OccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                         const CUlaunchConfig *config)
{
    /* A cluster stays within one group of multiprocessors. These sizes give what one H100 reported:
     * 132, 132, 117, 120, 105, 120 and 112 CTAs for clusters of 1, 2, 3, 4, 7, 8 and 16. */
    static const unsigned groups[] = {18, 18, 16, 16, 16, 16, 16, 8, 2, 2, 2, 2};
    BEGIN_CALL(NEEDS_CONTEXT);
    mock_cuda_launch launch = {0};
    CUresult result = read_launch(config, function, &launch);
    if (result != CUDA_SUCCESS) {
        return result;
    }
    REQUIRE(launch.threads > 0 && launch.cluster_ctas > 0);
    unsigned shared =
        function->static_shared_bytes + launch.dynamic_shared_bytes + RESERVED_SHARED_BYTES;
    int64_t ctas_each =
        min(min(2048, REGISTERS_PER_MULTIPROCESSOR / function->registers) / launch.threads,
            MOCK_SHARED_BYTES_PER_MULTIPROCESSOR / shared);
    *clusters = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (groups[i] >= launch.cluster_ctas) {
            *clusters += (int)(groups[i] * ctas_each / launch.cluster_ctas);
        }
    }
    return CUDA_SUCCESS;
}

/* ---- Tensor maps ---------------------------------------------------------------------------- */

static unsigned element_bytes(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8:
        return 1;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
        return 2;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
        return 8;
    default:
        return 4;
    }
}

CUresult mock_TensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                   void *address, const cuuint64_t *extents,
                                   const cuuint64_t *stride_bytes, const cuuint32_t *box,
                                   const cuuint32_t *element_strides,
                                   CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                   CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE((uintptr_t)map % 64 == 0);
    REQUIRE(type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ);
    REQUIRE(rank >= 1 && rank <= 5);
    REQUIRE(address != NULL && (uintptr_t)address % 16 == 0);
    REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE);
    REQUIRE(swizzle <= CU_TENSOR_MAP_SWIZZLE_128B);
    REQUIRE(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    REQUIRE(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
    for (cuuint32_t axis = 0; axis < rank; axis++) {
        REQUIRE(extents[axis] >= 1 && extents[axis] <= UINT64_C(1) << 32);
        REQUIRE(box[axis] >= 1 && box[axis] <= 256);
        REQUIRE(element_strides[axis] >= 1 && element_strides[axis] <= 8);
    }
    for (cuuint32_t axis = 0; axis + 1 < rank; axis++) {
        REQUIRE(stride_bytes[axis] % 16 == 0 && stride_bytes[axis] < UINT64_C(1) << 40);
    }
    unsigned box_row_bytes = box[0] * element_bytes(type);
    REQUIRE(box_row_bytes % 16 == 0);
    REQUIRE(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || box_row_bytes <= 16U << swizzle);
    memset(map, 0, sizeof *map);
    return CUDA_SUCCESS;
}
