/* One row for each operation, for host code: what the core, the plugins and the tools agree on. */
#ifndef GEMMRT_COMMON_OPERATIONS_H
#define GEMMRT_COMMON_OPERATIONS_H

#include "formats.h"

/* The side of the scale blocks that most models use. */
#define USUAL_BLOCK 128

struct operation_facts {
    const char *name;
    uint32_t abi_minor;       /* the first that has it */
    unsigned dtype_roles;     /* of the dtype by which a device states its features */
    gemmrt_features features; /* all that a problem can ask for */
};

#define FEATURES_OF_ALL                                                                            \
    (GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_SCALE_ROW | GEMMRT_FEATURE_SCALE_128X128 |       \
     GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_SCALE_16BIT | GEMMRT_FEATURE_SCALE_E8M0 |     \
     GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE | GEMMRT_FEATURE_BATCH_INVARIANT |          \
     GEMMRT_FEATURE_UNIT_BUDGET)
#define FEATURES_OF_PRODUCTS                                                                       \
    (FEATURES_OF_ALL | GEMMRT_FEATURE_SCALE_B_1X128 | GEMMRT_FEATURE_SHUFFLED |                    \
     GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_MIXED_DTYPES)
#define FEATURES_OF_BATCHES                                                                        \
    (GEMMRT_FEATURE_SCALE_1X128 | GEMMRT_FEATURE_COL_MAJOR | GEMMRT_FEATURE_BATCH |                \
     GEMMRT_FEATURE_GROUPED)
#define FEATURES_OF_LAYERS                                                                         \
    (FEATURES_OF_PRODUCTS | GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_WIDENED)

/* The operations are 1 to LAST_OPERATION. */
#define LAST_OPERATION GEMMRT_OP_MOE

static inline const struct operation_facts *operation_of(gemmrt_operation operation)
{
    static const struct operation_facts rows[LAST_OPERATION + 1] = {
        {.name = "unknown"},
        [GEMMRT_OP_GEMM] = {"gemm", 0, ROLE_FACTOR,
                            FEATURES_OF_PRODUCTS | FEATURES_OF_BATCHES | GEMMRT_FEATURE_ADD_C |
                                GEMMRT_FEATURE_GROUP_OF_ROW},
        [GEMMRT_OP_QUANTIZE] = {"quantize", 0, ROLE_QUANTIZED,
                                FEATURES_OF_ALL | FEATURES_OF_BATCHES | GEMMRT_FEATURE_SILU_MUL |
                                    GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_GIVEN_SCALE},
        [GEMMRT_OP_LINEAR] = {"linear", 1, ROLES_OF_WEIGHTS,
                              FEATURES_OF_LAYERS | GEMMRT_FEATURE_COL_MAJOR |
                                  GEMMRT_FEATURE_GIVEN_SCALE},
        [GEMMRT_OP_MOE] = {"moe", 1, ROLES_OF_WEIGHTS,
                           FEATURES_OF_LAYERS | GEMMRT_FEATURE_SCALE_1X128},
    };
    return &rows[operation];
}

/* The columns of a block in which moe quantises the k inputs of weights with these canonical
 * scales. */
static inline int64_t moe_block_k(const gemmrt_scale *weight_scale, int64_t k)
{
    const int64_t block = weight_scale->block_k;
    return block < k && block % USUAL_BLOCK != 0 ? block : USUAL_BLOCK;
}

#endif
