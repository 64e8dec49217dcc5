#include "run_operand.h"

#include "common/float_formats.h"
#include "formats/checkpoint.h"
#include "measure/layouts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static outcome refuse_tensor(const run_operand *operand, const stored_tensor *stored,
                             const char *requirement)
{
    note("%s: '%s' is %s; %s", operand->role, stored->entry->name,
         type_of_tensor(stored->entry).text, requirement);
    list_tensors(&stored->file, stored->entry->name);
    return BAD_INPUT;
}

/* Opens the first tensor that has one of the names which `name_of` gives. */
static outcome find_companion(const run_operand *operand, char *(*name_of)(const char *, size_t),
                              stored_tensor *found)
{
    outcome result = DONE;
    char *name = NULL;
    for (size_t attempt = 0; result == DONE && found->entry == NULL &&
                             (name = name_of(operand->stored.entry->name, attempt)) != NULL;
         attempt++) {
        result = find_beside(&operand->stored, name, found);
        free(name);
    }
    return result;
}

static outcome find_scales(run_operand *operand)
{
    const tensor *entry = operand->stored.entry;
    outcome result = find_companion(operand, scale_name, &operand->stored_scale);
    if (result != DONE || operand->stored_scale.entry != NULL || is_packed(entry)) {
        return result;
    }
    if (ends_with(entry->name, ".weight") || entry->rank == 3) {
        /* Without its scales, a checkpoint's weight would give a result that is quietly wrong. */
        return refuse_tensor(operand, &operand->stored,
                             "its weight_scale_inv is missing, as are weight_scale and scale; name "
                             "its scales with --a-scale or --b-scale");
    }
    note("%s: found no '%s_scale_inv', so the values are used unscaled", operand->role,
         entry->name);
    return DONE;
}

/* Packed integers can have zero points, another order or another width, which only the tensors
 * beside them show. */
static outcome check_packing(const run_operand *operand)
{
    stored_tensor other = {.entry = NULL};
    char *fault = NULL;
    char *name = stated_shape_name(operand->stored.entry->name);
    outcome result = find_companion(operand, modifier_name, &other);
    if (other.entry != NULL) {
        fault = format_text("gemmrt cannot apply its '%s'", other.entry->name);
    } else if (result == DONE && name != NULL) {
        result = find_beside(&operand->stored, name, &other);
        int64_t cols = other.entry != NULL ? read_stated_cols(&other.file, other.entry) : 0;
        if (cols != 0 && cols != operand->cols) {
            fault = format_text("as 4-bit values that is K = %" PRId64 ", but '%s' gives %" PRId64,
                                operand->cols, name, cols);
        }
    }
    result = fault != NULL ? refuse_tensor(operand, &operand->stored, fault) : result;
    safetensors_close(&other.file);
    free(fault);
    free(name);
    return result;
}

int64_t operand_value_bytes(const run_operand *operand)
{
    return gemmrt_matrix_bytes(&operand->matrix, operand->rows, operand->cols, 1);
}

int64_t operand_scale_bytes(const run_operand *operand)
{
    return gemmrt_scale_bytes(&operand->scale, operand->rows, operand->cols, 1);
}

static bool has_its_own_scales(const run_operand *operand)
{
    bool own = false;
    char *name = NULL;
    for (size_t i = 0; !own && (name = scale_name(operand->stored.entry->name, i)) != NULL; i++) {
        own = strcmp(name, operand->stored_scale.entry->name) == 0;
        free(name);
    }
    return own;
}

