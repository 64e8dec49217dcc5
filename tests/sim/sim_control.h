/* How a test steers the simulated gfx942 device and reads what happened on it.
 *
 * The stand-in libamdhip64.so.6 exports these functions. A test that links it (meson: sim_dep)
 * shares it with the plugin, whose dlopen finds the copy that is already loaded. Any thread may
 * call them. Work runs at the moment it is enqueued, so nothing here needs a wait. */
#ifndef GEMMRT_SIM_CONTROL_H
#define GEMMRT_SIM_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/* ---- Settings ---- */

typedef struct {
    const char *kernel;
    uint32_t grid[3];  /* in workgroups */
    uint32_t block[3]; /* in threads */
    uint32_t lds_bytes;
    uint32_t vector_registers; /* VGPRs and AGPRs, as allocated */
} sim_launch;

/* `workgroup` is x + grid[0] * (y + grid[1] * z). It must not call the simulator. */
typedef bool sim_workgroup_filter(const sim_launch *launch, uint64_t workgroup, void *user);

typedef struct {
    int device_count;      /* GEMMRT_SIM_DEVICES, default 1; 0 is a runtime without a GPU */
    int compute_units;     /* GEMMRT_SIM_CUS, default 304 */
    int xcds;              /* 8; reported from version 7 on */
    int runtime_version;   /* GEMMRT_SIM_VERSION, default 60342134, which is 6.3 */
    char architecture[64]; /* GEMMRT_SIM_ARCH, default "gfx942:sramecc+:xnack-" */
    uint64_t seed;         /* GEMMRT_SIM_SEED: the order of workgroups and of waves */
    uint64_t max_wave_instructions; /* a wave that runs longer is reported as hung */
    sim_workgroup_filter *filter;   /* NULL runs every workgroup */
    void *filter_user;
    /* For a kernel that consumes the output of workgroups that were filtered out: a store of an
     * undefined value is dropped, and is not a fault. */
    bool drop_undefined_stores;
    bool quiet; /* do not print faults on stderr */
} sim_settings;

sim_settings sim_get_settings(void);
void sim_set_settings(const sim_settings *settings);

/* Restores the environment's settings; clears the fault, the counters and injected errors. */
void sim_reset(void);

/* ---- Faults ---- */

typedef enum {
    SIM_FAULT_NONE,
    SIM_FAULT_OPCODE,        /* an instruction or a mode that is not modelled */
    SIM_FAULT_WAIT,          /* a register or LDS byte used before its s_waitcnt */
    SIM_FAULT_LDS_RACE,      /* two waves touch an LDS byte with no barrier between, one writing */
    SIM_FAULT_UNINITIALIZED, /* a store, address or branch depends on something never written */
    SIM_FAULT_BOUNDS,        /* outside an allocation, the LDS or the kernel's registers */
    SIM_FAULT_SCOPE,         /* data passed through memory without the right scope or order */
    SIM_FAULT_HANG,
    SIM_FAULT_TRAP,
    SIM_FAULT_WAIT_STATES, /* from sim_check_wait_states only */
} sim_fault_kind;

typedef struct {
    sim_fault_kind kind;
    char message[1024]; /* the cause, kernel, workgroup, wave and instruction */
} sim_fault;

/* The first fault ends its launch. As on a GPU, the launch call itself succeeds; every later wait,
 * copy and launch fails, until sim_reset. */
sim_fault sim_get_fault(void);

/* Checks every path of a code object's kernel, or with NULL of all its kernels, without running
 * any. */
sim_fault sim_check_wait_states(const void *image, const char *kernel_name);

/* ---- Counters ---- */

typedef enum {
    SIM_CLASS_SALU,
    SIM_CLASS_CONTROL, /* branches, waits, barriers, s_nop, s_setprio */
    SIM_CLASS_SMEM,
    SIM_CLASS_VALU, /* every vector ALU instruction but MFMA */
    SIM_CLASS_MFMA,
    SIM_CLASS_LDS,
    SIM_CLASS_VMEM,
    SIM_CLASS_COUNT,
} sim_class;

/* How far ahead of the s_waitcnt that retires them vector loads are issued, in MFMA instructions of
 * the same wave. */
typedef struct {
    uint64_t loads;
    uint64_t min_mfmas; /* 0 without loads */
    uint64_t total_mfmas;
} sim_load_lead;

/* Sums over all waves. A CU has one LDS and four matrix cores, so the LDS is busy for
 * lds_cycles / (mfma_cycles / 4) of the MFMA time. */
typedef struct {
    uint64_t instructions[SIM_CLASS_COUNT];
    uint64_t packed_f32_instructions; /* of the VALU ones; they cannot overlap an MFMA */
    uint64_t barriers;
    uint64_t mfma_cycles;
    uint64_t lds_cycles; /* conflicts included */
    uint64_t lds_conflict_cycles;
    uint64_t lds_bytes;
    uint64_t bytes_loaded; /* by each lane that is in range, and by scalar loads */
    uint64_t bytes_stored;
    uint64_t narrow_stores;   /* instructions that store less than 16 bytes a lane */
    sim_load_lead wide_loads; /* 16 bytes a lane */
    sim_load_lead narrow_loads;
} sim_counts;

typedef struct {
    char kernel[256];
    sim_launch launch;
    uint64_t workgroups_run;
    uint64_t waves_run;
    sim_counts total;
    /* The loop that ran most MFMAs, or most instructions if there is no MFMA; an inner loop with
     * half of its outer loop's is preferred. All zero if no loop repeated. */
    sim_counts hot_loop;
    uint64_t hot_loop_iterations; /* summed over waves */
    /* These are the most of any wave. Its epilogue is all after its last MFMA or barrier. */
    uint64_t scalar_waits_before_vector_load;
    uint64_t epilogue_instructions;
    uint64_t epilogue_scalar_loads;
} sim_report;

enum { SIM_REPORTS_KEPT = 16 };

/* Launches since sim_reset. */
uint64_t sim_launch_count(void);

/* Launch number `index` since sim_reset, or NULL unless it is among the last SIM_REPORTS_KEPT. */
const sim_report *sim_get_report(uint64_t index);

typedef struct {
    uint64_t bytes_loaded;
    uint64_t bytes_stored;
} sim_traffic;

/* What kernels moved since sim_reset, in the allocation that holds `device_pointer`. */
sim_traffic sim_get_traffic(const void *device_pointer);

/* ---- Memory ----
 * The host cannot dereference a device pointer. An allocation of any size costs only the pages
 * that are copied to or touched by a kernel; hipMemset touches none. */

/* Counts the bytes of the range that a copy, a memset or a kernel has written, and, unless `flags`
 * is NULL, sets flags[i] to 1 or 0 for each. With a filter, that shows which tiles were computed.
 */
size_t sim_written_bytes(const void *device_pointer, size_t size, uint8_t *flags);

/* ---- Driver errors and leaks ---- */

/* After `successes` more calls, the HIP function of that name returns `error`, once; a NULL name
 * counts the calls of every function that can fail. From outside the process, use
 * GEMMRT_SIM_FAIL=name:successes:error. */
void sim_inject_error(const char *function, int successes, int error);

/* Whether the injected error is still to come. */
bool sim_error_pending(void);

/* Allocations, modules, streams, events and graphs that have not been released. */
size_t sim_live_objects(void);

#pragma GCC visibility pop

#endif
