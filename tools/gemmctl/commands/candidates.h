/* A device's candidates for a problem, kept beyond the library's callback. */
#ifndef GEMMCTL_CANDIDATES_H
#define GEMMCTL_CANDIDATES_H

#include "measure/operation.h"

typedef struct candidate_list {
    gemmrt_candidate **items; /* cheapest first, and the refused ones last */
    size_t count;
} candidate_list;

/* Call free_candidates whatever the status. */
gemmrt_status list_candidates(candidate_list *list, const device *target, const task *job,
                              const gemmrt_plan_options *plan_options, gemmrt_search search);
void free_candidates(candidate_list *list);

/* Adds a plan's choice, unless the search has found it too. Returns its position. */
size_t include_candidate(candidate_list *list, const gemmrt_candidate *choice);

bool is_refused(const gemmrt_candidate *candidate);
int widest_kernel_name(const candidate_list *list);

#endif
