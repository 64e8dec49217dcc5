/* The state of a running workgroup and its waves.
 *
 * A memory instruction takes effect at once, and its result registers are then barred until the
 * s_waitcnt that covers it.
 *
 * Compilers do read undefined registers, and kernels load padding only to mask it, so reading is no
 * fault. Instead, every register and LDS byte has a twin that starts with the opposite bits, and an
 * instruction with an undefined operand runs on both. A bit is undefined for as long as the two
 * differ, and it is a fault once that reaches memory, an address, EXEC or a branch. */
#ifndef SIM_MACHINE_WAVE_H
#define SIM_MACHINE_WAVE_H

#include "machine/memory.h"

enum { MAX_WAVES = 16, LDS_BYTES = 65536, QUEUE_CAPACITY = 64 };

typedef enum { QUEUE_VMEM, QUEUE_LDS, QUEUE_SMEM, QUEUE_COUNT } queue_kind;

/* A register's state has a byte for each queue, which counts the loads to it, and two flags. */
enum {
    STATE_PENDING = 0xFFFFFF,
    STATE_UNDEFINED = 1 << 24, /* without it, the twin is out of date */
    STATE_FRESH = 1 << 25,     /* neither copy has been filled with junk yet */
};

/* A point in one wave's execution. */
typedef struct {
    uint64_t clock; /* instructions so far; 0 is "never" */
    uint32_t epoch; /* barriers so far */
    uint32_t wave;
} moment;

typedef struct {
    uint64_t active;
    int parts; /* two for the read2 and write2 forms; 0 if the LDS is not touched */
    int size;
    enum { LDS_READ, LDS_WRITE, LDS_ATOMIC, LDS_FROM_MEMORY } kind;
    lanes address[2];
} lds_footprint;

/* A memory instruction that no s_waitcnt has covered yet. */
typedef struct {
    instruction *in;
    moment issued;
    uint64_t mfmas_before;
    uint32_t first_store, end_store;
    lds_footprint lds;
} pending;

typedef struct {
    uint64_t issued, retired;
    pending entries[QUEUE_CAPACITY];
} wait_queue;

typedef struct {
    uint8_t bytes[LDS_BYTES], twin[LDS_BYTES];
    uint8_t readers[LDS_BYTES], writers[LDS_BYTES]; /* since the last barrier */
    uint32_t size;
    bool touched;
} local_memory;

struct wave {
    register_file registers, twin;
    uint32_t state[REGISTER_COUNT];
    wait_queue queues[QUEUE_COUNT];
    struct workgroup *group;
    uint32_t index;
    enum { WAVE_RUNNING, WAVE_AT_BARRIER, WAVE_ENDED } status;
    instruction *current, *next;
    uint64_t clock, mfmas;
    uint64_t early_scalar_waits; /* before the first vector load */
    struct {
        uint64_t clock, scalar_loads;
    } epilogue_start;                  /* at the latest MFMA or barrier */
    const instruction *undefined_load; /* the latest, as a hint in messages */
};

typedef struct workgroup {
    const sim_settings *settings;
    uint64_t id;
    uint32_t epoch, wave_count;
    local_memory lds;
    wave waves[MAX_WAVES];
} workgroup;

/* Ends the launch; `w` may be NULL. */
_Noreturn void raise_fault(const wave *w, sim_fault_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline moment now(const wave *w)
{
    return (moment){w->clock, w->group->epoch, w->index};
}

static inline void restart_epilogue(wave *w)
{
    w->epilogue_start.clock = w->clock;
    w->epilogue_start.scalar_loads = w->queues[QUEUE_SMEM].issued;
}

/* Runs until a barrier or the end. */
void run_wave(wave *w);

/* Row `row` of a vector operand, as the twin has it. */
const lanes *twin_row(const wave *w, const operand *vector, int row);

/* Faults if the operand has undefined bits in an active lane; `use` is such as "the address". */
void require_defined(const wave *w, const operand *source, const char *use);

/* Writes a loaded row to the active lanes; `twin` is NULL if the row is defined. */
void deliver_row(wave *w, int reg, const lanes *row, const lanes *twin);
void deliver_scalar(wave *w, int reg, uint32_t value, uint32_t twin);

/* Bars the instruction's results. The caller adds what else has to wait to the entry. */
pending *issue(wave *w, instruction *in, queue_kind kind);

/* Retires the oldest instructions until `remaining` are left. */
void retire(wave *w, queue_kind kind, uint64_t remaining);

#endif
