/* DPP, swizzles, permutes and lane accessors. */
#include "harness.h"
#include "lane_moves.h"

enum { LANES = 64 };

static void check_move(const char *kernel, const int *sources)
{
    int in[LANES];
    int out[LANES];
    for (int l = 0; l < LANES; l++) {
        in[l] = 100 + l;
    }
    run_kernel((test_launch){kernel, 1, .threads = LANES}, in, sizeof in, out, sizeof out);
    for (int l = 0; l < LANES; l++) {
        assert_int_equal(out[l], sources[l] == -1 ? OLD_VALUE
                                 : sources[l] < 0 ? 0
                                                  : in[sources[l]]);
    }
}

#define MOVE_TEST(name, expression, source)                                                        \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        int sources[LANES];                                                                        \
        for (int l = 0; l < LANES; l++) {                                                          \
            sources[l] = (source);                                                                 \
        }                                                                                          \
        check_move("move_" #name, sources);                                                        \
    }
#define DPP_TEST(name, control, rows, banks, bound, source) MOVE_TEST(name, , source)
DPP_MOVES(DPP_TEST)
OTHER_MOVES(MOVE_TEST)

int main(void)
{
#define ENTRY(name, ...) SIM_TEST(name),
    const struct CMUnitTest tests[] = {DPP_MOVES(ENTRY) OTHER_MOVES(ENTRY)};
    return RUN_SIM_TESTS(tests);
}
