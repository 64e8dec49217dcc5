/* Stands for every cubin of a plugin that is built without its kernels. */
#include "mock_cuda.h"

const char stub_cubin[] = MOCK_STUB_IMAGE;
