/* The key is the descriptor as the caller wrote it, so a hit skips its validation. Entries are
 * counted references, so one may be evicted while another thread executes it. */
#include "cache.h"

#include "common/integer_math.h"
#include "core/operations/problem_features.h"
#include "core/runtime/runtime.h"
#include "core/tuning/tuning.h"
#include "locks.h"
#include "plan.h"

#include <stdlib.h>
#include <string.h>

#define SET_BITS 9
#define SET_COUNT (1U << SET_BITS)
#define WAYS 8

/* It has no padding. Only the bytes up to the end of the operation's descriptor count. */
struct key {
    uint64_t operation;
    uint64_t tuning_generation;
    gemmrt_plan_options options; /* without the pointer to the kernel's name */
    union any_desc desc;
};

struct entry {
    atomic_int references;
    struct key key;
    char forced_kernel[KERNEL_NAME_BYTES];
    gemmrt_plan plan;
};

struct way {
    uint64_t hash;
    struct entry *entry;
};

struct plan_cache {
    struct way sets[SET_COUNT][WAYS]; /* each from the latest used to the oldest */
};

/* What a call looks for. */
struct lookup {
    struct key key;
    size_t key_bytes;
    const char *forced_kernel; /* NULL if none */
    uint64_t hash;
    size_t set;
};

struct plan_cache *create_plan_cache(void)
{
    return calloc(1, sizeof(struct plan_cache));
}

static void drop_reference(struct entry *entry)
{
    if (entry && atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1) {
        release_plan(&entry->plan);
        free(entry);
    }
}

void destroy_plan_cache(struct plan_cache *cache)
{
    for (size_t set = 0; set < SET_COUNT; set++) {
        for (size_t way = 0; way < WAYS; way++) {
            drop_reference(cache->sets[set][way].entry);
        }
    }
    free(cache);
}

static uint64_t hash_key(const struct key *key, size_t bytes)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = 0;
    for (size_t offset = 0; offset < bytes; offset += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + offset, sizeof word);
        hash = (hash << 5U | hash >> 59U) + word * golden_ratio;
    }
    return (hash ^ hash >> 32U) * golden_ratio;
}

static bool matches(const struct way *way, const struct lookup *lookup)
{
    const struct entry *entry = way->entry;
    if (!entry || way->hash != lookup->hash ||
        memcmp(&entry->key, &lookup->key, lookup->key_bytes) != 0) {
        return false;
    }
    bool was_forced = entry->forced_kernel[0] != '\0';
    return lookup->forced_kernel
               ? was_forced && strcmp(entry->forced_kernel, lookup->forced_kernel) == 0
               : !was_forced;
}

/* Overwrites the way at `place`, by moving those before it back. */
static void put_first(struct way *set, size_t place, struct way first)
{
    for (; place > 0; place--) {
        set[place] = set[place - 1];
    }
    set[0] = first;
}

static struct entry *find_entry(struct plan_cache *cache, const struct lookup *lookup)
{
    struct way *set = cache->sets[lookup->set];
    struct entry *found = NULL;
    lock_table(lookup->set);
    for (size_t place = 0; place < WAYS && !found; place++) {
        if (matches(&set[place], lookup)) {
            found = set[place].entry;
            atomic_fetch_add_explicit(&found->references, 1, memory_order_relaxed);
            put_first(set, place, set[place]);
        }
    }
    unlock_table(lookup->set);
    return found;
}

/* Threads that miss together each add an entry; the spare ones age out. */
static gemmrt_status add_entry(const struct operation *operation, gemmrt_device *device,
                               const struct lookup *lookup, struct entry **added)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry) {
        return FAIL_NO_MEMORY();
    }
    gemmrt_plan_options options = lookup->key.options;
    options.kernel = lookup->forced_kernel;
    gemmrt_status status = build_plan(operation, device, &lookup->key.desc, &options, &entry->plan);
    if (status != GEMMRT_OK) {
        free(entry);
        return status;
    }
    const char *forced = options.kernel ? options.kernel : "";
    memcpy(entry->forced_kernel, forced, strlen(forced) + 1);
    entry->key = (struct key){0};
    memcpy(&entry->key, &lookup->key, lookup->key_bytes);
    atomic_init(&entry->references, 2); /* the cache's and the caller's */

    struct way *set = device->cache->sets[lookup->set];
    lock_table(lookup->set);
    struct entry *oldest = set[WAYS - 1].entry;
    put_first(set, WAYS - 1, (struct way){lookup->hash, entry});
    unlock_table(lookup->set);
    drop_reference(oldest);
    *added = entry;
    return GEMMRT_OK;
}

static gemmrt_status make_lookup(const struct operation *operation, const void *desc,
                                 const gemmrt_plan_options *theirs, const struct call *call,
                                 struct lookup *lookup)
{
    gemmrt_plan_options *options = &lookup->key.options;
    lookup->key_bytes = offsetof(struct key, desc) + operation->desc_type.size;
    lookup->key.operation = operation->kind;
    TRY(read_sized(&operation->desc_type, desc, &lookup->key.desc));
    TRY(read_options(theirs, options));
    lookup->forced_kernel = options->kernel;
    options->kernel = NULL;

    /* More alignment than was asked for goes unused, so that results do not vary with addresses. */
    uintptr_t addresses = join_aligned_addresses(operation, call) |
                          (uintptr_t)max(options->alignment, PLAIN_ALIGNMENT);
    options->alignment = (uint32_t)(addresses & -addresses);
    if (!(options->flags & GEMMRT_PLAN_NO_WORKSPACE)) {
        options->workspace_limit = call->workspace.bytes;
    }
    return GEMMRT_OK;
}

gemmrt_status run_cached(const struct operation *operation, gemmrt_device *device, const void *desc,
                         const gemmrt_plan_options *options, const void *args)
{
    struct call call;
    struct lookup lookup;
    TRY(require(device, "device"));
    TRY(read_call(operation, args, &call));
    TRY(make_lookup(operation, desc, options, &call, &lookup));
    lookup.key.tuning_generation = tuning_generation(device->runtime);
    lookup.hash = hash_key(&lookup.key, lookup.key_bytes);
    lookup.set = (size_t)(lookup.hash >> (64U - SET_BITS));

    struct entry *entry = find_entry(device->cache, &lookup);
    if (!entry) {
        TRY(add_entry(operation, device, &lookup, &entry));
    }
    gemmrt_status status = execute_call(&entry->plan, &call);
    drop_reference(entry);
    return status;
}
