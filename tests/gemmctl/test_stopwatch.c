/* The stopwatch, on a stand-in for the library whose clock only the work advances. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "measure/stopwatch.h"

/* Microseconds. A launch straight after another hides its start. */
enum { FILL = 3, START = 2, WORK = 5, LAUNCHES = 8 };

struct gemmrt_timer {
    gemmrt_enqueue_fn enqueue;
    void *context;
};

static int elapsed;
static bool follows_a_launch;

gemmrt_status gemmrt_alloc(gemmrt_device *handle, size_t bytes, void **memory)
{
    (void)handle;
    *memory = test_malloc(bytes);
    return GEMMRT_OK;
}

void gemmrt_free(gemmrt_device *handle, void *memory)
{
    (void)handle;
    test_free(memory);
}

gemmrt_status gemmrt_fill(gemmrt_device *handle, void *memory, uint8_t value, size_t bytes,
                          gemmrt_stream stream)
{
    (void)handle, (void)stream;
    ((uint8_t *)memory)[bytes - 1] = value;
    elapsed += FILL;
    follows_a_launch = false;
    return GEMMRT_OK;
}

gemmrt_status gemmrt_timer_create(gemmrt_device *handle, gemmrt_enqueue_fn enqueue, void *context,
                                  gemmrt_timer **timer)
{
    (void)handle;
    *timer = test_malloc(sizeof **timer);
    **timer = (gemmrt_timer){enqueue, context};
    return GEMMRT_OK;
}

gemmrt_status gemmrt_timer_run(gemmrt_timer *timer, double *microseconds)
{
    elapsed = 0;
    follows_a_launch = true;
    const gemmrt_status status = timer->enqueue(timer->context, NULL);
    *microseconds = elapsed;
    return status;
}

void gemmrt_timer_destroy(gemmrt_timer *timer)
{
    test_free(timer);
}

static gemmrt_status launch(void *context, int set, gemmrt_stream stream)
{
    (void)context, (void)set, (void)stream;
    elapsed += follows_a_launch ? WORK : START + WORK;
    follows_a_launch = true;
    return GEMMRT_OK;
}

static double time_of(bool separated)
{
    const device target = {0};
    const schedule plan = {.sets = 2, .launches = LAUNCHES, .replays = 3, .separated = separated};
    stopwatch watch;
    assert_int_equal(stopwatch_start(&watch, &target, launch, NULL, plan), GEMMRT_OK);
    assert_int_equal(stopwatch_race((stopwatch *[]){&watch}, 1), GEMMRT_OK);
    stopwatch_stop(&watch);
    return watch.microseconds;
}

static void separated_launches_pay_for_their_start_but_not_for_the_fills(void **state)
{
    (void)state;
    assert_true(time_of(false) == WORK);
    assert_true(time_of(true) == START + WORK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separated_launches_pay_for_their_start_but_not_for_the_fills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
