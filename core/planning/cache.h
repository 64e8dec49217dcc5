/* A device's bounded cache of plans, behind the one-call functions. */
#ifndef GEMMRT_CORE_PLAN_CACHE_H
#define GEMMRT_CORE_PLAN_CACHE_H

#include "core/operations/problem.h"

struct plan_cache;

/* NULL for lack of memory. */
struct plan_cache *create_plan_cache(void);
void destroy_plan_cache(struct plan_cache *cache);

gemmrt_status run_cached(const struct operation *operation, gemmrt_device *device, const void *desc,
                         const gemmrt_plan_options *options, const void *args);

#endif
