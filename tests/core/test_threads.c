/* Eight threads on one runtime, and fork. cmocka asserts only on the main thread. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 8
#define ROUNDS 4000

static atomic_int faults;
static atomic_bool must_stop;

static void expect(bool condition)
{
    if (!condition) {
        faults++;
    }
}

static gemmrt_status multiply(gemmrt_device *on, int64_t m)
{
    gemmrt_gemm_desc desc = f16_desc(m, 64, 64);
    gemmrt_gemm_args args = fake_args();
    args.alpha = (float)m;
    return gemmrt_gemm(on, &desc, NULL, &args);
}

static void plan_and_execute(gemmrt_device *on, int64_t m)
{
    gemmrt_gemm_desc desc = f16_desc(m, 64, 64);
    gemmrt_gemm_args args = fake_args();
    gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    gemmrt_plan *plan = NULL;
    args.alpha = (float)m;
    expect(gemmrt_plan_gemm(on, &desc, &options, &plan) == GEMMRT_OK);
    expect(gemmrt_execute_gemm(plan, &args) == GEMMRT_OK);
    gemmrt_plan_destroy(plan);
}

static void *work(void *number)
{
    int64_t thread = (int64_t)(intptr_t)number;
    gemmrt_device *opened = NULL;
    char own_error[32];
    snprintf(own_error, sizeof own_error, "M is %d;", (int)(-1 - thread));
    expect(gemmrt_get_device(runtime, NULL, &opened) == GEMMRT_OK);
    for (int64_t round = 0; round < ROUNDS; round++) {
        expect(multiply(opened, -1 - thread) == GEMMRT_INVALID);
        /* Shapes that all share, and enough others to evict them. */
        expect(multiply(opened, 1 + round % 50) == GEMMRT_OK);
        expect(multiply(opened, 1 + round * THREADS + thread) == GEMMRT_OK);
        plan_and_execute(opened, 1 + round);
        expect(strstr(gemmrt_last_error(), own_error) != NULL);
    }
    return NULL;
}

static void start_threads(pthread_t *threads, int count, void *(*run)(void *))
{
    faults = 0;
    probe->records = false;
    probe->expects_m_in_alpha = true;
    for (intptr_t i = 0; i < count; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, run, (void *)i), 0);
    }
}

static void join_threads(const pthread_t *threads, int count)
{
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(faults, 0);
    assert_int_equal(probe->mixed_up, 0);
}

TEST(eight_threads_open_plan_and_execute)
{
    pthread_t threads[THREADS];
    assert_ok(create_runtime(PROBE_FILE));
    probe->driver_starts = 0;
    start_threads(threads, THREADS, work);
    join_threads(threads, THREADS);
    assert_int_equal(probe->driver_starts, 1);
    assert_int_equal(probe->open_devices, 1);
    assert_int_equal(probe->executions, 3 * THREADS * ROUNDS);
}

static bool succeeds_in_child(bool (*run)(void))
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(run() ? 0 : 1);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool start_driver_and_multiply(void)
{
    return probe->driver_starts == 0 && gemmrt_get_device(runtime, NULL, &device) == GEMMRT_OK &&
           multiply(device, 7) == GEMMRT_OK;
}

TEST(a_child_may_be_the_first_to_start_a_driver)
{
    probe->driver_starts = 0;
    assert_ok(create_runtime(PROBE_FILE));
    assert_true(succeeds_in_child(start_driver_and_multiply));
}

static bool use_cached_plan(void)
{
    return multiply(device, 7) == GEMMRT_OK;
}

static void *use_cache_until_stopped(void *unused)
{
    while (!must_stop) {
        expect(use_cached_plan());
    }
    return unused;
}

TEST(a_child_inherits_no_held_lock)
{
    pthread_t threads[2];
    assert_true(use_cached_plan());
    start_threads(threads, 2, use_cache_until_stopped);
    for (int i = 0; i < 40 && faults == 0; i++) {
        expect(succeeds_in_child(use_cached_plan));
    }
    must_stop = true;
    join_threads(threads, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(eight_threads_open_plan_and_execute),
        ON_PROBE(a_child_may_be_the_first_to_start_a_driver),
        ON_PROBE(a_child_inherits_no_held_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
