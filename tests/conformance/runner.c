#include "runner.h"

#include "report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A group is given up when its lost processes have cost this much. A hang is slow to find. */
enum { PATIENCE = 8, COST_OF_CRASH = 1, COST_OF_HANG = 4 };

typedef struct group_run {
    const case_group *group;
    group_progress progress;
    int patience_spent;
    pid_t process;
    FILE *events;
    double start_seconds;
} group_run;

/* How far a process came, by its events. */
typedef struct process_trace {
    bool device_opened;
    bool case_seen;
    bool in_case;
    bool group_ended;
    char kernel[TEXT_BYTES];
} process_trace;

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

static _Noreturn void give_up(const char *action)
{
    perror(action);
    exit(EXIT_FAILURE);
}

static void start_process(group_run *run)
{
    run->events = fdopen(memfd_create("events", MFD_CLOEXEC), "w+");
    if (run->events == NULL) {
        give_up("gemmrt-conformance: memfd_create");
    }
    run->start_seconds = now_seconds();
    run->process = fork();
    if (run->process < 0) {
        give_up("gemmrt-conformance: fork");
    }
    if (run->process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (harness_open(run->events)) {
            harness_run_group(run->group, &run->progress);
        }
        harness_close();
        exit(EXIT_SUCCESS);
    }
}

static process_trace replay_events(group_run *run)
{
    process_trace trace = {0};
    char line[TEXT_BYTES + 2];
    bool readable = fseek(run->events, 0, SEEK_SET) == 0;
    while (readable && fgets(line, sizeof line, run->events) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        event_kind kind = (event_kind)line[0];
        report_event(kind, line + 1);
        trace.device_opened |= kind == EVENT_DEVICE;
        trace.group_ended |= kind == EVENT_GROUP_END;
        if (kind == EVENT_CASE || kind == EVENT_CASE_END) {
            trace.case_seen = true;
            trace.in_case = kind == EVENT_CASE;
            trace.kernel[0] = '\0';
            run->progress.next_case += trace.in_case;
        } else if (kind == EVENT_KERNEL) {
            snprintf(trace.kernel, sizeof trace.kernel, "%.127s", line + 1);
        }
    }
    fclose(run->events);
    return trace;
}

static bool timed_out(int status)
{
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
}

static void report_lost_process(const process_trace *trace, int status)
{
    if (!trace->in_case) {
        report_event(EVENT_CASE, trace->device_opened ? "close" : "open");
    }
    char text[TEXT_BYTES] = "";
    if (timed_out(status)) {
        append(text, sizeof text, "hung: one step passed the time limit (see --timeout)");
    } else if (WIFSIGNALED(status)) {
        append(text, sizeof text, "crashed: %s", strsignal(WTERMSIG(status)));
    } else {
        append(text, sizeof text, "the process ended with status %d", WEXITSTATUS(status));
    }
    report_event(EVENT_FAILURE, text);
}

/* Reports a process that has ended. True if another should take up the rest of its group. */
static bool finish_process(group_run *run, int status, bool *device_opens)
{
    report_begin_group(run->group->name);
    process_trace trace = replay_events(run);
    bool ended_itself = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
    bool finished = trace.device_opened ? trace.group_ended : trace.case_seen;
    bool resume = false;
    if (!ended_itself || !finished) {
        report_lost_process(&trace, status);
        if (trace.kernel[0] != '\0') {
            tally_add(&run->progress.lost_kernels, trace.kernel);
        }
        run->patience_spent += timed_out(status) ? COST_OF_HANG : COST_OF_CRASH;
        resume = trace.in_case && run->patience_spent < PATIENCE;
        if (trace.in_case && !resume) {
            report_event(EVENT_FAILURE, "the rest of this group is not run");
        }
        report_event(EVENT_CASE_END, "");
    }
    report_end_group(now_seconds() - run->start_seconds);
    *device_opens = trace.device_opened;
    return resume;
}

static void run_in_processes(group_run *runs, size_t count)
{
    size_t started = 0;
    unsigned running = 0;
    bool device_opens = true;
    for (;;) {
        while (device_opens && started < count && running < options.jobs) {
            start_process(&runs[started++]);
            running++;
        }
        if (running == 0) {
            return;
        }
        int status = 0;
        pid_t ended = wait(&status);
        if (ended < 0) {
            give_up("gemmrt-conformance: wait");
        }
        for (group_run *run = runs; run < runs + started; run++) {
            if (run->process != ended) {
                continue;
            }
            run->process = 0;
            /* That the device does not open is said once, not by every group. */
            if (device_opens && finish_process(run, status, &device_opens)) {
                start_process(run);
            } else {
                running--;
            }
        }
    }
}

static void run_in_this_process(const group_run *runs, size_t count)
{
    report_begin_group("device");
    bool opened = harness_open(NULL);
    report_end_group(0.0);
    for (size_t index = 0; opened && index < count; index++) {
        double start_seconds = now_seconds();
        report_begin_group(runs[index].group->name);
        harness_run_group(runs[index].group, &runs[index].progress);
        report_end_group(now_seconds() - start_seconds);
    }
    harness_close();
}

int run_groups(const case_group *groups, size_t count)
{
    /* Static, so that a leak checker finds it reachable when a group's process exits. */
    static group_run *runs;
    runs = allocated(calloc(count, sizeof *runs));
    size_t chosen = 0;
    for (size_t index = 0; index < count; index++) {
        if (filter_admits(options.group_filter, groups[index].name)) {
            runs[chosen++].group = &groups[index];
        }
    }
    if (chosen == 0) {
        fprintf(stderr, "gemmrt-conformance: no group matches '%s'; see --list\n",
                options.group_filter);
        return EXIT_USAGE;
    }
    double start_seconds = now_seconds();
    report_start();
    if (options.memcheck) {
        run_in_this_process(runs, chosen);
    } else {
        run_in_processes(runs, chosen);
    }
    return report_finish(now_seconds() - start_seconds);
}
