/* One row for each operation, for host code: what the core, the plugins and the tools agree on. */
#ifndef GEMMRT_COMMON_OPERATIONS_H
#define GEMMRT_COMMON_OPERATIONS_H

#include "formats.h"

struct operation_facts {
    const char *name;
    uint32_t abi_minor;       /* the first that has it */
    unsigned dtype_roles;     /* of the dtype by which a device states its features */
    gemmrt_features features; /* all that a problem can ask for */
};

#define FEATURES_OF_ALL                                                                            \
    (GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_SCALE_ROW | GEMMRT_FEATURE_SCALE_1X128 |         \
     GEMMRT_FEATURE_SCALE_128X128 | GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_COL_MAJOR |    \
     GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE | GEMMRT_FEATURE_BATCH |                    \
     GEMMRT_FEATURE_GROUPED | GEMMRT_FEATURE_BATCH_INVARIANT | GEMMRT_FEATURE_UNIT_BUDGET)
#define FEATURES_OF_PRODUCTS                                                                       \
    (FEATURES_OF_ALL | GEMMRT_FEATURE_SCALE_B_1X128 | GEMMRT_FEATURE_SCALE_16BIT |                 \
     GEMMRT_FEATURE_SHUFFLED | GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_MIXED_DTYPES)

/* The operations are 1 to LAST_OPERATION. */
#define LAST_OPERATION GEMMRT_OP_QUANTIZE

static inline const struct operation_facts *operation_of(gemmrt_operation operation)
{
    static const struct operation_facts rows[LAST_OPERATION + 1] = {
        [GEMMRT_OP_GEMM] = {"gemm", 0, ROLE_FACTOR, FEATURES_OF_PRODUCTS | GEMMRT_FEATURE_ADD_C},
        [GEMMRT_OP_QUANTIZE] = {"quantize", 0, ROLE_QUANTIZED,
                                FEATURES_OF_ALL | GEMMRT_FEATURE_SILU_MUL},
    };
    return &rows[operation];
}

#endif
