/* Code that clang compiled for gfx942 gives the host's bits. */
#include "expressions.h"
#include "harness.h"

#include <inttypes.h>
#include <math.h>

enum { VECTOR_SAMPLES = 1 << 16, SCALAR_SAMPLES = 1 << 11, THREADS = 256 };

EXPRESSIONS(DEFINE_EVALUATOR)

typedef struct {
    const char *name, *result_type;
    uint64_t (*evaluate)(const uint64_t *operands);
} expression;

#define ENTRY(name, from, to, result) {#name, #to, evaluate_##name},
static expression expressions[] = {EXPRESSIONS(ENTRY)};

static uint64_t operands[VECTOR_SAMPLES][3];

static uint32_t interesting_dword(void)
{
    static const uint32_t edges[] = {
        0,          1,          2,          0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFF,
        40000,      0xFFFFFED4, 0x007FFFFF, 0x00800000, 0x7F7FFFFF, 0x7F800000, 0xFF800000,
        0x7FC00000, 0x3F800000, 0x477FF000, 0x33000000, 0x7C007C00, 0x80010001,
    };
    uint32_t bits = (uint32_t)next_random();
    switch (next_random() % 5) {
    case 0:
        return edges[bits % COUNT_OF(edges)];
    case 1:
        return bits >> next_random() % 32;
    case 2: /* a float in or near the range of f16, with few enough bits to give ties */
        return (bits & 0x807FF000) | (uint32_t)(100 + next_random() % 45) << 23;
    default:
        return bits;
    }
}

static void make_operands(void)
{
    for (size_t i = 0; i < VECTOR_SAMPLES; i++) {
        for (int j = 0; j < 3; j++) {
            uint64_t high = interesting_dword();
            bool repeat = j > 0 && next_random() % 16 == 0;
            operands[i][j] = repeat ? operands[i][0] : high << 32 | interesting_dword();
        }
    }
}

/* One NaN is as good as another. */
static uint64_t canonical(const char *type, uint64_t bits)
{
    if (strcmp(type, "f32x2") == 0) {
        return canonical("f32", bits & UINT32_MAX) ^ canonical("f32", bits >> 32) << 32;
    }
    bool is_nan = (strcmp(type, "f32") == 0 && isnan(as_f32(bits))) ||
                  (strcmp(type, "f64") == 0 && isnan(as_f64(bits))) ||
                  (strcmp(type, "f16") == 0 && (bits & 0x7FFF) > 0x7C00);
    return is_nan ? UINT64_MAX : bits;
}

static void compare(const expression *test, const char *unit, unsigned count, unsigned threads)
{
    static uint64_t results[VECTOR_SAMPLES];
    char name[64];
    snprintf(name, sizeof name, "%s_%s", unit, test->name);
    run_kernel((test_launch){name, count / threads, .threads = threads}, operands,
               count * sizeof *operands, results, count * sizeof *results);
    for (size_t i = 0; i < count; i++) {
        uint64_t expected = test->evaluate(operands[i]);
        if (results[i] != expected &&
            canonical(test->result_type, results[i]) != canonical(test->result_type, expected)) {
            fail_msg("%s(%" PRIx64 ", %" PRIx64 ", %" PRIx64 ") is %" PRIx64 ", not %" PRIx64, name,
                     operands[i][0], operands[i][1], operands[i][2], results[i], expected);
        }
    }
}

static void run_expression(void **state)
{
    compare(*state, "vector", VECTOR_SAMPLES, THREADS);
    compare(*state, "scalar", SCALAR_SAMPLES, 1);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(expressions)];
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        tests[i] = (struct CMUnitTest){expressions[i].name, run_expression, reset_simulator,
                                       .initial_state = &expressions[i]};
    }
    make_operands();
    return RUN_SIM_TESTS(tests);
}
