/* Tensor maps, which a plan describes and each launch completes with an address. */
#ifndef GEMMRT_HOPPER_TENSOR_MAP_H
#define GEMMRT_HOPPER_TENSOR_MAP_H

#include "cuda_common/cuda_driver.h"

enum { HOPPER_TMA_ALIGNMENT = 16, HOPPER_TMA_MAX_RANK = 5 };

#define HOPPER_TMA_STRIDE_LIMIT (INT64_C(1) << 40)

typedef struct hopper_map_recipe {
    cuuint32_t rank; /* 0 if the map is not used */
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    cuuint64_t extents[HOPPER_TMA_MAX_RANK];
    cuuint64_t stride_bytes[HOPPER_TMA_MAX_RANK - 1];
    cuuint32_t box[HOPPER_TMA_MAX_RANK];
} hopper_map_recipe;

/* Leaves `map` alone if the recipe is not used. */
static inline gemmrt_status hopper_encode_map(const hopper_map_recipe *recipe, const void *address,
                                              CUtensorMap *map)
{
    static const cuuint32_t element_strides[HOPPER_TMA_MAX_RANK] = {1, 1, 1, 1, 1};
    if (recipe->rank == 0) {
        return GEMMRT_OK;
    }
    return cuda_check(cuda.TensorMapEncodeTiled(map, recipe->type, recipe->rank, (void *)address,
                                                recipe->extents, recipe->stride_bytes, recipe->box,
                                                element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                                recipe->swizzle, recipe->promotion,
                                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                      "describing an operand to TMA");
}

#endif
