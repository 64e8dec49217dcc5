/* What the mock driver's files share. */
#ifndef GEMMRT_TESTS_CUDA_MOCK_INTERNAL_H
#define GEMMRT_TESTS_CUDA_MOCK_INTERNAL_H

#include <cudaTypedefs.h>

#include "common/integer_math.h"
#include "cuda_common/cuda_driver.h"
#include "mock_cuda.h"

enum {
    MOCK_MULTIPROCESSORS = 132,
    MOCK_SHARED_BYTES_PER_CTA = 227 * 1024,
    MOCK_SHARED_BYTES_PER_MULTIPROCESSOR = 228 * 1024,
};

/* The mock defines mock_NAME for each function that the plugins use, with the header's type. */
#define DECLARE_MOCK(name, revision) __typeof__(*(PFN_cu##name##_v##revision)0) mock_##name;
CUDA_DRIVER_FUNCTIONS(DECLARE_MOCK)
#undef DECLARE_MOCK

typedef enum mock_needs {
    NEEDS_NOTHING,
    NEEDS_CONTEXT,
    NEEDS_NO_CAPTURE, /* a context too */
} mock_needs;

/* The injected error if it is due, or the error for what the call needs and lacks. */
CUresult mock_begin_call(const char *mock_function, mock_needs needs);

#define BEGIN_CALL(needs)                                                                          \
    do {                                                                                           \
        CUresult early_result = mock_begin_call(__func__, needs);                                  \
        if (early_result != CUDA_SUCCESS) {                                                        \
            return early_result;                                                                   \
        }                                                                                          \
    } while (0)

/* Notes the rule, prints it if GEMMRT_LOG is set, and gives CUDA_ERROR_INVALID_VALUE. */
CUresult mock_refuse(const char *rule);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return mock_refuse(#condition);                                                        \
        }                                                                                          \
    } while (0)

/* Zeroed and counted. */
void *mock_create_object(size_t bytes);
CUresult mock_destroy_object(void *object);
void mock_count_objects(int change);

bool mock_is_capturing(CUstream stream);
void mock_capture_node(CUstream stream);
bool mock_capture_forbids_calls(void);

#endif