/* Says which blocks it took. */
static outcome read_scales(const run_operand *operand, const operand_request *request,
                           const weight_form *form, scale_reading *found)
{
    const stored_tensor *stored = &operand->stored_scale;
    const char *option = strcmp(operand->role, "A") == 0 ? "--a-block" : "--b-block";
    if (scale_dtype_of(stored->entry) == GEMMRT_DTYPE_NONE) {
        return refuse_tensor(operand, stored,
                             "scales are F32, BF16 or F16, or e8m0 as F8_E8M0 or U8");
    }
    *found = read_weight_scale(form, stored->entry, false, request->block);
    const char *axes = request->transposed ? ", with N before K" : "";
    /* A checkpoint's own scales have the axes of their weight, whether they are named or found. */
    if (request->transposed && has_its_own_scales(operand)) {
        scale_reading turned = read_weight_scale(form, stored->entry, true, request->block);
        if (turned.certainty >= found->certainty) {
            *found = turned;
            axes = ", with K before N";
        }
    }
    if (found->certainty == SCALE_REFUSED) {
        char *requirement =
            format_text("%s %s%s%s", format_name(form->dtype), found->remark,
                        form->dtype == GEMMRT_F4_E2M1 ? "" : "; state another block with ",
                        form->dtype == GEMMRT_F4_E2M1 ? "" : option);
        refuse_tensor(operand, stored, requirement);
        free(requirement);
        return BAD_INPUT;
    }
    int64_t rows = found->layout.block_mn;
    int64_t cols = found->layout.block_k;
    note("%s: using the scales '%s', %s, from %s, for blocks of %" PRId64 "x%" PRId64 "%s",
         operand->role, stored->entry->name, type_of_tensor(stored->entry).text, stored->file.path,
         rows > 0 ? rows : operand->rows, cols > 0 ? cols : operand->cols, axes);
    if (found->certainty == SCALE_DOUBTFUL) {
        note("%s: warning: %s; if this one is meant, state %s %" PRId64 "x%" PRId64, operand->role,
             found->remark, option, rows, cols);
    }
    return DONE;
}

static outcome load_scales(run_operand *operand, const operand_request *request,
                           const weight_form *form)
{
    scale_reading stored = {.certainty = SCALE_REFUSED};
    mapping mapped;
    outcome result = read_scales(operand, request, form, &stored);
    if (result == DONE) {
        result = map_tensor(&operand->stored_scale.file, operand->stored_scale.entry, &mapped);
    }
    if (result != DONE) {
        return result;
    }
    const gemmrt_scale *from = &stored.layout;
    gemmrt_scale *to = &operand->scale;
    gemmrt_dtype dtype = scale_dtype_of(operand->stored_scale.entry);
    *to = describe_scales(operand->rows, operand->cols, from->block_mn, from->block_k);
    if (is_4bit(form->dtype)) {
        *to = gemmrt_scale_blocks(from->block_mn, from->block_k, operand->cols);
        to->dtype = dtype;
    }
    int64_t bytes = operand_scale_bytes(operand);
    operand->scales = allocate((size_t)bytes, 1);
    for (int64_t row = 0; row < stored.counts.rows && bytes > 0; row++) {
        for (int64_t col = 0; col < stored.counts.cols; col++) {
            /* The mapping may be misaligned. */
            union {
                float wide;
                uint16_t narrow;
            } element = {0};
            int64_t index = max(request->expert, 0) * from->stride_batch + row * from->stride_mn +
                            col * from->stride_k;
            memcpy(&element, (const char *)mapped.data + index * dtype_bytes(dtype),
                   (size_t)dtype_bytes(dtype));
            store_element(to->dtype, operand->scales, row * to->stride_mn + col * to->stride_k,
                          load_element(dtype, &element, 0));
        }
    }
    unmap_tensor(&mapped);
    return DONE;
}

static const char *find_layout_fault(const operand_request *request, const weight_form *form,
                                     bool is_a)
{
    if (is_a && (form->stacked || is_4bit(form->dtype))) {
        return "A has two axes, and 8 bits or more";
    }
    if (is_4bit(form->dtype) && request->transposed) {
        return "4-bit weights are packed along K, so leave out --b-layout kn";
    }
    if (request->expert >= 0 && !form->stacked) {
        return "it has no axis of experts, so leave out --expert";
    }
    if (request->expert < 0 ? form->extents.matrices != 1
                            : request->expert >= form->extents.matrices) {
        return "its first axis counts experts; choose one of them, from 0, with --expert";
    }
    return NULL;
}

