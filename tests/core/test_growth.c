/* The rules for structs that grow, as a caller or plugin built on a newer header meets them. */
#include "fixture.h"

#include <string.h>

#define NEWER(type)                                                                                \
    struct {                                                                                       \
        type known;                                                                                \
        uint64_t added;                                                                            \
    }

TEST(a_new_input_field_must_be_zero)
{
    NEWER(gemmrt_gemm_desc) desc = {f16_desc(16, 16, 16), 0};
    NEWER(gemmrt_gemm_args) args = {fake_args(), 0};
    NEWER(gemmrt_plan_options) options = {{.size = sizeof options}, 0};
    desc.known.size = sizeof desc;
    args.known.size = sizeof args;
    assert_ok(gemmrt_gemm(device, &desc.known, &options.known, &args.known));
    assert_int_equal(probe->last_gemm.size, sizeof desc.known);
    assert_int_equal(probe->last_args.size, sizeof args.known);
    assert_int_equal(probe->last_options.size, sizeof options.known);

    uint64_t *fields[] = {&desc.added, &args.added, &options.added};
    for (int i = 0; i < 3; i++) {
        *fields[i] = UINT64_C(1) << 63U;
        assert_invalid(gemmrt_gemm(device, &desc.known, &options.known, &args.known),
                       "does not know");
        *fields[i] = 0;
    }
}

TEST(unknown_flags_and_reserved_fields_are_refused)
{
    gemmrt_gemm_desc desc = f16_desc(16, 16, 16);
    gemmrt_gemm_args args = fake_args();
    gemmrt_plan_options options = {.size = sizeof options};
    uint32_t *fields[] = {&desc.flags, &desc.a_scale.reserved, &args.reserved, &options.flags};
    const char *names[] = {"desc.flags", "a_scale.reserved", "args.reserved", "options.flags"};
    for (int i = 0; i < 4; i++) {
        *fields[i] = 0x100;
        assert_invalid(gemmrt_gemm(device, &desc, &options, &args), names[i]);
        *fields[i] = 0;
    }
}

TEST(an_impossible_size_is_refused)
{
    gemmrt_gemm_desc desc = f16_desc(16, 16, 16);
    gemmrt_gemm_args args = fake_args();
    const uint32_t sizes[] = {0, sizeof desc - 1, UINT32_MAX};
    for (int i = 0; i < 3; i++) {
        desc.size = sizes[i];
        assert_invalid(gemmrt_gemm(device, &desc, NULL, &args), "sizeof(gemmrt_gemm_desc)");
    }
    gemmrt_device_info info = {.size = 8};
    assert_invalid(gemmrt_describe_device(runtime, NULL, &info), "gemmrt_device_info.size is 8");
}

TEST(a_new_output_field_is_zeroed)
{
    NEWER(gemmrt_device_info) info;
    memset(&info, 0xFF, sizeof info);
    info.known.size = sizeof info;
    assert_ok(gemmrt_describe_device(runtime, NULL, &info.known));
    assert_string_equal(info.known.id, "probe:0");
    assert_int_equal(info.known.size, sizeof info);
    assert_int_equal(info.added, 0);
}

TEST(a_newer_plugin_loads)
{
    probe->table.size += sizeof(void *);
    probe->table.abi_minor = 7;
    gemmrt_plugin_info info = {.size = sizeof info};
    assert_ok(create_runtime(PROBE_FILE));
    assert_ok(gemmrt_describe_plugin(runtime, 0, &info));
    assert_int_equal(info.state, GEMMRT_PLUGIN_READY);
    assert_int_equal(info.abi_minor, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(a_new_input_field_must_be_zero),
        ON_PROBE(unknown_flags_and_reserved_fields_are_refused),
        ON_PROBE(an_impossible_size_is_refused),
        ON_PROBE(a_new_output_field_is_zeroed),
        ON_PROBE(a_newer_plugin_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
