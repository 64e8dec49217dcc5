#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int deferred_signal;

static void remember_signal(int number)
{
    deferred_signal = number;
}

void defer_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        struct sigaction action;
        /* nohup's choice to ignore a signal stands. */
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_handler = remember_signal;
            action.sa_flags = SA_RESTART | SA_RESETHAND;
            sigaction(signals[i], &action, NULL);
        }
    }
}

bool interrupted(void)
{
    return deferred_signal != 0;
}

void deliver_interrupt(void)
{
    if (interrupted()) {
        raise(deferred_signal);
    }
}
