/* Each check catches its broken kernel, in every order tried, and passes the sound form. */
#include "harness.h"
#include "mistakes.h"

enum { THREADS = 256, SEEDS = 6, HAND_OVER_GROUPS = 4 };

typedef struct {
    const char *name, *kernel;
    int mistake;
    sim_fault_kind kind;
    const char *message_part;
    unsigned groups;
} check_case;

#define CASE(kernel, mistake, kind, part, groups)                                                  \
    {#kernel " " #mistake, #kernel, mistake, SIM_FAULT_##kind, part, groups}
#define BROKEN(kernel, mistake, kind, part) CASE(kernel, mistake, kind, part, 1)
#define PASSES(kernel) CASE(kernel, SOUND, NONE, "", 1)
#define HAND_OVERS(mistake, kind, part)                                                            \
    CASE(hand_over_by_scope, mistake, kind, part, HAND_OVER_GROUPS),                               \
        CASE(hand_over_by_fences, mistake, kind, part, HAND_OVER_GROUPS)

static check_case cases[] = {
    {"unknown_opcode", "unknown_opcode", 0, SIM_FAULT_OPCODE, "v_cubeid_f32", 1},
    {"unknown_modifier", "unknown_modifier", 0, SIM_FAULT_OPCODE, "cbsz:1", 1},
    PASSES(vector_wait),
    BROKEN(vector_wait, NO_WAIT, WAIT, "v20 is read before the s_waitcnt vmcnt"),
    BROKEN(vector_wait, WAIT_TOO_SHORT, WAIT, "v20 is read"),
    BROKEN(vector_wait, OVERWRITE_BEFORE_WAIT, WAIT, "v21 is overwritten"),
    PASSES(lds_wait),
    BROKEN(lds_wait, WAIT_TOO_SHORT, WAIT, "v20 is read before the s_waitcnt lgkmcnt"),
    PASSES(scalar_wait),
    BROKEN(scalar_wait, WAIT_TOO_SHORT, WAIT, "s20 is read"),
    PASSES(lds_exchange),
    BROKEN(lds_exchange, NO_BARRIER, LDS_RACE, "LDS byte"),
    BROKEN(lds_exchange, NO_WAIT_BEFORE_BARRIER, LDS_RACE, "wrote LDS byte"),
    BROKEN(lds_exchange, NO_BARRIER_BEFORE_REUSE, LDS_RACE, "LDS byte"),
    BROKEN(lds_exchange, SAME_ADDRESS, LDS_RACE, "wrote LDS byte"),
    PASSES(load_to_lds),
    BROKEN(load_to_lds, NO_WAIT, WAIT, "the load that fills it"),
    BROKEN(load_to_lds, NO_WAIT_BEFORE_BARRIER, LDS_RACE, "wrote LDS byte"),
    PASSES(unset_data),
    BROKEN(unset_data, UNSET_REGISTER, UNINITIALIZED, "stores"),
    BROKEN(unset_data, UNSET_LDS, UNINITIALIZED, "`ds_read_b32"),
    BROKEN(unset_data, UNSET_MEMORY, UNINITIALIZED, "`global_load_dword"),
    BROKEN(unset_data, UNSET_TIMES_ZERO, UNINITIALIZED, "stores"),
    BROKEN(unset_data, UNSET_ADDRESS, UNINITIALIZED, "the address"),
    BROKEN(unset_data, UNSET_CONDITION, UNINITIALIZED, "the branch condition"),
    PASSES(out_of_bounds),
    BROKEN(out_of_bounds, LOAD_PAST_END, BOUNDS, "offset 1024 of the allocation of 1024"),
    BROKEN(out_of_bounds, LOAD_BEFORE_START, BOUNDS, "offset -4 "),
    BROKEN(out_of_bounds, STORE_PAST_END, BOUNDS, "global_store_dword"),
    BROKEN(out_of_bounds, SCALAR_PAST_END, BOUNDS, "8 bytes at offset 1020"),
    BROKEN(out_of_bounds, LDS_PAST_END, BOUNDS, "of an LDS of 1024"),
    PASSES(buffer_range),
    BROKEN(buffer_range, RANGE_TOO_LONG, BOUNDS, "buffer_load_dword"),
    BROKEN(buffer_range, RANGE_BY_SCALAR_OFFSET, UNINITIALIZED, "buffer_load_dword"),
    HAND_OVERS(SOUND, NONE, ""),
    HAND_OVERS(PLAIN_STORE, SCOPE, "the store had no sc1"),
    HAND_OVERS(PLAIN_LOAD, SCOPE, "the load has no sc1"),
    HAND_OVERS(NO_WAIT_BEFORE_BARRIER, SCOPE, "wrote these bytes"),
    HAND_OVERS(NO_BARRIER, SCOPE, "wrote these bytes"),
    HAND_OVERS(NO_SIGNAL, SCOPE, "wrote these bytes"),
    CASE(shared_output, SOUND, NONE, "", 2),
    CASE(shared_output, SAME_ADDRESS, SCOPE, "wrote these bytes", 2),
    PASSES(never_ends),
    BROKEN(never_ends, SPIN, HANG, "still running"),
    BROKEN(never_ends, TRAP, TRAP, "s_trap"),
};

static void run_case(void **state)
{
    const check_case *test = *state;
    uint32_t counting[1 + HAND_OVER_GROUPS * THREADS];
    for (uint32_t i = 0; i < COUNT_OF(counting); i++) {
        counting[i] = i;
    }
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        reset_simulator(NULL);
        sim_settings settings = sim_get_settings();
        settings.seed = seed;
        sim_set_settings(&settings);

        uint32_t out[THREADS];
        test_launch what = {test->kernel, test->groups, THREADS, .choice = test->mistake};
        size_t size = test->groups == HAND_OVER_GROUPS ? sizeof counting : sizeof out;
        sim_fault fault = try_kernel(what, counting, size, out, sizeof out);
        if (fault.kind != test->kind || !strstr(fault.message, test->message_part)) {
            fail_msg("seed %d gave fault %d: %s", (int)seed, (int)fault.kind, fault.message);
        }
        if (test->kind == SIM_FAULT_NONE) {
            assert_memory_equal(out, counting, sizeof out);
        }
    }
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = &cases[i]};
    }
    return RUN_SIM_TESTS(tests);
}
