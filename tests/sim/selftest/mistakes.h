/* Each kernel in kernels/broken.hip is right when given SOUND, and has one bug for each other value
 * that it knows. */
#ifndef SIM_SELFTEST_MISTAKES_H
#define SIM_SELFTEST_MISTAKES_H

enum {
    SOUND,
    NO_WAIT,
    WAIT_TOO_SHORT,
    OVERWRITE_BEFORE_WAIT,
    NO_BARRIER,
    NO_WAIT_BEFORE_BARRIER,
    NO_BARRIER_BEFORE_REUSE,
    SAME_ADDRESS,
    UNSET_REGISTER,
    UNSET_LDS,
    UNSET_MEMORY,
    UNSET_TIMES_ZERO,
    UNSET_ADDRESS,
    UNSET_CONDITION,
    LOAD_PAST_END,
    LOAD_BEFORE_START,
    STORE_PAST_END,
    SCALAR_PAST_END,
    LDS_PAST_END,
    RANGE_TOO_LONG,
    RANGE_BY_SCALAR_OFFSET,
    PLAIN_STORE,
    PLAIN_LOAD,
    NO_SIGNAL,
    SPIN,
    TRAP,
};

#endif
