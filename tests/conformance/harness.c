#include "harness.h"

#include "report.h"
#include "support/random.h"

#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { GPU_KERNEL_SECONDS = 20, STEP_SECONDS = 120 };

typedef struct test_case {
    char *name;
    size_level size;
    case_fn run;
    void *spec;
} test_case;

typedef struct deferred {
    void (*release)(void *);
    void *resource;
    struct deferred *earlier;
} deferred;

static struct {
    FILE *events;
    gemmrt_runtime *runtime;
    gemmrt_device *device;
    size_level size;
    const group_progress *progress;
    test_case *cases;
    size_t case_count;
    uint64_t seed;
    bool failed;
    deferred *latest;
} harness;

static void emit_list(event_kind kind, const char *format, va_list arguments)
{
    char text[TEXT_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    /* A plugin's words must stay one line of text, on a terminal and in XML. */
    for (char *letter = text; *letter != '\0'; letter++) {
        if (*letter < ' ' || *letter > '~') {
            *letter = '?';
        }
    }
    if (harness.events == NULL) {
        report_event(kind, text);
    } else {
        fprintf(harness.events, "%c%s\n", kind, text);
        fflush(harness.events);
    }
}

PRINTF_LIKE(2) static void emit(event_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit_list(kind, format, arguments);
    va_end(arguments);
}

static size_level default_size(const gemmrt_device_info *facts)
{
    if ((facts->flags & GEMMRT_DEVICE_SIMULATED) != 0) {
        return SIZE_SMALL;
    }
    return facts->platform == GEMMRT_PLATFORM_HOST ? SIZE_MEDIUM : SIZE_LARGE;
}

static void restart_time_limit(unsigned default_seconds)
{
    if (!options.memcheck) {
        alarm(options.timeout_seconds != 0 ? options.timeout_seconds : default_seconds);
    }
}

void append(char *text, size_t capacity, const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, capacity - length, format, arguments);
    va_end(arguments);
}

/* ---- Verdicts ---- */

void case_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit_list(EVENT_FAILURE, format, arguments);
    va_end(arguments);
    harness.failed = true;
}

static _Noreturn void end_as_failed(void)
{
    fail();
    abort(); /* cmocka has jumped away */
}

void case_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit_list(EVENT_FAILURE, format, arguments);
    va_end(arguments);
    end_as_failed();
}

void case_skip(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    emit_list(EVENT_SKIP, format, arguments);
    va_end(arguments);
    skip();
    abort(); /* cmocka has jumped away */
}

bool succeeded(gemmrt_status status, const char *action)
{
    if (status == GEMMRT_OK) {
        return true;
    }
    char message[TEXT_BYTES];
    snprintf(message, sizeof message, "%s", gemmrt_last_error());
    case_fail("%s gave '%s': %s", action, gemmrt_status_name(status), message);
    if (status == GEMMRT_DEVICE_FAULT) {
        _exit(EXIT_FAILURE);
    }
    return false;
}

void require(gemmrt_status status, const char *action)
{
    if (!succeeded(status, action)) {
        end_as_failed();
    }
}

bool kernel_is_wanted(const char *kernel)
{
    return filter_admits(options.kernel_filter, kernel) &&
           tally_find(&harness.progress->lost_kernels, kernel) == NULL;
}

void blame_kernel(const char *kernel)
{
    emit(EVENT_KERNEL, "%s", kernel);
    bool on_gpu = default_size(gemmrt_device_facts(harness.device)) == SIZE_LARGE;
    restart_time_limit(on_gpu ? GPU_KERNEL_SECONDS : STEP_SECONDS);
}

void note_error_share(const char *label, double share)
{
    emit(EVENT_ERROR_SHARE, "%g %s", share, label);
}

/* ---- A case's resources ---- */

gemmrt_runtime *test_runtime(void)
{
    return harness.runtime;
}

gemmrt_device *test_device(void)
{
    return harness.device;
}

uint64_t case_seed(void)
{
    return harness.seed;
}

void change_case_seed(void)
{
    harness.seed = random_at(harness.seed, 0);
}

void case_defer(void (*release)(void *), void *resource)
{
    deferred *entry = allocated(malloc(sizeof *entry));
    *entry = (deferred){release, resource, harness.latest};
    harness.latest = entry;
}

void *case_alloc(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        case_skip("the host has too little memory");
    }
    case_defer(free, memory);
    return memory;
}

/* ---- Running a group ---- */

size_level size_for_work(const char *name, double work)
{
    if (work > 0x1p30) {
        return SIZE_LARGE;
    }
    if (work > 0x1p25) {
        return SIZE_MEDIUM;
    }
    return hash_text(name) % 5 == 0 ? SIZE_QUICK : SIZE_SMALL;
}

void add_case(const char *name, size_level size, case_fn run, const void *spec, size_t spec_bytes)
{
    if (!filter_admits(options.case_filter, name)) {
        return;
    }
    test_case added = {allocated(strdup(name)), size, run, NULL};
    if (spec != NULL) {
        added.spec = memcpy(allocated(malloc(spec_bytes)), spec, spec_bytes);
    }
    harness.cases = allocated(reallocarray(harness.cases, harness.case_count + 1, sizeof added));
    harness.cases[harness.case_count++] = added;
}

