/* The rule for scale shapes: the table of cases that Python shares, and random calls of run. */
#include "formats/scale_shape.h"
#include "formats/shapes.h"
#include "harness.h"
#include "support/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void check_case(char *line)
{
    char *cells[7];
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        cells[i] = strsep(&line, ",");
    }
    int64_t extents[3];
    bool stacked = parse_numbers(cells[0], "x", 0, extents, 3) == 3;
    stack scaled = {stacked ? extents[0] : 1, extents[stacked], extents[stacked + 1]};
    tensor scale = {.bytes = 1};
    scale.rank = parse_numbers(cells[1], "x", 0, scale.shape, MAX_RANK);
    scale_block stated = {.stated = false};
    assert_true(*cells[2] == '\0' || parse_block(cells[2], &stated));

    static const char *const outcomes[] = {"refused", "warned", "taken"};
    scale_reading found = read_scale_shape(&scale, false, scaled, stated);
    const gemmrt_scale *layout = &found.layout;
    char reading[128] = ",";
    if (found.certainty != SCALE_REFUSED) {
        snprintf(reading, sizeof reading,
                 "%" PRId64 "x%" PRId64 "x%" PRId64 ",%" PRId64 "x%" PRId64, found.counts.matrices,
                 found.counts.rows, found.counts.cols, layout->block_mn, layout->block_k);
        assert_true(found.counts.cols == 1 || layout->stride_k == 1);
        assert_true(found.counts.rows == 1 || layout->stride_mn == found.counts.cols);
        assert_true(found.counts.matrices == 1 ||
                    layout->stride_batch == found.counts.rows * found.counts.cols);
    }
    if (strcmp(outcomes[found.certainty], cells[3]) != 0 ||
        strcmp(reading, words("%s,%s", cells[4], cells[5])) != 0) {
        fail_msg("%s with %s (%s): %s as %s", cells[0], cells[1], cells[6],
                 outcomes[found.certainty], reading);
    }
}

static void the_shared_table_holds(void **state)
{
    (void)state;
    char *text = read_file(SCALE_SHAPES, NULL);
    char *rest = text;
    size_t cases = 0;
    assert_string_equal(strsep(&rest, "\n"), "operand,scale,stated,outcome,read_as,block,why");
    for (; *rest != '\0'; cases++) {
        check_case(strsep(&rest, "\n"));
    }
    assert_true(cases > 50);
    free(text);
}

enum { MOST_EXPERTS = 4, MOST_EXTENT = 300 };

/* B is ones and A is the identity, so the result shows which scale each weight got. */
typedef struct trial {
    stack weights;
    stack counts;
    scale_block block;
    bool kn;
    char shape[64];
} trial;

static int64_t draw_extent(void)
{
    static const int64_t usual[] = {1, 4, 32, 64, 128, 256};
    return random_below(2) ? usual[random_below(COUNT_OF(usual))] : 1 + random_below(MOST_EXTENT);
}

/* A block that is meant, and one of the shapes that people give its scales. */
static trial draw_trial(void)
{
    static const int64_t blocks[][2] = {{0, 0},   {1, 0},   {1, 0},     {1, 32}, {1, 128},
                                        {32, 32}, {64, 64}, {128, 128}, {1, 16}, {8, 256}};
    const int64_t *block = blocks[random_below(COUNT_OF(blocks))];
    trial made = {.weights = {random_below(2) ? 1 : 2 + random_below(MOST_EXPERTS - 1),
                              draw_extent(), draw_extent()},
                  .block = {true, block[0], block[1]},
                  .kn = random_below(4) == 0};
    int64_t g = made.weights.matrices;
    int64_t r = count_blocks(made.weights.rows, block[0]);
    int64_t c = count_blocks(made.weights.cols, block[1]);
    made.counts = (stack){g, r, c};
    const char *first = g > 1 ? words("%" PRId64 ",", g) : "";
    int64_t style = random_below(4);
    if (style == 0 && block[1] == 0) {
        snprintf(made.shape, sizeof made.shape, "%s%" PRId64, first, r);
    } else if (style == 1 && block[1] == 0) {
        snprintf(made.shape, sizeof made.shape, "%s1,%" PRId64, first, r);
    } else {
        snprintf(made.shape, sizeof made.shape,
                 style == 2 ? "%s%" PRId64 ",1,%" PRId64 ",1" : "%s%" PRId64 ",%" PRId64, first, r,
                 c);
    }
    return made;
}

static void write_trial(const trial *made)
{
    static uint8_t ones[MOST_EXPERTS * MOST_EXTENT * MOST_EXTENT];
    static uint8_t identity[MOST_EXTENT * MOST_EXTENT];
    static float scales[MOST_EXPERTS * MOST_EXTENT * MOST_EXTENT / 8];
    const stack *w = &made->weights;
    memset(ones, E4M3_ONE, sizeof ones);
    for (int64_t i = 0; i < w->cols * w->cols; i++) {
        identity[i] = i / w->cols == i % w->cols ? E4M3_ONE : 0;
    }
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        scales[i] = (float)(i + 1);
    }
    char a_shape[64];
    char b_shape[64];
    snprintf(a_shape, sizeof a_shape, "%" PRId64 ",%" PRId64, w->cols, w->cols);
    snprintf(b_shape, sizeof b_shape, "%s%" PRId64 ",%" PRId64,
             w->matrices > 1 ? words("%" PRId64 ",", w->matrices) : "",
             made->kn ? w->cols : w->rows, made->kn ? w->rows : w->cols);
    write_tensors("in.st", (tensor_spec[]){{"a", "F8_E4M3", a_shape, identity},
                                           {"b", "F8_E4M3", b_shape, ones},
                                           {"s", "F32", made->shape, scales},
                                           {0}});
}

static bool is_as_meant(const trial *made, int64_t expert)
{
    const stack *w = &made->weights;
    float *d = read_result(w->cols * w->rows);
    bool right = true;
    for (int64_t i = 0; i < w->cols * w->rows; i++) {
        int64_t row = made->block.rows > 0 ? i % w->rows / made->block.rows : 0;
        int64_t col = made->block.cols > 0 ? i / w->rows / made->block.cols : 0;
        right = right &&
                d[i] == (float)(1 + (expert * made->counts.rows + row) * made->counts.cols + col);
    }
    free(d);
    return right;
}

static void a_run_is_as_meant_or_warns(void **state)
{
    (void)state;
    enum { TRIALS = 80 };
    int silent = 0;
    for (int i = 0; i < TRIALS; i++) {
        trial made = draw_trial();
        int64_t expert = random_below(made.weights.matrices);
        write_trial(&made);
        char command[256];
        snprintf(command, sizeof command,
                 "run --a in.st:a --b in.st:b --b-scale in.st:s --out-dtype f32 -o d.st%s%s",
                 made.kn ? " --b-layout kn" : "",
                 made.weights.matrices > 1 ? words(" --expert %" PRId64, expert) : "");
        finished run = gemmctl(0, command);
        expect_text(run.err, "for blocks of");
        bool warned = strstr(run.err, "warning") != NULL;
        silent += !warned;
        if (warned) {
            expect_text(run.err, "--b-block");
            run = gemmctl(0, words("%s --b-block %" PRId64 "x%" PRId64, command, made.block.rows,
                                   made.block.cols));
            assert_null(strstr(run.err, "warning"));
        }
        if (!is_as_meant(&made, expert)) {
            fail_msg("trial %d, with scales of [%s]: %s", i, made.shape, run.err);
        }
    }
    assert_true(silent > TRIALS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shared_table_holds),
        SCRATCH_TEST(a_run_is_as_meant_or_warns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
