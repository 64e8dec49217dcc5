// Each hazard with its wait states, and with one too few. They are checked, never run.
#include "../hazards.h"
#include "prelude.hip"

#define APART(first, states, second) ASM(first ".rept " #states "\n s_nop 0\n .endr\n" second)
#define DEFINE_HAZARD(name, states, first, second)                                                 \
    KERNEL(name##_met)                                                                             \
    {                                                                                              \
        APART(first, states, second);                                                              \
    }                                                                                              \
    KERNEL(name##_missed)                                                                          \
    {                                                                                              \
        APART(first, states - 1, second);                                                          \
    }
HAZARDS(DEFINE_HAZARD)
