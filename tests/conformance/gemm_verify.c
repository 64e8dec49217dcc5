#include "gemm_verify.h"

#include "formats.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct element_place {
    int64_t entry;
    int64_t row;
    int64_t col;
} element_place;

typedef struct element_reference {
    double value;
    double bound; /* on the error before the rounding to D's dtype */
} element_reference;

typedef struct findings {
    int64_t checked;
    int64_t wrong;
    element_place first;
    element_place last;
    double first_value;
    element_reference first_reference;
    double worst_share;
} findings;

#define EPILOGUE_ERROR 0x1p-21

static double sum_error(const gemm_spec *spec)
{
    /* With one non-zero product in a sum, a narrow accumulator has nothing to lose. */
    bool narrow = is_fp8(spec->input) && spec->data == DATA_NORMAL;
    return product_error(narrow ? SUMS_NARROW : SUMS_TRUNCATED, spec->k);
}

static element_reference reference_at(const gemm_problem *problem, element_place place)
{
    const gemmrt_gemm_desc *desc = &problem->desc;
    int64_t pair =
        (problem->a.pattern_of[(place.entry * desc->m) + place.row] * problem->b.pattern_count) +
        problem->b.pattern_of[(place.entry * desc->n) + place.col];
    double c = 0.0;
    double bias = 0.0;
    if (problem->beta != 0.0F) {
        c = problem->beta * load_element(desc->c.dtype, problem->c.expected,
                                         matrix_index(&desc->c, place.entry, place.row, place.col));
    }
    if (desc->bias.dtype != GEMMRT_DTYPE_NONE) {
        bias = load_element(desc->bias.dtype, problem->bias.expected,
                            matrix_index(&desc->bias, place.entry, 0, place.col));
    }
    element_reference reference = {(problem->alpha * problem->products[pair].value) + c + bias,
                                   0.0};
    if (!is_exact(problem->spec->data) && isfinite(reference.value)) {
        reference.bound = (sum_error(problem->spec) * fabs((double)problem->alpha) *
                           problem->products[pair].magnitude) +
                          (EPILOGUE_ERROR * (fabs(c) + fabs(bias)));
    }
    return reference;
}

/* Whether `value` is the rounding of a number within the bound. */
static bool is_acceptable(gemmrt_dtype dtype, double value, element_reference reference)
{
    if (isnan(reference.value)) {
        return isnan(value);
    }
    if (reference.bound == 0.0) {
        return value == round_to(dtype, reference.value);
    }
    return value >= round_to(dtype, reference.value - reference.bound) &&
           value <= round_to(dtype, reference.value + reference.bound);
}

static void judge_element(const gemm_problem *problem, const buffer *d, element_place place,
                          findings *found)
{
    gemmrt_dtype dtype = problem->desc.d.dtype;
    int64_t index = matrix_index(&problem->desc.d, place.entry, place.row, place.col);
    double value = load_element(dtype, d->actual, index);
    element_reference reference = reference_at(problem, place);
    found->checked++;
    if (!is_acceptable(dtype, value, reference)) {
        if (found->wrong++ == 0) {
            found->first = place;
            found->first_value = value;
            found->first_reference = reference;
        }
        found->last = place;
    } else if (reference.bound > 0.0 && isfinite(value)) {
        double error = fabs(value - reference.value) - (spacing_at(dtype, value) / 2.0);
        if (error > found->worst_share * reference.bound) {
            found->worst_share = error / reference.bound;
        }
    }
}

/* Copies a row to the expected image, so that the images then differ only by stray writes. */
static void adopt_row(const gemmrt_gemm_desc *desc, const buffer *d, int64_t entry, int64_t row)
{
    int64_t bytes = (int64_t)gemmrt_dtype_size(desc->d.dtype);
    int64_t run = desc->d.stride_col == 1 ? desc->n : 1;
    for (int64_t col = 0; col < desc->n; col += run) {
        int64_t offset = matrix_index(&desc->d, entry, row, col) * bytes;
        memcpy(d->expected + offset, d->actual + offset, (size_t)(run * bytes));
    }
}

static void name_place(char *text, const gemmrt_gemm_desc *desc, element_place place)
{
    if (desc->batch > 0) {
        append(text, NAME_BYTES, "[%" PRId64 "]", place.entry);
    }
    append(text, NAME_BYTES, "[%" PRId64 ",%" PRId64 "]", place.row, place.col);
}

static void report_wrong(const gemm_problem *problem, const buffer *d, const findings *found)
{
    gemmrt_dtype dtype = problem->desc.d.dtype;
    char first[NAME_BYTES] = "D";
    char last[NAME_BYTES] = "D";
    name_place(first, &problem->desc, found->first);
    name_place(last, &problem->desc, found->last);
    int64_t bytes = (int64_t)gemmrt_dtype_size(dtype);
    int64_t index =
        matrix_index(&problem->desc.d, found->first.entry, found->first.row, found->first.col);
    const uint8_t poison[] = {d->poison, d->poison, d->poison, d->poison};
    bool unwritten = memcmp(d->actual + (index * bytes), poison, (size_t)bytes) == 0;
    case_fail("%" PRId64 " of %" PRId64 " elements are wrong: %s is %.9g%s, not %.9g +- %.2g; "
              "the last is %s",
              found->wrong, found->checked, first, found->first_value,
              unwritten ? " (unwritten)" : "", round_to(dtype, found->first_reference.value),
              found->first_reference.bound, last);
}

bool gemm_verify(const gemm_problem *problem, gemm_output *output)
{
    const gemm_spec *spec = problem->spec;
    if (output->verified && buffer_matches(&output->d)) {
        return true;
    }
    findings found = {0};
    for (int64_t entry = 0; entry < at_least_one(spec->batch); entry++) {
        row_range range = problem->groups.active[entry];
        for (int64_t row = range.begin; row < range.end; row += at_least_one(spec->row_step)) {
            for (int64_t col = 0; col < spec->n; col++) {
                judge_element(problem, &output->d, (element_place){entry, row, col}, &found);
            }
            adopt_row(&problem->desc, &output->d, entry, row);
        }
    }
    if (found.wrong > 0) {
        report_wrong(problem, &output->d, &found);
    } else if (spec->data == DATA_NORMAL) {
        note_error_share(spec->input, found.worst_share);
    }
    output->verified = buffer_check_no_stray_write(&output->d) && found.wrong == 0;
    return output->verified;
}

bool gemm_verify_same_bits(const gemm_output *output, const char *other)
{
    int64_t first = 0;
    int64_t count = buffer_differences(&output->d, &first);
    if (count > 0) {
        case_fail("%" PRId64 " bytes of D differ from %s, first byte %" PRId64, count, other,
                  first);
    }
    return count == 0;
}
