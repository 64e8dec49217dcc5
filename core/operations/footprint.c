/* Two elements coincide when a sum of strides, each taken a bounded number of times, equals a
 * distance. Both overlap checks search for such a sum. */
#include "footprint.h"

#include "common/integer_math.h"

#define LARGEST_FOOTPRINT (INT64_C(1) << 60)
#define LONGEST_SUM (2 * AXIS_COUNT + 1)
#define SEARCH_STEPS 4096

struct term {
    int64_t stride;
    int64_t most; /* it is taken from 0 to `most` times */
};

struct sum {
    struct term terms[LONGEST_SUM]; /* by rising stride */
    int count;
};

bool measure_footprint(struct footprint *footprint)
{
    footprint->bytes = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        if (footprint->axes[i].extent == 0) {
            return true;
        }
    }
    int64_t elements = 1;
    for (int i = 0; i < AXIS_COUNT; i++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(footprint->axes[i].extent - 1, footprint->axes[i].stride,
                                   &reach) ||
            __builtin_add_overflow(elements, reach, &elements)) {
            return false;
        }
    }
    return !__builtin_mul_overflow(elements, footprint->element_bytes, &footprint->bytes) &&
           footprint->bytes <= LARGEST_FOOTPRINT;
}

struct footprint array_footprint(int64_t count, int64_t element_bytes)
{
    return (struct footprint){element_bytes, {{1, 0}, {count, 1}, {1, 0}}, count * element_bytes};
}

static void add_term(struct sum *sum, int64_t stride, int64_t most)
{
    if (stride == 0 || most == 0) {
        return;
    }
    int place = sum->count++;
    for (; place > 0 && sum->terms[place - 1].stride > stride; place--) {
        sum->terms[place] = sum->terms[place - 1];
    }
    sum->terms[place] = (struct term){stride, most};
}

/* Joins a term to the one below it where together they reach every multiple of the lower stride. */
static void join_terms(struct sum *sum)
{
    int kept = 0;
    for (int i = 1; i < sum->count; i++) {
        struct term *lower = &sum->terms[kept];
        struct term upper = sum->terms[i];
        int64_t ratio = upper.stride / lower->stride;
        if (upper.stride % lower->stride == 0 && ratio <= lower->most + 1) {
            lower->most += ratio * upper.most;
        } else {
            sum->terms[++kept] = upper;
        }
    }
    sum->count = (int)min(sum->count, kept + 1);
}

/* Depth first from the largest stride, trying only counts that leave a reachable remainder. */
static bool can_reach(struct sum *sum, int64_t target)
{
    join_terms(sum);
    if (sum->count == 0 || target <= 0) {
        return target == 0;
    }
    int64_t reach_below[LONGEST_SUM] = {0};
    for (int i = 1; i < sum->count; i++) {
        reach_below[i] = reach_below[i - 1] + sum->terms[i - 1].stride * sum->terms[i - 1].most;
    }
    int64_t remainder[LONGEST_SUM];
    int64_t taken[LONGEST_SUM];
    int level = sum->count - 1;
    remainder[level] = target;
    taken[level] = min(sum->terms[level].most, target / sum->terms[level].stride);
    for (int step = 0; step < SEARCH_STEPS && level < sum->count; step++) {
        int64_t left = remainder[level] - taken[level] * sum->terms[level].stride;
        if (taken[level] < 0 || left > reach_below[level]) {
            level++;
        } else if (level == 0 || left == 0) {
            return true;
        } else {
            taken[level--]--;
            remainder[level] = left;
            taken[level] = min(sum->terms[level].most, left / sum->terms[level].stride);
        }
    }
    return false;
}

bool overlaps_itself(const struct footprint *footprint)
{
    if (footprint->bytes == 0) {
        return false;
    }
    /* `first` is the first axis along which the two elements differ: by 1 or more steps forward.
     * Along later axes they differ by any number of steps in either direction. */
    for (int first = 0; first < AXIS_COUNT; first++) {
        struct axis lead = footprint->axes[first];
        if (lead.extent == 1) {
            continue;
        }
        struct sum sum = {.count = 0};
        int64_t target = -lead.stride;
        add_term(&sum, lead.stride, lead.extent - 2);
        for (int i = first + 1; i < AXIS_COUNT; i++) {
            struct axis axis = footprint->axes[i];
            add_term(&sum, axis.stride, 2 * (axis.extent - 1));
            target += axis.stride * (axis.extent - 1);
        }
        if (can_reach(&sum, target)) {
            return true;
        }
    }
    return false;
}

static void add_axes(struct sum *sum, const struct footprint *footprint)
{
    for (int i = 0; i < AXIS_COUNT; i++) {
        struct axis axis = footprint->axes[i];
        if (axis.extent > 1) {
            add_term(sum, axis.stride * footprint->element_bytes, axis.extent - 1);
        }
    }
}

bool footprints_overlap(const struct footprint *a, uintptr_t a_address, const struct footprint *b,
                        uintptr_t b_address)
{
    /* A byte of `a`, counted from its start, meets a byte of `b`, counted from its end. */
    uintptr_t distance = b_address + (uintptr_t)b->bytes - 1 - a_address;
    if (a->bytes == 0 || b->bytes == 0 || distance > (uintptr_t)(a->bytes + b->bytes - 2)) {
        return false;
    }
    struct sum sum = {.count = 0};
    add_term(&sum, 1, a->element_bytes + b->element_bytes - 2);
    add_axes(&sum, a);
    add_axes(&sum, b);
    return can_reach(&sum, (int64_t)distance);
}
