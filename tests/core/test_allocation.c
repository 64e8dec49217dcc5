/* Fails each of the core's allocations in turn. The linker sends them through this file. */
#include "common/integer_math.h"
#include "fixture.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);
char *__real_strdup(const char *text);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory);

static int allocations_until_failure = -1;
static void *live[64];

static bool must_fail(void)
{
    return allocations_until_failure-- == 0;
}

static void *replace_live(const void *old, void *memory)
{
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        if (live[i] == old) {
            live[i] = memory;
            break;
        }
    }
    return memory;
}

void *__wrap_malloc(size_t bytes)
{
    return must_fail() ? NULL : replace_live(NULL, __real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return must_fail() ? NULL : replace_live(NULL, __real_calloc(count, bytes));
}

void *__wrap_realloc(void *old, size_t bytes)
{
    if (must_fail()) {
        return NULL;
    }
    replace_live(old, NULL);
    return replace_live(NULL, __real_realloc(old, bytes));
}

char *__wrap_strdup(const char *text)
{
    return must_fail() ? NULL : replace_live(NULL, __real_strdup(text));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    if (must_fail() || __real_posix_memalign(memory, alignment, bytes) != 0) {
        return ENOMEM;
    }
    replace_live(NULL, *memory);
    return 0;
}

void __wrap_free(void *memory)
{
    replace_live(memory, NULL);
    __real_free(memory);
}

static gemmrt_status enqueue_nothing(void *context, gemmrt_stream stream)
{
    (void)context;
    (void)stream;
    return GEMMRT_OK;
}

static int failures_seen;

/* A call that fails for lack of memory must say so, and work when it is tried again. */
#define SURVIVES(call)                                                                             \
    do {                                                                                           \
        gemmrt_status status = (call);                                                             \
        if (status != GEMMRT_OK) {                                                                 \
            assert_fails(status, GEMMRT_OUT_OF_MEMORY, " ");                                       \
            assert_ok(call);                                                                       \
            failures_seen++;                                                                       \
        }                                                                                          \
    } while (0)

static void use_everything(const char *tuning_path)
{
    gemmrt_gemm_desc desc = f16_desc(16, 16, 16);
    gemmrt_gemm_args args = fake_args();
    gemmrt_plan *plan = NULL;
    gemmrt_timer *timer = NULL;
    void *memory = NULL;
    SURVIVES(create_runtime("relative:" PROBE_FILE ":" PROBE_FILE));
    SURVIVES(gemmrt_get_device(runtime, NULL, &device));
    SURVIVES(gemmrt_plan_gemm(device, &desc, NULL, &plan));
    SURVIVES(gemmrt_tuning_save(plan, 1.0, tuning_path));
    SURVIVES(gemmrt_tuning_load(runtime, tuning_path));
    SURVIVES(gemmrt_gemm(device, &desc, NULL, &args));
    SURVIVES(gemmrt_alloc(device, 64, &memory));
    SURVIVES(gemmrt_timer_create(device, enqueue_nothing, NULL, &timer));
    gemmrt_timer_destroy(timer);
    gemmrt_free(device, memory);
    gemmrt_plan_destroy(plan);
    close_probe(NULL);
}

TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    probe = load_probe(PROBE_FILE);
    char tuning_path[] = "/tmp/gemmrt-allocation-XXXXXX";
    assert_int_equal(close(mkstemp(tuning_path)), 0);
    int doomed = 0;
    do {
        allocations_until_failure = doomed++;
        use_everything(tuning_path);
        for (size_t i = 0; i < COUNT_OF(live); i++) {
            assert_null(live[i]);
        }
    } while (allocations_until_failure < 0);
    allocations_until_failure = -1;
    unlink(tuning_path);
    assert_int_equal(failures_seen, doomed - 1);
    assert_true(failures_seen >= 10);
}

TEST(executing_and_a_cached_call_allocate_nothing)
{
    gemmrt_gemm_desc desc = f16_desc(16, 16, 16);
    gemmrt_gemm_args args = fake_args();
    gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    gemmrt_plan *plan = NULL;
    open_probe(NULL);
    assert_ok(gemmrt_plan_gemm(device, &desc, &options, &plan));
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    allocations_until_failure = 0;
    assert_ok(gemmrt_execute_gemm(plan, &args));
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    assert_int_equal(allocations_until_failure, 0);
    allocations_until_failure = -1;
    gemmrt_plan_destroy(plan);
    close_probe(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
        cmocka_unit_test(executing_and_a_cached_call_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
