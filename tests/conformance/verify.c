#include "verify.h"

#include "formats.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHOWN_RUNS = 6 };

typedef struct findings {
    const problem *problem;
    const buffer *result;
    int64_t checked;
    int64_t wrong;
    int64_t unwritten;
    int64_t nans;
    bool *wrong_rows; /* in any entry; allocated with the first wrong element */
    bool *wrong_cols;
    element_place first;
    element_place last;
    double first_value;
    estimate first_reference;
    double worst_excess; /* of a wrong element, as a multiple of its bound */
    double worst_share;  /* of a right one */
} findings;

/* Whether `value` is the rounding of a number within the bound. */
static bool is_acceptable(gemmrt_dtype dtype, double value, estimate reference)
{
    if (isinf(reference.bound)) {
        return true;
    }
    if (isnan(reference.value)) {
        return isnan(value);
    }
    if (reference.bound == 0.0) {
        return value == round_to(dtype, reference.value);
    }
    return value >= round_to(dtype, reference.value - reference.bound) &&
           value <= round_to(dtype, reference.value + reference.bound);
}

/* The error beyond the result's own rounding, as a share of the bound; 0 if that means nothing. */
static double error_share(gemmrt_dtype dtype, double value, estimate reference)
{
    if (reference.bound == 0.0 || !isfinite(value)) {
        return 0.0;
    }
    return (fabs(value - reference.value) - (spacing_at(dtype, value) / 2.0)) / reference.bound;
}

static void note_wrong(findings *found, element_place place, double value, estimate reference)
{
    const result_matrix *result = &found->problem->result;
    gemmrt_dtype dtype = result->layout.dtype;
    if (found->wrong++ == 0) {
        found->wrong_rows = case_alloc((size_t)result->shape.rows, sizeof(bool));
        found->wrong_cols = case_alloc((size_t)result->shape.cols, sizeof(bool));
        found->first = place;
        found->first_value = value;
        found->first_reference = reference;
    }
    found->last = place;
    found->wrong_rows[place.row] = found->wrong_cols[place.col] = true;
    uint8_t poison[sizeof(float)];
    memset(poison, found->result->poison, sizeof poison);
    int64_t index = matrix_index(&result->layout, place.entry, place.row, place.col);
    bool unwritten = memcmp(found->result->actual + bytes_of(dtype, index), poison,
                            (size_t)bytes_of(dtype, 1)) == 0;
    found->unwritten += unwritten;
    found->nans += !unwritten && isnan(value);
    found->worst_excess = fmax(found->worst_excess, error_share(dtype, value, reference));
}

static void judge_element(findings *found, element_place place)
{
    const problem *self = found->problem;
    const gemmrt_matrix *layout = &self->result.layout;
    double value = load_element(layout->dtype, found->result->actual,
                                matrix_index(layout, place.entry, place.row, place.col));
    estimate reference = self->kind->reference_at(self, place);
    found->checked++;
    if (!is_acceptable(layout->dtype, value, reference)) {
        note_wrong(found, place, value, reference);
    } else if (self->error_label[0] != '\0') {
        found->worst_share = fmax(found->worst_share, error_share(layout->dtype, value, reference));
    }
}

/* Copies a row to the expected image, so that the images then differ only by stray writes. */
static void adopt_row(const result_matrix *result, const buffer *memory, int64_t entry, int64_t row)
{
    const gemmrt_matrix *layout = &result->layout;
    int64_t run = layout->stride_col == 1 ? result->shape.cols : 1;
    for (int64_t col = 0; col < result->shape.cols; col += run) {
        int64_t offset = bytes_of(layout->dtype, matrix_index(layout, entry, row, col));
        memcpy(memory->expected + offset, memory->actual + offset,
               (size_t)bytes_of(layout->dtype, run));
    }
}

static void append_place(char *text, const result_matrix *result, element_place place)
{
    append(text, TEXT_BYTES, "%s", result->name);
    if (result->shape.batch > 0) {
        append(text, TEXT_BYTES, "[%" PRId64 "]", place.entry);
    }
    append(text, TEXT_BYTES, "[%" PRId64 ",%" PRId64 "]", place.row, place.col);
}

