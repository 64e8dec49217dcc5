/* cuBLASLt, opened at run time. */
#ifndef GEMMRT_CUBLASLT_LT_LIBRARY_H
#define GEMMRT_CUBLASLT_LT_LIBRARY_H

#include <cublasLt.h>

#include "cuda_common/cuda_device.h"

#define LT_FUNCTIONS(X)                                                                            \
    X(GetVersion)                                                                                  \
    X(GetStatusName)                                                                               \
    X(Create)                                                                                      \
    X(Destroy)                                                                                     \
    X(MatrixLayoutCreate)                                                                          \
    X(MatrixLayoutSetAttribute)                                                                    \
    X(MatrixLayoutDestroy)                                                                         \
    X(MatmulDescCreate)                                                                            \
    X(MatmulDescSetAttribute)                                                                      \
    X(MatmulDescDestroy)                                                                           \
    X(MatmulPreferenceCreate)                                                                      \
    X(MatmulPreferenceSetAttribute)                                                                \
    X(MatmulPreferenceDestroy)                                                                     \
    X(MatmulAlgoGetHeuristic)                                                                      \
    X(Matmul)

struct lt_library {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator */
#define LT_SLOT(name) __typeof__(cublasLt##name) *name;
    LT_FUNCTIONS(LT_SLOT)
#undef LT_SLOT
};

/* Complete once lt_library_load has succeeded. */
extern struct lt_library lt;

/* Both need a started driver. The library is half a gigabyte, so the first only looks for it where
 * that is enough to know that it is there. */
gemmrt_status lt_library_find(void);
gemmrt_status lt_library_load(void);

/* Like cuda_check. */
gemmrt_status lt_check(cublasStatus_t result, const char *doing);

#endif