static void run_case(void **state)
{
    /* cmocka would carry on after a crash, in a process that can no longer be trusted. */
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t index = 0; index < COUNT_OF(crashes); index++) {
        signal(crashes[index], SIG_DFL);
    }
    const test_case *running = *state;
    harness.seed = random_at(options.seed, hash_text(running->name));
    harness.failed = false;
    emit(EVENT_CASE, "%s", running->name);
    restart_time_limit(STEP_SECONDS);
    if (running->size > harness.size) {
        case_skip("needs --size %s", size_name(running->size));
    }
    running->run(running->spec);
    assert_false(harness.failed);
}

static int end_case(void **state)
{
    (void)state;
    while (harness.latest != NULL) {
        deferred *entry = harness.latest;
        harness.latest = entry->earlier;
        entry->release(entry->resource);
        free(entry);
    }
    emit(EVENT_CASE_END, "%s", "");
    return 0;
}

void harness_run_group(const case_group *group, const group_progress *progress)
{
    harness.progress = progress;
    group->add_cases();
    struct CMUnitTest *tests = allocated(calloc(harness.case_count + 1, sizeof *tests));
    size_t count = 0;
    for (size_t index = progress->next_case; index < harness.case_count; index++) {
        tests[count++] = (struct CMUnitTest){.name = harness.cases[index].name,
                                             .test_func = run_case,
                                             .teardown_func = end_case,
                                             .initial_state = &harness.cases[index]};
    }
    _cmocka_run_group_tests(group->name, tests, count, NULL, NULL);
    free(tests);
    for (size_t index = 0; index < harness.case_count; index++) {
        free(harness.cases[index].name);
        free(harness.cases[index].spec);
    }
    harness.case_count = 0;
    emit(EVENT_GROUP_END, "%s", "");
}

/* ---- Opening the device ---- */

static void emit_repeat_options(void)
{
    char text[TEXT_BYTES] = "";
    if (options.plugin != NULL) {
        append(text, sizeof text, " --plugin '%s'", options.plugin);
    }
    if (harness.device != NULL) {
        append(text, sizeof text, " --device %s --size %s", gemmrt_device_facts(harness.device)->id,
               size_name(harness.size));
    } else if (options.device != NULL) {
        append(text, sizeof text, " --device '%s'", options.device);
    }
    if (options.seed != 1) {
        append(text, sizeof text, " --seed %llu", (unsigned long long)options.seed);
    }
    if (options.repeats != DEFAULT_REPEATS) {
        append(text, sizeof text, " --repeats %u", options.repeats);
    }
    if (options.search != GEMMRT_SEARCH_KERNELS) {
        append(text, sizeof text, " --search %s", search_name(options.search));
    }
    emit(EVENT_REPEAT, "%s%s%s", text, options.memcheck ? " --memcheck" : "",
         options.launch_only ? " --launch-only" : "");
}

/* Gives why the device does not open, or NULL. */
static const char *open_device(bool *is_absent)
{
    gemmrt_runtime_options runtime_options = {.size = sizeof runtime_options,
                                              .plugin_path = options.plugin};
    if (gemmrt_runtime_create(&runtime_options, &harness.runtime) != GEMMRT_OK) {
        return gemmrt_last_error();
    }
    const char *id = options.device;
    if (options.plugin != NULL) {
        gemmrt_plugin_info plugin = {.size = sizeof plugin};
        if (gemmrt_describe_plugin(harness.runtime, 0, &plugin) != GEMMRT_OK) {
            return gemmrt_last_error();
        }
        if (plugin.state != GEMMRT_PLUGIN_READY) {
            *is_absent = plugin.state == GEMMRT_PLUGIN_NO_DEVICE;
            return plugin.reason;
        }
        id = id != NULL ? id : plugin.name;
    }
    if (gemmrt_get_device(harness.runtime, id, &harness.device) != GEMMRT_OK) {
        return gemmrt_last_error();
    }
    return NULL;
}

bool harness_open(FILE *events)
{
    harness.events = events;
    restart_time_limit(STEP_SECONDS);
    emit_repeat_options();
    /* A tuning file must not change what is tested, nor these variables how cmocka runs. */
    unsetenv("GEMMRT_TUNING");
    unsetenv("CMOCKA_MESSAGE_OUTPUT");
    unsetenv("CMOCKA_TEST_ABORT");
    cmocka_set_message_output(CM_OUTPUT_TAP);
    /* Test runners set MALLOC_PERTURB_, which would touch every page of the sparse operands. */
    mallopt(M_PERTURB, 0);

    bool is_absent = false;
    const char *problem = open_device(&is_absent);
    if (problem != NULL) {
        emit(EVENT_CASE, "open");
        emit(is_absent && options.if_present ? EVENT_SKIP : EVENT_FAILURE, "no device to test: %s",
             problem);
        emit(EVENT_CASE_END, "%s", "");
        return false;
    }
    const gemmrt_device_info *facts = gemmrt_device_facts(harness.device);
    harness.size = options.size != SIZE_AUTO ? options.size : default_size(facts);
    emit_repeat_options();
    emit(EVENT_DEVICE, "gemmrt %s on %s (%s), size %s, seed %llu%s", gemmrt_version(), facts->id,
         facts->name, size_name(harness.size), (unsigned long long)options.seed,
         options.launch_only ? "; results are not judged" : "");
    return true;
}

void harness_close(void)
{
    gemmrt_runtime_destroy(harness.runtime);
    free(harness.cases);
    memset(&harness, 0, sizeof harness);
}
