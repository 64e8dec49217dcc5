/* Workgroups run one after another in a shuffled order. Within one, each wave runs up to the next
 * barrier, in an order that changes at every barrier. */
#include "machine/lds.h"
#include "machine/scope.h"
#include "machine/wave_setup.h"

#include <fenv.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

static struct {
    const kernel *kernel;
    sim_fault *fault;
    jmp_buf abandon;
} running;

static workgroup group;

static void append_list(const char *format, va_list values)
{
    char *message = running.fault->message;
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof running.fault->message - used, format, values);
}

static __attribute__((format(printf, 1, 2))) void append(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    append_list(format, values);
    va_end(values);
}

/* The address is the one that llvm-objdump shows. */
static void append_instruction(const char *label, const instruction *in)
{
    append("%s0x%" PRIx64 " `%s`", label, in->address - running.kernel->image->address, in->text);
}

void raise_fault(const wave *w, sim_fault_kind kind, const char *format, ...)
{
    *running.fault = (sim_fault){.kind = kind};
    va_list values;
    va_start(values, format);
    append_list(format, values);
    va_end(values);
    append("\n  in %s", running.kernel->name);
    if (w && w->current) {
        append(", workgroup %" PRIu64 ", wave %u, seed %" PRIu64, group.id, w->index,
               group.settings->seed);
        append_instruction("\n  at ", w->current);
    }
    if (w && w->undefined_load && kind == SIM_FAULT_UNINITIALIZED) {
        append_instruction("\n  the wave last loaded uninitialised data at ", w->undefined_load);
    }
    longjmp(running.abandon, 1);
}

static uint64_t mix(uint64_t value)
{
    value = (value + 1) * 0x9E3779B97F4A7C15;
    return value ^ value >> 29;
}

/* Element `index` of a permutation of 0 to count - 1. Each step is one-to-one on a power of two,
 * and they are repeated until the value is in range. */
static uint64_t shuffled(uint64_t index, uint64_t count, uint64_t seed)
{
    int width = 64 - __builtin_clzll(count);
    uint64_t mask = UINT64_MAX >> (64 - width);
    do {
        uint64_t key = seed;
        for (int round = 0; round < 3; round++) {
            key = mix(key);
            index = (index * (key | 1) + (key >> 32)) & mask;
            index ^= index >> (width + 1) / 2;
        }
    } while (index >= count);
    return index;
}

/* A wave that has ended no longer counts at a barrier, as on the hardware. */
static void run_workgroup(const dispatch *launch, uint64_t id, uint32_t lds_bytes)
{
    group.id = id;
    lds_begin_workgroup(&group.lds, lds_bytes);
    scope_begin_workgroup();
    for (uint32_t i = 0; i < group.wave_count; i++) {
        start_wave(launch, &group, i);
    }
    for (group.epoch = 0;; group.epoch++) {
        uint64_t seed = mix(mix(group.settings->seed) + id) + group.epoch;
        bool waiting = false;
        for (uint32_t i = 0; i < group.wave_count; i++) {
            wave *w = &group.waves[shuffled(i, group.wave_count, seed)];
            if (w->status != WAVE_ENDED) {
                w->status = WAVE_RUNNING;
                run_wave(w);
                waiting |= w->status == WAVE_AT_BARRIER;
            }
        }
        if (!waiting) {
            return;
        }
        lds_pass_barrier(&group);
    }
}

static void keep_most(uint64_t *most, uint64_t count)
{
    *most = count > *most ? count : *most;
}

static void count_ends(sim_report *report)
{
    for (const wave *w = group.waves; w < group.waves + group.wave_count; w++) {
        keep_most(&report->scalar_waits_before_vector_load, w->early_scalar_waits);
        keep_most(&report->epilogue_instructions, w->clock - w->epilogue_start.clock);
        keep_most(&report->epilogue_scalar_loads,
                  w->queues[QUEUE_SMEM].issued - w->epilogue_start.scalar_loads);
    }
}

static void run_grid(const dispatch *launch, sim_report *report)
{
    const sim_settings *settings = group.settings;
    uint64_t count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    prepare_launch(launch);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = shuffled(i, count, settings->seed);
        if (!settings->filter || settings->filter(&report->launch, id, settings->filter_user)) {
            report->workgroups_run++;
            report->waves_run += group.wave_count;
            run_workgroup(launch, id, report->launch.lds_bytes);
            count_ends(report);
        }
    }
}

static void begin_report(const dispatch *launch, sim_report *report)
{
    const kernel *k = launch->kernel;
    *report = (sim_report){
        .launch = {.kernel = report->kernel,
                   .lds_bytes = k->descriptor.lds_bytes + launch->dynamic_lds_bytes,
                   .vector_registers = allocated_vector_registers(k)},
    };
    memcpy(report->kernel, k->name, sizeof report->kernel);
    memcpy(report->launch.grid, launch->grid, sizeof launch->grid);
    memcpy(report->launch.block, launch->block, sizeof launch->block);
    for (size_t i = 0; i < k->code.count; i++) {
        k->code.instructions[i].tally = (tally){0};
    }
}

void run_dispatch(const dispatch *launch, const sim_settings *settings, sim_report *report,
                  sim_fault *fault)
{
    running.kernel = launch->kernel;
    running.fault = fault;
    group.settings = settings;
    group.wave_count = (launch->block[0] * launch->block[1] * launch->block[2] + LANES - 1) / LANES;
    begin_report(launch, report);

    fenv_t callers; /* it may flush subnormals */
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    if (setjmp(running.abandon) == 0) {
        run_grid(launch, report);
    }
    fesetenv(&callers);
    scope_end_launch();
    summarize_tallies(&launch->kernel->code, report);
}