/* Such as "; 24 of 40 rows: 0-7 16-31". The pattern often names the tile or the lane at fault. */
static void append_runs(char *text, const char *axis, const bool *marked, int64_t count)
{
    char runs[NAME_BYTES] = "";
    int64_t total = 0;
    int run_count = 0;
    for (int64_t index = 0; index < count; index++) {
        bool begins = marked[index] && (index == 0 || !marked[index - 1]);
        bool ends = marked[index] && (index == count - 1 || !marked[index + 1]);
        total += marked[index];
        run_count += begins;
        if (run_count <= SHOWN_RUNS && (begins || ends)) {
            append(runs, sizeof runs, "%s%" PRId64, begins ? " " : "-", index);
        }
    }
    append(text, TEXT_BYTES, "; %" PRId64 " of %" PRId64 " %s:%s%s", total, count, axis, runs,
           run_count > SHOWN_RUNS ? " ..." : "");
}

static void report_findings(const findings *found, const char *complaint)
{
    const problem *self = found->problem;
    const result_matrix *result = &self->result;
    char text[TEXT_BYTES] = "";
    append(text, sizeof text, "%" PRId64 " of %" PRId64 " elements %s: ", found->wrong,
           found->checked, complaint);
    append_place(text, result, found->first);
    append(text, sizeof text, " is %.9g, not %.9g +- %.2g; the last is ", found->first_value,
           round_to(result->layout.dtype, found->first_reference.value),
           found->first_reference.bound);
    append_place(text, result, found->last);
    append_runs(text, "rows", found->wrong_rows, result->shape.rows);
    append_runs(text, "columns", found->wrong_cols, result->shape.cols);
    if (found->unwritten + found->nans > 0) {
        append(text, sizeof text, "; %" PRId64 " unwritten, %" PRId64 " NaN", found->unwritten,
               found->nans);
    }
    if (found->worst_excess > 0.0) {
        append(text, sizeof text, "; up to %.3g times the bound", found->worst_excess);
    }
    if (self->kind->explain != NULL) {
        self->kind->explain(self, found->wrong_rows, text, sizeof text);
    }
    case_fail("%s", text);
}

bool verify(const problem *self, run_output *out)
{
    const result_matrix *result = &self->result;
    if (options.launch_only || (out->verified && buffer_matches(&out->result))) {
        out->verified = true;
        return true;
    }
    findings found = {.problem = self, .result = &out->result};
    for (int64_t entry = 0; entry < at_least_one(result->shape.batch); entry++) {
        row_range range =
            result->active != NULL ? result->active[entry] : (row_range){0, result->shape.rows};
        for (int64_t row = range.begin; row < range.end; row += at_least_one(result->row_step)) {
            for (int64_t col = 0; col < result->shape.cols; col++) {
                judge_element(&found, (element_place){entry, row, col});
            }
            adopt_row(result, &out->result, entry, row);
        }
    }
    if (found.wrong > 0) {
        report_findings(&found, "are wrong");
    } else if (self->error_label[0] != '\0') {
        note_error_share(self->error_label, found.worst_share);
    }
    out->verified = buffer_check_no_stray_write(&out->result) && found.wrong == 0;
    return out->verified;
}

bool verify_same_bits(const problem *self, const run_output *out, row_range rows, const char *other)
{
    const result_matrix *result = &self->result;
    gemmrt_dtype dtype = result->layout.dtype;
    if (options.launch_only || buffer_matches(&out->result)) {
        return true;
    }
    findings found = {.problem = self, .result = &out->result};
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t col = 0; col < result->shape.cols; col++, found.checked++) {
            int64_t index = matrix_index(&result->layout, 0, row, col);
            double value = load_element(dtype, out->result.actual, index);
            double before = load_element(dtype, out->result.expected, index);
            if (encode(dtype, value) != encode(dtype, before)) {
                note_wrong(&found, (element_place){0, row, col}, value, (estimate){before, 0.0});
            }
        }
    }
    if (found.wrong > 0) {
        char complaint[NAME_BYTES] = "";
        append(complaint, sizeof complaint, "differ from %s", other);
        report_findings(&found, complaint);
        return false;
    }
    if (rows.end - rows.begin < result->shape.rows) {
        return true;
    }
    for (int64_t row = rows.begin; row < rows.end; row++) {
        adopt_row(result, &out->result, 0, row);
    }
    return buffer_check_no_stray_write(&out->result);
}
