/* The metadata of the code objects that the arguments name, against what the host assumes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hip_cdna3/gemm/config.h"
#include "hip_cdna3/kernels/quantize/params.h"
#include "hip_cdna3/linear/config.h"
#include "kit/row_runs.h"
#include "rocm.h"

#include <string.h>

static char image[4 << 20];
static size_t image_bytes;

/* The metadata is MessagePack, with each key once for each kernel. NULL past the last kernel. */
static const char *metadata(int kernel, const char *key)
{
    const char *at = image;
    for (int i = 0; i <= kernel && at != NULL; i++) {
        at = memmem(at, image_bytes - (size_t)(at - image), key, strlen(key));
        at = at != NULL ? at + strlen(key) : NULL;
    }
    return at;
}

static int kernel_count(void)
{
    int count = 0;
    while (metadata(count, ".symbol") != NULL) {
        count++;
    }
    assert_true(count > 0);
    return count;
}

static bool is_named(int kernel, const char *name)
{
    const char *symbol = metadata(kernel, ".symbol");
    symbol += (unsigned char)symbol[0] == 0xD9 ? 2 : 1; /* past its length */
    return strncmp(symbol, name, strlen(name)) == 0 &&
           strncmp(symbol + strlen(name), ".kd", 3) == 0;
}

static uint32_t metadata_number(int kernel, const char *key)
{
    const char *at = metadata(kernel, key);
    assert_non_null(at);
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
    for (int i = 0; i < kernel_count(); i++) {
        assert_int_equal(metadata_number(i, ".private_segment_fixed_size"), 0);
        assert_int_equal(metadata_number(i, ".sgpr_spill_count"), 0);
        assert_int_equal(metadata_number(i, ".vgpr_spill_count"), 0);
        assert_int_equal(metadata_number(i, ".agpr_count"), 0);
    }
}

static void check_against_row(int i, const cdna3_kernel *kernel, size_t params_bytes)
{
    uint32_t registers = (metadata_number(i, ".vgpr_count") + 7) / 8 * 8;
    assert_true(registers * kernel->waves * kernel->residents <= 4 * 512);
    assert_true(metadata_number(i, ".group_segment_fixed_size") * kernel->residents <= 65536);
    assert_int_equal(metadata_number(i, ".max_flat_workgroup_size"), kernel->waves * CDNA3_WAVE);
    assert_int_equal(metadata_number(i, ".kernarg_segment_size"), params_bytes);
}

static int kernels_seen;

static void test_kernels_are_as_the_host_assumes(void **state)
{
    (void)state;
    for (int i = 0; i < kernel_count(); i++) {
        for (int row = 0; row < GEMM_KERNEL_COUNT; row++) {
            if (is_named(i, gemm_kernels[row].name)) {
                check_against_row(i, &gemm_kernels[row],
                                  row == KERNEL_ROW_RUNS ? sizeof(kit_row_runs_params)
                                  : row == KERNEL_REDUCE ? sizeof(cdna3_reduce_params)
                                                         : sizeof(cdna3_gemm_params));
                kernels_seen++;
            }
        }
        for (int row = 0; row < PROJECTION_KERNEL_COUNT; row++) {
            if (is_named(i, projection_kernels[row].name)) {
                check_against_row(i, &projection_kernels[row], sizeof(cdna3_projection_params));
                kernels_seen++;
            }
        }
        if (is_named(i, "quantize_rows") || is_named(i, "quantize_blocks")) {
            assert_int_equal(metadata_number(i, ".max_flat_workgroup_size"),
                             CDNA3_QUANTIZE_THREADS);
            assert_int_equal(metadata_number(i, ".kernarg_segment_size"),
                             sizeof(cdna3_quantize_params));
        }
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
    COMGR("set_data", (uint64_t, size_t, const char *), data, image_bytes, image);
    char text[256] = "";
    size_t size = 0;
    COMGR("get_data_isa_name", (uint64_t, size_t *, char *), data, &size, NULL);
    assert_true(size <= sizeof text);
    COMGR("get_data_isa_name", (uint64_t, size_t *, char *), data, &size, text);
    assert_string_equal(text, "amdgcn-amd-amdhsa--gfx942"); /* with or without XNACK and ECC */

    uint64_t *root = new_node();
    COMGR("get_data_metadata", (uint64_t, uint64_t *), data, root);
    uint64_t kernels = member(*root, "amdhsa.kernels");
    for (int i = 0; i < kernel_count(); i++) {
        uint64_t kernel = element(kernels, (size_t)i, (size_t)kernel_count());
        uint64_t argument = element(member(kernel, ".args"), 0, 1);
        (void)snprintf(text, sizeof text, "%u", metadata_number(i, ".kernarg_segment_size"));
        assert_member(argument, ".size", text);
        assert_member(argument, ".offset", "0");
        assert_member(argument, ".value_kind", "by_value");
    }
    while (node_count > 0) {
        COMGR("destroy_metadata", (uint64_t), nodes[--node_count]);
    }
    COMGR("release_data", (uint64_t), data);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_scratch_or_spills),
        cmocka_unit_test(test_kernels_are_as_the_host_assumes),
        cmocka_unit_test(test_comgr_accepts_it),
    };
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (file == NULL) {
            perror(argv[i]);
            return 1;
        }
        image_bytes = fread(image, 1, sizeof image, file);
        (void)fclose(file);
        failures += cmocka_run_group_tests_name(argv[i], tests, NULL, NULL);
    }
    return failures != 0 || kernels_seen != GEMM_KERNEL_COUNT + PROJECTION_KERNEL_COUNT;
}
