#include "random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t next_random(void)
{
    static uint64_t seed;
    static uint64_t drawn;
    if (drawn == 0) {
        const char *text = getenv("GEMMRT_TEST_SEED");
        seed = text != NULL ? strtoull(text, NULL, 10) : 1;
        printf("GEMMRT_TEST_SEED=%" PRIu64 " repeats this run\n", seed);
    }
    return random_at(seed, drawn++);
}
