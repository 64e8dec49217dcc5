/* Each test runs in an empty folder. Untuned, the probe plugin plans "split". */
#include "common/integer_math.h"
#include "fixture.h"

#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH "choices"
#define HEADER "gemmrt-tuning 1\n"
#define PROBE "plugin=probe arch=probe units=8 "
#define F16 " n=64 k=128 a=f16 b=f16 d=f16"
#define ENTRY(m, kernel) PROBE "m=" #m F16 " kernel=" kernel " us=1.50\n"
#define SAVERS 8
#define SAVES_EACH 16

static void write_bytes(const char *text, size_t bytes)
{
    FILE *file = fopen(PATH, "w");
    if (!file) {
        abort();
    }
    assert_int_equal(fwrite(text, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

static void write_text(const char *text)
{
    write_bytes(text, strlen(text));
}

static const char *text_of(const char *path)
{
    static char text[1U << 16U];
    FILE *file = fopen(path, "r");
    if (!file) {
        return "(missing)";
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static size_t count_files(bool removes_them)
{
    glob_t found = {0};
    size_t count = glob("*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; removes_them && i < count; i++) {
        unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

static void load(const char *text)
{
    write_text(text);
    assert_ok(gemmrt_tuning_load(runtime, PATH));
}

static gemmrt_status save_problem(gemmrt_gemm_desc desc, gemmrt_plan_options options,
                                  const char *path)
{
    gemmrt_plan *plan = NULL;
    options.size = sizeof options;
    gemmrt_status status = gemmrt_plan_gemm(device, &desc, &options, &plan);
    status = status == GEMMRT_OK ? gemmrt_tuning_save(plan, 1.5, path) : status;
    gemmrt_plan_destroy(plan);
    return status;
}

static gemmrt_status save(int64_t m, const char *kernel, const char *path)
{
    return save_problem(f16_desc(m, 64, 128), (gemmrt_plan_options){.kernel = kernel}, path);
}

/* The kernel that a tuning file chose, or "untuned". */
static const char *choice_for(gemmrt_gemm_desc desc, gemmrt_plan_options options)
{
    static char kernel[128];
    gemmrt_plan *plan = NULL;
    options.size = sizeof options;
    assert_ok(gemmrt_plan_gemm(device, &desc, &options, &plan));
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    snprintf(kernel, sizeof kernel, "%s",
             choice->flags & GEMMRT_CANDIDATE_TUNED ? choice->kernel : "untuned");
    gemmrt_plan_destroy(plan);
    return kernel;
}

static const char *choice_at(int64_t m)
{
    return choice_for(f16_desc(m, 64, 128), (gemmrt_plan_options){0});
}

TEST(saved_choices_are_sorted_replaced_and_used)
{
    assert_ok(save(128, "general", PATH));
    assert_ok(save(16, "split", PATH));
    assert_ok(save(32, "general", PATH));
    assert_ok(save(16, "tiled", PATH));
    assert_string_equal(text_of(PATH),
                        HEADER ENTRY(16, "tiled") ENTRY(32, "general") ENTRY(128, "general"));
    assert_int_equal(count_files(false), 1);
    assert_string_equal(choice_at(16), "untuned");
    assert_ok(gemmrt_tuning_load(runtime, PATH));
    assert_string_equal(choice_at(16), "tiled");
    assert_string_equal(choice_at(32), "general");
}

TEST(every_part_of_a_problem_is_in_its_key)
{
    enum { COUNT = 15 };
    gemmrt_gemm_desc descs[COUNT];
    gemmrt_plan_options options[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        descs[i] = fp8_desc(32, 64, 256);
        options[i].kernel = "tiled";
    }
    descs[1].n = 48;
    descs[2].k = 128;
    descs[3].a = gemmrt_col_major(GEMMRT_F8_E4M3FN, 32);
    descs[4].b = gemmrt_shuffled(GEMMRT_F8_E4M3FN, 256);
    descs[5].c = descs[5].d;
    descs[6].d.dtype = GEMMRT_F32;
    descs[7].bias = descs[7].d;
    descs[8].a_scale = gemmrt_scale_per_row();
    descs[9].b_scale.dtype = GEMMRT_BF16;
    descs[10].batch = 2;
    descs[10].d.stride_batch = 4096;
    descs[11] = descs[10];
    descs[11].flags = GEMMRT_GROUPED;
    options[12].alignment = 2;
    options[13].compute_units = 4;
    options[14].flags = GEMMRT_PLAN_BATCH_INVARIANT;
    for (int i = 0; i < COUNT; i++) {
        gemmrt_plan_options unforced = options[i];
        unforced.kernel = NULL;
        assert_string_equal(choice_for(descs[i], unforced), "untuned");
        assert_ok(save_problem(descs[i], options[i], PATH));
        assert_ok(gemmrt_tuning_load(runtime, PATH));
        assert_string_equal(choice_for(descs[i], unforced), "tiled");
    }
}

TEST(nearby_m_takes_the_entry_above_before_the_one_below)
{
    load(HEADER ENTRY(1000, "split") ENTRY(16, "tiled") ENTRY(32, "general"));
    const struct {
        int64_t m;
        const char *kernel;
    } cases[] = {{7, "untuned"},  {8, "tiled"},     {16, "tiled"},    {17, "general"},
                 {48, "general"}, {49, "untuned"},  {499, "untuned"}, {500, "split"},
                 {1500, "split"}, {1501, "untuned"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(choice_at(cases[i].m), cases[i].kernel);
    }
}

TEST(a_grouped_gemm_is_tuned_by_its_expected_rows)
{
    load(HEADER PROBE "m=8 batch=4 grouped=contiguous" F16 " kernel=tiled us=1\n");
    gemmrt_gemm_desc desc = f16_desc(4096, 64, 128);
    desc.flags = GEMMRT_GROUPED;
    desc.batch = 4;
    assert_string_equal(choice_for(desc, (gemmrt_plan_options){0}), "untuned");
    desc.expected_group_rows = 7;
    assert_string_equal(choice_for(desc, (gemmrt_plan_options){0}), "tiled");
}

TEST(the_nearest_entry_wins_and_then_the_latest)
{
    load(HEADER ENTRY(16, "general") ENTRY(16, "tiled") ENTRY(100, "general"));
    assert_string_equal(choice_at(16), "tiled");
    assert_string_equal(choice_at(20), "tiled");
    load(HEADER ENTRY(16, "split") ENTRY(128, "tiled"));
    assert_string_equal(choice_at(16), "split");
    assert_string_equal(choice_at(90), "general");
}

TEST(options_outrank_the_file)
{
    load(HEADER ENTRY(16, "split"));
    gemmrt_gemm_desc desc = f16_desc(16, 64, 128);
    const gemmrt_plan_options options[] = {{.flags = GEMMRT_PLAN_IGNORE_TUNING},
                                           {.flags = GEMMRT_PLAN_NO_WORKSPACE},
                                           {.kernel = "tiled"}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        assert_string_equal(choice_for(desc, options[i]), "untuned");
    }
}

TEST(a_load_reaches_plans_that_were_cached)
{
    gemmrt_gemm_desc desc = f16_desc(16, 64, 128);
    gemmrt_gemm_args args = fake_args();
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    assert_string_equal(probe->last_kernel, "tiled");
    load(HEADER ENTRY(16, "general"));
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    assert_string_equal(probe->last_kernel, "general");
}

static void expect_success_of(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(stale_and_unknown_entries_fall_back_with_a_logged_reason)
{
    const char *const cases[][2] = {
        {HEADER ENTRY(16, "retired"), "not retired as tuned for m=16: no kernel 'retired'"},
        {HEADER ENTRY(16, "huge"), "does not fit"},
        {HEADER PROBE "m=16" F16 " sparse=2:4 kernel=tiled us=1\n", "know the field sparse"},
        {HEADER "plugin=other arch=probe units=8 m=16" F16 " kernel=tiled us=1\n", "no tuning"},
        {HEADER "plugin=probe arch=older units=8 m=16" F16 " kernel=tiled us=1\n", "no tuning"},
        {HEADER "plugin=probe arch=probe units=9 m=16" F16 " kernel=tiled us=1\n", "no tuning"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(cases[i][0]);
        pid_t child = fork();
        if (child == 0) {
            setenv("GEMMRT_LOG", "1", 1);
            bool fell_back = freopen("log", "w", stderr) &&
                             gemmrt_tuning_load(runtime, PATH) == GEMMRT_OK &&
                             strcmp(choice_at(16), "untuned") == 0 && fflush(stderr) == 0;
            _exit(!fell_back);
        }
        expect_success_of(child);
        assert_non_null(strstr(text_of("log"), cases[i][1]));
    }
}

TEST(a_save_keeps_what_people_and_later_releases_wrote)
{
#define BY_HAND                                                                                    \
    "\xEF\xBB\xBFgemmrt-tuning 1\r\n  # node 7\r\n\r\nheads=8 kernel=attention us=2\r\n"           \
    "\tkernel=general  m=4" F16 " " PROBE "us=3 \r\n"
#define UNENDED PROBE "m=64" F16 " kernel=tiled us=1"
    load(BY_HAND ENTRY(16, "split") "# merged\n" ENTRY(16, "split") UNENDED);
    assert_string_equal(choice_at(4), "general");
    assert_ok(save(16, "tiled", PATH));
    assert_ok(save(99, "tiled", PATH));
    assert_string_equal(text_of(PATH),
                        BY_HAND ENTRY(16, "tiled") "# merged\n" UNENDED "\n" ENTRY(99, "tiled"));
}

static void expect_damage(const char *text, size_t bytes, const char *message)
{
    write_bytes(text, bytes);
    assert_invalid(gemmrt_tuning_load(runtime, PATH), message);
    assert_string_equal(choice_at(16), "untuned");
    assert_invalid(save(32, "tiled", PATH), message);
    assert_memory_equal(text_of(PATH), text, bytes + 1);
    assert_int_equal(count_files(false), 1);
}

TEST(a_damaged_file_is_reported_by_line_and_left_alone)
{
#define GOOD HEADER ENTRY(16, "tiled")
    const char *const cases[][2] = {
        {"my notes\n", PATH ", line 1: a tuning file begins with"},
        {"gemmrt-tuning 2\n", "line 1: the format's version is '2'"},
        {GOOD "<<<<<<< HEAD\n", "line 3: '<<<<<<<' is not of the form NAME=VALUE"},
        {GOOD "\n" PROBE "m=32" F16 " kernel=til", "line 4: the field us is missing"},
        {GOOD PROBE F16 " kernel=tiled us=1\n", "line 3: the field m is missing"},
        {GOOD "n=1 " ENTRY(32, "tiled"), "line 3: the field n is given twice"},
        {GOOD ENTRY(-1, "tiled"), "line 3: m is '-1'"},
        {GOOD ENTRY(032, "tiled"), "line 3: m is '032'"},
        {GOOD ENTRY(99999999999999999999, "tiled"), "below 2^31"},
        {GOOD ENTRY(32, ""), "line 3: the field 'kernel' needs"},
        {GOOD ENTRY(32, "\033[2J"), "line 3: the field 'kernel' needs"},
        {GOOD PROBE "m=32" F16 " kernel=tiled us=1,5\n", "line 3: us is '1,5'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_damage(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    }
    char text[2048] = GOOD;
    expect_damage(text, sizeof GOOD + 8, "line 3: it has a zero byte");
    memset(text + strlen(GOOD), '#', 1024);
    expect_damage(text, strlen(text), "line 3: it is longer than 1023");
    assert_int_equal(truncate(PATH, (16 << 20) + 1), 0);
    assert_invalid(gemmrt_tuning_load(runtime, PATH), "16 MiB");
}

TEST(the_environment_names_a_file_that_must_be_sound)
{
    setenv("GEMMRT_TUNING", PATH, 1);
    assert_fails(create_runtime(PROBE_FILE), GEMMRT_UNAVAILABLE, "GEMMRT_TUNING: cannot open");
    write_text(HEADER "?\n");
    assert_invalid(create_runtime(PROBE_FILE), "GEMMRT_TUNING: " PATH ", line 2");
    write_text(HEADER ENTRY(16, "tiled"));
    assert_ok(create_runtime(PROBE_FILE));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    assert_string_equal(choice_at(16), "tiled");
}

TEST(bad_arguments_create_nothing)
{
    gemmrt_plan *plan = NULL;
    gemmrt_gemm_desc desc = f16_desc(16, 64, 128);
    assert_ok(gemmrt_plan_gemm(device, &desc, NULL, &plan));
    assert_invalid(gemmrt_tuning_save(plan, NAN, PATH), "microseconds");
    assert_invalid(gemmrt_tuning_save(plan, -1, PATH), "microseconds");
    assert_invalid(gemmrt_tuning_save(plan, 1, NULL), "path");
    gemmrt_plan_destroy(plan);
    gemmrt_quantize_desc other = gemmrt_make_quantize_desc(4, 128, GEMMRT_F16, GEMMRT_F8_E4M3FN);
    assert_ok(gemmrt_plan_quantize(device, &other, NULL, &plan));
    assert_invalid(gemmrt_tuning_save(plan, 1, PATH), "GEMM");
    gemmrt_plan_destroy(plan);
    assert_invalid(save(0, NULL, PATH), "empty");
    assert_fails(save(16, NULL, "absent/" PATH), GEMMRT_UNAVAILABLE, "absent/" PATH);
    assert_int_equal(count_files(false), 0);

    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_invalid(gemmrt_tuning_load(runtime, "pipe"), "not a regular file");
    assert_invalid(save(16, NULL, "pipe"), "not a regular file");
}

TEST(a_save_follows_a_link_and_keeps_the_mode)
{
    struct stat facts;
    write_text("");
    assert_int_equal(chmod(PATH, 0640), 0);
    assert_int_equal(symlink(PATH, "link"), 0);
    assert_ok(save(16, "tiled", "link"));
    assert_string_equal(text_of(PATH), HEADER ENTRY(16, "tiled"));
    assert_int_equal(stat(PATH, &facts), 0);
    assert_int_equal(facts.st_mode & ACCESSPERMS, 0640);
}

TEST(a_failed_write_loses_nothing_and_leaves_nothing)
{
    write_text(HEADER ENTRY(16, "tiled"));
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){32, 32});
        _exit(save(32, "tiled", PATH) != GEMMRT_UNAVAILABLE ||
              save(32, "tiled", "new") != GEMMRT_UNAVAILABLE);
    }
    expect_success_of(child);
    assert_string_equal(text_of(PATH), HEADER ENTRY(16, "tiled"));
    assert_int_equal(count_files(false), 1);
}

/* Saves its own share of M, and after each save loads the file and plans with it. */
static void *save_share(void *saver)
{
    bool failed = false;
    for (int64_t i = 0; i < SAVES_EACH; i++) {
        int64_t m = 1 + i * SAVERS + (intptr_t)saver;
        failed |= save(m, "tiled", PATH) != GEMMRT_OK ||
                  gemmrt_tuning_load(runtime, PATH) != GEMMRT_OK ||
                  save(m, NULL, PATH) != GEMMRT_OK;
    }
    return (void *)(intptr_t)failed;
}

static void expect_every_share(void)
{
    char wanted[SAVERS * SAVES_EACH * 128] = HEADER;
    for (int m = 1; m <= SAVERS * SAVES_EACH; m++) {
        size_t length = strlen(wanted);
        snprintf(wanted + length, sizeof wanted - length,
                 PROBE "m=%d" F16 " kernel=tiled us=1.50\n", m);
    }
    assert_string_equal(text_of(PATH), wanted);
    assert_int_equal(count_files(false), 1);
}

TEST(eight_processes_save_one_file)
{
    pid_t children[SAVERS];
    for (intptr_t i = 0; i < SAVERS; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            _exit(save_share((void *)i) != NULL);
        }
    }
    for (int i = 0; i < SAVERS; i++) {
        expect_success_of(children[i]);
    }
    expect_every_share();
}

TEST(eight_threads_save_and_load_one_file)
{
    pthread_t threads[SAVERS];
    probe->records = false;
    for (intptr_t i = 0; i < SAVERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, save_share, (void *)i), 0);
    }
    for (int i = 0; i < SAVERS; i++) {
        void *failed = NULL;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    expect_every_share();
}

static int clean_up(void **state)
{
    count_files(true);
    return close_probe(state);
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, open_probe, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(saved_choices_are_sorted_replaced_and_used),
        IN_FOLDER(every_part_of_a_problem_is_in_its_key),
        IN_FOLDER(nearby_m_takes_the_entry_above_before_the_one_below),
        IN_FOLDER(a_grouped_gemm_is_tuned_by_its_expected_rows),
        IN_FOLDER(the_nearest_entry_wins_and_then_the_latest),
        IN_FOLDER(options_outrank_the_file),
        IN_FOLDER(a_load_reaches_plans_that_were_cached),
        IN_FOLDER(stale_and_unknown_entries_fall_back_with_a_logged_reason),
        IN_FOLDER(a_save_keeps_what_people_and_later_releases_wrote),
        IN_FOLDER(a_damaged_file_is_reported_by_line_and_left_alone),
        IN_FOLDER(the_environment_names_a_file_that_must_be_sound),
        IN_FOLDER(bad_arguments_create_nothing),
        IN_FOLDER(a_save_follows_a_link_and_keeps_the_mode),
        IN_FOLDER(a_failed_write_loses_nothing_and_leaves_nothing),
        IN_FOLDER(eight_processes_save_one_file),
        IN_FOLDER(eight_threads_save_and_load_one_file),
    };
    char folder[] = "/tmp/gemmrt-tuning-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        return EXIT_FAILURE;
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
