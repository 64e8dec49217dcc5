/* A server's life: M changes on every call. */
#include "fixture.h"

#include <malloc.h>

static void call_with_each_m(int64_t first, int64_t last)
{
    gemmrt_gemm_args args = fake_args();
    for (int64_t m = first; m <= last; m++) {
        gemmrt_gemm_desc desc = f16_desc(m, 4096, 4096);
        args.alpha = (float)m;
        assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    }
}

TEST(a_million_shapes_keep_memory_flat)
{
    probe->expects_m_in_alpha = true;
    call_with_each_m(1, 50000);
    size_t bytes_when_full = mallinfo2().uordblks;
    call_with_each_m(50001, 1000000);
    assert_int_equal(probe->executions, 1000000);
    assert_int_equal(probe->mixed_up, 0);
    assert_in_range(probe->live_plans, 1, 4096);
    assert_in_range(mallinfo2().uordblks, 0, bytes_when_full + 65536);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(a_million_shapes_keep_memory_flat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
