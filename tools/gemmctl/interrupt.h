/* Lets a command stop at a point of its choice. A second signal ends the process at once. */
#ifndef GEMMCTL_INTERRUPT_H
#define GEMMCTL_INTERRUPT_H

#include <stdbool.h>

void defer_interrupts(void);
bool interrupted(void);

/* Ends the process by the signal that it deferred, if any, so that a calling shell stops too. */
void deliver_interrupt(void);

#endif
