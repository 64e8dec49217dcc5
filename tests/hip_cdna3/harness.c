#include "harness.h"

#include <stdlib.h>

gemmrt_runtime *runtime;
gemmrt_device *device;

static void report_and_clear_fault(void)
{
    print_error("%s\n", sim_get_fault().message);
    sim_reset();
}

int open_device(void **state)
{
    (void)state;
    before_failing = report_and_clear_fault;
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    assert_ok(gemmrt_get_device(runtime, "hip_cdna3:0", &device));
    return 0;
}

int close_device(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    return 0;
}

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count * size + 1, 1);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

void *device_alloc(int64_t bytes)
{
    void *memory = NULL;
    assert_ok(gemmrt_alloc(device, (size_t)bytes, &memory));
    return memory;
}

void *device_copy_of(const void *host, int64_t bytes)
{
    void *memory = device_alloc(bytes);
    assert_ok(gemmrt_copy(device, memory, host, (size_t)bytes, GEMMRT_HOST_TO_DEVICE, NULL));
    return memory;
}

void *host_copy_of(const void *memory, int64_t bytes)
{
    void *host = allocate(bytes, 1);
    assert_ok(gemmrt_copy(device, host, memory, (size_t)bytes, GEMMRT_DEVICE_TO_HOST, NULL));
    return host;
}

void operand_alloc(operand *self)
{
    self->memory =
        device_alloc(gemmrt_matrix_bytes(&self->layout, self->rows, self->cols, self->batch));
}

/* Entries, rows or columns that share memory share their value. */
static float unrounded_value(const operand *self, int64_t index)
{
    float uniform = (float)(random_at(self->seed, (uint64_t)index) >> 40);
    return self->low + (self->high - self->low) * uniform * 0x1p-24F;
}

float operand_value(const operand *self, int64_t entry, int64_t row, int64_t col)
{
    union {
        float f32;
        uint16_t half;
    } stored;
    int64_t index = matrix_index(&self->layout, entry, row, col);
    store_element(self->layout.dtype, &stored, 0, unrounded_value(self, index));
    return load_element(self->layout.dtype, &stored, 0);
}

void operand_upload(const operand *self, span rows)
{
    const gemmrt_matrix *layout = &self->layout;
    if (self->memory == NULL) {
        return;
    }
    int64_t size = dtype_bytes(layout->dtype);
    int64_t first = matrix_index(layout, 0, rows.begin, 0);
    int64_t count = matrix_index(layout, self->batch - 1, rows.end - 1, self->cols - 1) + 1 - first;
    void *host = allocate(count, (size_t)size);
    memset(host, is_fp8(layout->dtype) ? E4M3FNUZ_NAN : 0xFF, (size_t)(count * size));
    for (int64_t entry = 0; entry < self->batch; entry++) {
        for (int64_t row = rows.begin; row < rows.end; row++) {
            for (int64_t col = 0; col < self->cols; col++) {
                int64_t index = matrix_index(layout, entry, row, col);
                store_element(layout->dtype, host, index - first, unrounded_value(self, index));
            }
        }
    }
    assert_ok(gemmrt_copy(device, self->memory + first * size, host, (size_t)(count * size),
                          GEMMRT_HOST_TO_DEVICE, NULL));
    free(host);
}

void collect_names(void *names, const gemmrt_candidate *candidate)
{
    kernel_names *list = names;
    if ((candidate->flags & GEMMRT_CANDIDATE_REFUSED) == 0) {
        assert_true(list->count < (int)COUNT_OF(list->names));
        strncpy(list->names[list->count++], candidate->kernel, sizeof list->names[0] - 1);
    }
}

const cdna3_kernel *kernel_named(const char *name)
{
    const char *suffix = strstr(name, "_split");
    size_t length = suffix != NULL ? (size_t)(suffix - name) : strlen(name);
    for (const cdna3_kernel *kernel = gemm_kernels; kernel < gemm_kernels + GEMM_KERNEL_COUNT;
         kernel++) {
        if (strlen(kernel->name) == length && strncmp(kernel->name, name, length) == 0) {
            return kernel;
        }
    }
    abort();
}

int64_t splits_named(const char *name)
{
    const char *suffix = strstr(name, "_split");
    return suffix != NULL ? strtoll(suffix + strlen("_split"), NULL, 10) : 1;
}
