/* The embedded code object's metadata against what the host assumes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hip_cdna3/kernel_table.h"
#include "rocm.h"

#include <string.h>

extern const char cdna3_code_object[];
extern const char cdna3_code_object_end[];

static size_t code_object_bytes(void)
{
    return (uintptr_t)cdna3_code_object_end - (uintptr_t)cdna3_code_object;
}

static size_t params_bytes(int kernel)
{
    if (kernel < KERNEL_REDUCE) {
        return sizeof(cdna3_gemm_params);
    }
    return kernel == KERNEL_REDUCE ? sizeof(cdna3_reduce_params) : sizeof(cdna3_quantize_params);
}

/* The metadata is MessagePack, with each key once for each kernel, in the catalog's order. */
static uint32_t metadata_number(int kernel, const char *key)
{
    const char *at = cdna3_code_object;
    for (int i = 0; i <= kernel; i++) {
        size_t left = code_object_bytes() - (size_t)(at - cdna3_code_object);
        at = memmem(at, left, key, strlen(key));
        assert_non_null(at);
        at += strlen(key);
    }
    const unsigned char *bytes = (const unsigned char *)at;
    if (bytes[0] < 0x80) {
        return bytes[0];
    }
    assert_in_range(bytes[0], 0xCC, 0xCE);
    uint32_t number = 0;
    for (int i = 1; i <= 1 << (bytes[0] - 0xCC); i++) {
        number = number << 8 | bytes[i];
    }
    return number;
}

static void test_no_scratch_or_spills(void **state)
{
    (void)state;
    for (int i = 0; i < KERNEL_COUNT; i++) {
        assert_int_equal(metadata_number(i, ".private_segment_fixed_size"), 0);
        assert_int_equal(metadata_number(i, ".sgpr_spill_count"), 0);
        assert_int_equal(metadata_number(i, ".vgpr_spill_count"), 0);
        assert_int_equal(metadata_number(i, ".agpr_count"), 0);
    }
}

static void test_residents_fit_a_compute_unit(void **state)
{
    (void)state;
    for (int i = 0; i < KERNEL_COUNT; i++) {
        const cdna3_kernel *kernel = &cdna3_kernels[i];
        uint32_t registers = (metadata_number(i, ".vgpr_count") + 7) / 8 * 8;
        assert_true(registers * kernel->waves * kernel->residents <= 4 * 512);
        assert_true(metadata_number(i, ".group_segment_fixed_size") * kernel->residents <= 65536);
        assert_int_equal(metadata_number(i, ".max_flat_workgroup_size"),
                         kernel->waves * CDNA3_WAVE);
        assert_int_equal(metadata_number(i, ".kernarg_segment_size"), params_bytes(i));
    }
}

/* comgr is what the HIP runtime parses a code object with. Its handles are 64-bit structs, which
 * are passed as integers are, and its calls return 0 on success. */
static void *comgr;

static void *comgr_function(const char *name)
{
    void *function = dlsym(comgr, name);
    assert_non_null(function);
    return function;
}

#define COMGR(name, parameters, ...)                                                               \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    assert_int_equal(((int(*) parameters)comgr_function("amd_comgr_" name))(__VA_ARGS__), 0)

static uint64_t nodes[1024];
static size_t node_count;

static uint64_t *new_node(void)
{
    assert_true(node_count < sizeof nodes / sizeof nodes[0]);
    return &nodes[node_count++];
}

static uint64_t member(uint64_t map, const char *key)
{
    uint64_t *value = new_node();
    COMGR("metadata_lookup", (uint64_t, const char *, uint64_t *), map, key, value);
    return *value;
}

static uint64_t element(uint64_t list, size_t index, size_t expected_length)
{
    size_t length = 0;
    COMGR("get_metadata_list_size", (uint64_t, size_t *), list, &length);
    assert_int_equal(length, expected_length);
    uint64_t *value = new_node();
    COMGR("index_list_metadata", (uint64_t, size_t, uint64_t *), list, index, value);
    return *value;
}

static void assert_member(uint64_t map, const char *key, const char *expected)
{
    char text[256];
    size_t size = 0;
    uint64_t value = member(map, key);
    COMGR("get_metadata_string", (uint64_t, size_t *, char *), value, &size, NULL);
    assert_true(size <= sizeof text);
    COMGR("get_metadata_string", (uint64_t, size_t *, char *), value, &size, text);
    assert_string_equal(text, expected);
}

static void test_comgr_accepts_it(void **state)
{
    (void)state;
    enum { KIND_EXECUTABLE = 8 };
    comgr = open_rocm_library("libamd_comgr.so");
    if (comgr == NULL) {
        skip();
    }
    uint64_t data = 0;
    COMGR("create_data", (int, uint64_t *), KIND_EXECUTABLE, &data);
    COMGR("set_data", (uint64_t, size_t, const char *), data, code_object_bytes(),
          cdna3_code_object);
    char text[256] = "";
    size_t size = 0;
    COMGR("get_data_isa_name", (uint64_t, size_t *, char *), data, &size, NULL);
    assert_true(size <= sizeof text);
    COMGR("get_data_isa_name", (uint64_t, size_t *, char *), data, &size, text);
    assert_string_equal(text, "amdgcn-amd-amdhsa--gfx942"); /* with or without XNACK and ECC */

    uint64_t *root = new_node();
    COMGR("get_data_metadata", (uint64_t, uint64_t *), data, root);
    uint64_t kernels = member(*root, "amdhsa.kernels");
    for (int i = 0; i < KERNEL_COUNT; i++) {
        uint64_t kernel = element(kernels, (size_t)i, KERNEL_COUNT);
        assert_member(kernel, ".name", cdna3_kernels[i].name);
        uint64_t argument = element(member(kernel, ".args"), 0, 1);
        (void)snprintf(text, sizeof text, "%zu", params_bytes(i));
        assert_member(argument, ".size", text);
        assert_member(argument, ".offset", "0");
        assert_member(argument, ".value_kind", "by_value");
    }
    while (node_count > 0) {
        COMGR("destroy_metadata", (uint64_t), nodes[--node_count]);
    }
    COMGR("release_data", (uint64_t), data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_scratch_or_spills),
        cmocka_unit_test(test_residents_fit_a_compute_unit),
        cmocka_unit_test(test_comgr_accepts_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
