/* The tuned choices that a runtime has loaded. */
#ifndef GEMMRT_CORE_TUNING_H
#define GEMMRT_CORE_TUNING_H

#include "core/operations/problem.h"
#include "file.h"

/* Loads the file that GEMMRT_TUNING names, if it names one. */
gemmrt_status load_tuning_from_environment(gemmrt_runtime *runtime);
void release_tuning(gemmrt_runtime *runtime);

/* Changes with each load, so that plans cached before it are not used after it. */
uint64_t tuning_generation(const gemmrt_runtime *runtime);

/* The entry for the problem or for a nearby M; NULL if there is none, or the options forbid it. It
 * lives as long as the runtime. */
const struct tuning_entry *find_tuning(const gemmrt_device *device, const struct problem *problem);

#endif
