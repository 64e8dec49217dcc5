#include "candidates.h"

#include <stdlib.h>
#include <string.h>

bool is_refused(const gemmrt_candidate *candidate)
{
    return (candidate->flags & GEMMRT_CANDIDATE_REFUSED) != 0;
}

static bool ranks_before(const gemmrt_candidate *a, const gemmrt_candidate *b)
{
    return !is_refused(a) &&
           (is_refused(b) || a->estimated_microseconds < b->estimated_microseconds);
}

/* One allocation holds the candidate and its strings. */
static gemmrt_candidate *copy_candidate(const gemmrt_candidate *candidate)
{
    size_t kernel_bytes = strlen(candidate->kernel) + 1;
    size_t note_bytes = strlen(candidate->note) + 1;
    gemmrt_candidate *copy = allocate(1, sizeof *copy + kernel_bytes + note_bytes);
    char *strings = (char *)(copy + 1);
    *copy = *candidate;
    copy->kernel = memcpy(strings, candidate->kernel, kernel_bytes);
    copy->note = memcpy(strings + kernel_bytes, candidate->note, note_bytes);
    return copy;
}

size_t include_candidate(candidate_list *list, const gemmrt_candidate *choice)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i]->kernel, choice->kernel) == 0) {
            return i;
        }
    }
    list->items = reallocate(list->items, list->count + 1, sizeof(gemmrt_candidate *));
    size_t place = list->count++;
    for (; place > 0 && ranks_before(choice, list->items[place - 1]); place--) {
        list->items[place] = list->items[place - 1];
    }
    list->items[place] = copy_candidate(choice);
    return place;
}

static void collect(void *context, const gemmrt_candidate *candidate)
{
    include_candidate(context, candidate);
}

gemmrt_status list_candidates(candidate_list *list, const device *target, const task *job,
                              const gemmrt_plan_options *plan_options, gemmrt_search search)
{
    gemmrt_plan_options unforced = *plan_options;
    unforced.kernel = NULL;
    *list = (candidate_list){0};
    return job->operation->candidates(target->handle, job, &unforced, search, collect, list);
}

void free_candidates(candidate_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
}

int widest_kernel_name(const candidate_list *list)
{
    size_t widest = strlen("kernel");
    for (size_t i = 0; i < list->count; i++) {
        size_t width = strlen(list->items[i]->kernel);
        widest = width > widest ? width : widest;
    }
    return (int)widest;
}