/* Turns `form` to [rows, K]. */
static outcome load_matrix(run_operand *operand, const operand_request *request, weight_form *form)
{
    const char *fault = identify_weight(operand->stored.entry, operand->stored_scale.entry, form);
    fault =
        fault != NULL ? fault : find_layout_fault(request, form, strcmp(operand->role, "A") == 0);
    if (fault != NULL) {
        return refuse_tensor(operand, &operand->stored, fault);
    }
    if (request->transposed) {
        turn_weight(form);
    }
    operand->rows = form->extents.rows;
    operand->cols = form->extents.cols;
    operand->matrix = request->transposed ? gemmrt_col_major(form->dtype, operand->rows)
                                          : gemmrt_row_major(form->dtype, operand->cols);
    tensor matrix = *operand->stored.entry;
    matrix.bytes /= (uint64_t)form->extents.matrices;
    matrix.offset += matrix.bytes * (uint64_t)max(request->expert, 0);
    outcome result = map_tensor(&operand->stored.file, &matrix, &operand->mapped);
    operand->values = operand->mapped.data;
    return result == DONE && is_4bit(form->dtype) ? check_packing(operand) : result;
}

outcome operand_open(run_operand *operand, const char *role, const operand_request *request)
{
    *operand = (run_operand){.role = role};
    weight_form form;
    outcome result = open_tensor(&operand->stored, request->source);
    if (result != DONE) {
        return result;
    }
    if (request->scale_source != NULL) {
        result = open_tensor(&operand->stored_scale, request->scale_source);
    } else if (is_fp8(operand->stored.entry->dtype) || is_packed(operand->stored.entry)) {
        result = find_scales(operand);
    }
    if (result == DONE) {
        result = load_matrix(operand, request, &form);
    }
    if (result == DONE && operand->stored_scale.entry != NULL) {
        result = load_scales(operand, request, &form);
    }
    return result;
}

void operand_close(run_operand *operand)
{
    free(operand->scales);
    free(operand->converted);
    unmap_tensor(&operand->mapped);
    safetensors_close(&operand->stored_scale.file);
    safetensors_close(&operand->stored.file);
}

void operand_require_scale(run_operand *operand)
{
    if (operand->scales == NULL) {
        operand->scale = gemmrt_scale_per_tensor();
        operand->scales = allocate(1, sizeof(float));
        store_element(GEMMRT_F32, operand->scales, 0, 1.0F);
    }
}

outcome operand_convert(run_operand *operand, gemmrt_dtype encoding)
{
    operand_require_scale(operand);
    gemmrt_convert_desc desc = {.size = sizeof desc,
                                .rows = operand->rows,
                                .cols = operand->cols,
                                .in = operand->matrix,
                                .out = operand->matrix,
                                .in_scale = operand->scale,
                                .out_scale = operand->scale};
    desc.out.dtype = encoding;
    float *scales = allocate((size_t)operand_scale_bytes(operand), 1);
    int64_t inexact = 0;
    operand->converted = allocate((size_t)operand_value_bytes(operand), 1);
    outcome result = outcome_of(gemmrt_convert(&desc, operand->values, operand->scales,
                                               operand->converted, scales, &inexact),
                                operand->role);
    free(operand->scales);
    operand->scales = scales;
    operand->values = operand->converted;
    operand->matrix = desc.out;
    if (result == DONE && inexact == 0) {
        note("%s: converted from %s to %s, exactly", operand->role,
             gemmrt_dtype_name(desc.in.dtype), gemmrt_dtype_name(encoding));
    } else if (result == DONE) {
        note("%s: converted from %s to %s; %" PRId64 " tiny values were rounded", operand->role,
             gemmrt_dtype_name(desc.in.dtype), gemmrt_dtype_name(encoding), inexact);
    }
    return result;
}
