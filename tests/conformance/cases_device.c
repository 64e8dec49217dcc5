/* Cases for the handshake, the device's facts and claims, memory and streams. */
#include "formats.h"
#include "gemm_cases.h"
#include "support/random.h"

#include <gemmrt/plugin.h>
#include <math.h>
#include <string.h>

static void check_handshake(const void *unused)
{
    (void)unused;
    const char *id = gemmrt_device_facts(test_device())->id;
    size_t name_length = strcspn(id, ":");
    for (int32_t index = 0; index < gemmrt_plugin_count(test_runtime()); index++) {
        gemmrt_plugin_info plugin = {.size = sizeof plugin};
        require(gemmrt_describe_plugin(test_runtime(), index, &plugin), "describing a plugin");
        if (strlen(plugin.name) == name_length && strncmp(plugin.name, id, name_length) == 0) {
            EXPECT(plugin.state == GEMMRT_PLUGIN_READY);
            EXPECT(plugin.abi_major == GEMMRT_ABI_MAJOR);
            EXPECT(plugin.device_count > 0);
            return;
        }
    }
    case_fail("no plugin is named as in %s", id);
}

static bool is_text(const char *field, size_t capacity)
{
    return field[0] != '\0' && memchr(field, '\0', capacity) != NULL;
}

static bool is_rate(double rate)
{
    return isfinite(rate) && rate >= 0.0;
}

static void check_facts(const void *unused)
{
    (void)unused;
    const gemmrt_device_info *facts = gemmrt_device_facts(test_device());
    EXPECT(is_text(facts->name, sizeof facts->name));
    EXPECT(is_text(facts->architecture, sizeof facts->architecture));
    EXPECT(facts->platform != 0);
    EXPECT(facts->compute_units > 0);
    EXPECT(facts->native_fp8 == GEMMRT_DTYPE_NONE || facts->native_fp8 == GEMMRT_F8_E4M3FN ||
           facts->native_fp8 == GEMMRT_F8_E4M3FNUZ);
    EXPECT(facts->preferred_packing <= GEMMRT_SHUFFLED);
    EXPECT(is_rate(facts->peak_f16_tflops) && is_rate(facts->peak_fp8_tflops));
    EXPECT(is_rate(facts->peak_gb_per_second));
}

static void check_claims(const void *unused)
{
    (void)unused;
    int claimed = 0;
    for (gemmrt_operation operation = GEMMRT_OP_GEMM; operation <= GEMMRT_OP_MOE; operation++) {
        for (gemmrt_dtype dtype = FIRST_INPUT; dtype <= GEMMRT_INT4; dtype++) {
            if (dtype == GEMMRT_E8M0) {
                continue;
            }
            gemmrt_features supported = 0;
            gemmrt_features fast = 0;
            gemmrt_status status =
                gemmrt_device_features(test_device(), operation, dtype, &supported, &fast);
            if (status != GEMMRT_UNSUPPORTED && succeeded(status, "asking for the claims")) {
                EXPECT((fast & ~supported) == 0);
                claimed++;
            }
        }
    }
    EXPECT(claimed > 0);
}

static void check_memory_on(gemmrt_stream stream)
{
    enum { BYTES = 100003, FILL_START = 1001, FILL_BYTES = 777, FILL = 0x3C };
    buffer source = buffer_create("the source", BYTES, 0, 0xFF, (buffer_windows){0});
    buffer copy = buffer_create("the copy", BYTES, 3, 0xFF, (buffer_windows){0});
    EXPECT((uintptr_t)source.device % 256 == 0);
    for (uint64_t index = 0; index < BYTES; index++) {
        source.expected[index] = copy.expected[index] = (uint8_t)random_at(case_seed(), index);
    }
    memset(copy.expected + FILL_START, FILL, FILL_BYTES);
    buffer_upload(&source, stream);
    buffer_poison(&copy, stream);
    require(gemmrt_copy(test_device(), copy.device, source.device, BYTES, GEMMRT_DEVICE_TO_DEVICE,
                        stream),
            "copying on the device");
    require(gemmrt_fill(test_device(), copy.device + FILL_START, FILL, FILL_BYTES, stream),
            "filling");
    /* No wait: a copy to the host is in stream order, and has finished when it returns. */
    buffer_download(&copy, stream);
    EXPECT(buffer_matches(&copy));
    require(gemmrt_stream_wait(test_device(), stream), "waiting");
}

static void check_memory(const void *unused)
{
    (void)unused;
    check_memory_on(NULL);
    check_memory_on(case_stream());
}

static void check_out_of_memory(const void *unused)
{
    (void)unused;
    void *memory = NULL;
    gemmrt_status status = gemmrt_alloc(test_device(), (size_t)1 << 60U, &memory);
    EXPECT(status == GEMMRT_OUT_OF_MEMORY);
    EXPECT(gemmrt_last_error()[0] != '\0');
    check_memory_on(NULL);
}

static void check_unknown_kernel(const void *spec)
{
    gemmrt_gemm_desc desc;
    problem_request request;
    describe_gemm(spec, &desc, &request);
    list_kernels(&request);
    request.options.kernel = "no-such-kernel";
    gemmrt_plan *plan = NULL;
    EXPECT(gemmrt_plan_gemm(test_device(), &desc, &request.options, &plan) == GEMMRT_UNSUPPORTED);
    gemmrt_plan_destroy(plan);
}

static void check_empty_problems(const void *spec)
{
    gemmrt_gemm_desc desc;
    problem_request request;
    describe_gemm(spec, &desc, &request);
    list_kernels(&request);
    gemmrt_gemm_args args = gemmrt_make_gemm_args(NULL, NULL, NULL);
    gemmrt_gemm_desc empty = desc;
    empty.m = 0;
    require(gemmrt_gemm(test_device(), &empty, NULL, &args), "M = 0");
    empty = desc;
    empty.n = 0;
    require(gemmrt_gemm(test_device(), &empty, NULL, &args), "N = 0");
    require(gemmrt_stream_wait(test_device(), NULL), "waiting");
}

void add_device_cases(void)
{
    add_case("handshake", SIZE_QUICK, check_handshake, NULL, 0);
    add_case("facts", SIZE_QUICK, check_facts, NULL, 0);
    add_case("claims", SIZE_QUICK, check_claims, NULL, 0);
    add_case("memory", SIZE_QUICK, check_memory, NULL, 0);
    /* A memory checker would report the failing allocation. */
    add_case("out-of-memory", SIZE_SMALL, check_out_of_memory, NULL, 0);
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        gemm_spec spec = usual_gemm(input, (gemm_shape){16, 128, 128});
        char name[NAME_BYTES] = "";
        append(name, sizeof name, "%s/unknown-kernel", gemmrt_dtype_name(input));
        add_case(name, SIZE_QUICK, check_unknown_kernel, &spec, sizeof spec);
        name[0] = '\0';
        append(name, sizeof name, "%s/empty", gemmrt_dtype_name(input));
        add_case(name, SIZE_QUICK, check_empty_problems, &spec, sizeof spec);
    }
}
