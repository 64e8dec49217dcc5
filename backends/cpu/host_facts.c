#include "host_facts.h"

#include "common/integer_math.h"
#include "threads.h"

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static void read_model_name(gemmrt_device_info *info)
{
    _Static_assert(sizeof info->name > 127, "the format below reads 127 characters");
    (void)snprintf(info->name, sizeof info->name, "host processor");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) {
        return;
    }
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        found = sscanf(line, "model name : %127[^\n]", info->name) == 1;
    }
    (void)fclose(file);
}

/* The processors on which this process may run. */
static int64_t count_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

void read_host_facts(gemmrt_device_info *info)
{
    struct utsname system;
    read_model_name(info);
    (void)snprintf(info->architecture, sizeof info->architecture, "%.31s",
                   uname(&system) == 0 ? system.machine : "unknown");
    info->compute_units = (int32_t)clamp(count_processors(), 1, MOST_THREADS);
    info->memory_bytes = (uint64_t)max(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), 0);
    info->last_cache_bytes =
        (uint64_t)max(max(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)), 0);
}
