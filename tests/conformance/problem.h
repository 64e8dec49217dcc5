/* An operation with one result matrix, its inputs on the device and its reference on the host, for
 * any number of runs. The checks know a problem only in this form. */
#ifndef CONFORMANCE_PROBLEM_H
#define CONFORMANCE_PROBLEM_H

#include "harness.h"
#include "kernels.h"
#include "layout.h"
#include "operations.h"

typedef struct problem problem;

typedef struct element_place {
    int64_t entry;
    int64_t row;
    int64_t col;
} element_place;

/* A number that is known only to lie within `bound` of `value`. An infinite bound allows NaN. */
typedef struct estimate {
    double value;
    double bound;
} estimate;

/* What differs between the calls of one problem. */
typedef struct call {
    uint8_t *result;
    void *workspace;
    uint64_t workspace_bytes;
    gemmrt_stream stream;
    int64_t first_row; /* the call leaves out the rows before it */
} call;

typedef struct problem_kind {
    /* The problem lasts until the case ends. One that the device refuses ends the case. */
    problem *(*create)(const void *spec);
    any_args (*bind)(const problem *self, call site);
    /* Of an element before its rounding to the result's dtype. */
    estimate (*reference_at)(const problem *self, element_place place);
    /* Optional: appends to a failure's text what the wrong rows have in common. */
    void (*explain)(const problem *self, const bool *wrong_rows, char *text, size_t capacity);
} problem_kind;

typedef struct result_matrix {
    const char *name;
    gemmrt_matrix layout;
    matrix_style style;
    extents shape;
    looseness loose;
    const row_range *active; /* for each entry; NULL for all rows */
    int64_t row_step;        /* if not 0, only the rows at its multiples are checked */
    const buffer *initial;   /* what it holds before a call; NULL for poison */
} result_matrix;

typedef struct problem_input {
    const buffer *memory;
    bool is_weights; /* GEMMRT_PLAN_CONSTANT_WEIGHTS covers it */
} problem_input;

enum { MOST_INPUTS = 12 };

struct problem {
    const problem_kind *kind;
    const void *spec;
    any_desc desc;
    problem_request request;
    kernel_list kernels;
    result_matrix result;
    problem_input inputs[MOST_INPUTS];
    size_t input_count;
    char error_label[NAME_BYTES]; /* under which the worst error is reported; empty for none */
};

/* A result, and the workspace of the call that writes it. */
typedef struct run_output {
    buffer result;
    buffer workspace;
    bool verified; /* result.expected holds a result that has passed */
} run_output;

typedef void (*check_fn)(const problem *self);

/* Adds a case that creates the problem and checks it. Copies the name and the spec. */
void add_problem_case(const char *name, size_level size, const problem_kind *kind, check_fn check,
                      const void *spec, size_t spec_bytes);

/* The same problem with other data. */
const problem *problem_twin(const problem *self);

/* It leaves out a buffer of no bytes. */
void add_input(problem *self, const buffer *memory, bool is_weights);

/* Poisoned, and not uploaded. */
buffer result_buffer(const result_matrix *result);
run_output output_create(const problem *self);

/* Gives the result what it holds before a call. */
void reset_result(const problem *self, const run_output *out, gemmrt_stream stream);

/* Poisons the output for a run of `kernel`. */
call prepare_call(const problem *self, run_output *out, const listed_kernel *kernel,
                  gemmrt_stream stream);
gemmrt_status execute_call(const problem *self, const gemmrt_plan *plan, call site);

/* Waits for the run and downloads the result. */
void collect(const run_output *out, gemmrt_stream stream);

void check_inputs_unchanged(const problem *self);

#endif
