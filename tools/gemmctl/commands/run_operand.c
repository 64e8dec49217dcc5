#include "run_operand.h"

#include "common/float_formats.h"
#include "formats/checkpoint.h"
#include "measure/operation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Paths and tensor names may both hold colons: cuts `source` after the longest path that exists,
 * or else at its last colon. Returns the tensor's name, which is empty if none is given. */
static const char *cut_source(char *source)
{
    char *end = source + strlen(source);
    char *last = strrchr(source, ':');
    if (last == NULL || access(source, F_OK) == 0) {
        return end;
    }
    for (char *colon = last; colon != NULL;
         colon = memrchr(source, ':', (size_t)(colon - source))) {
        *colon = '\0';
        if (access(source, F_OK) == 0) {
            return colon + 1;
        }
        *colon = ':';
    }
    *last = '\0';
    return last + 1;
}

static outcome refuse_missing(const char *path, const char *name)
{
    if (*name == '\0') {
        note("name a tensor, as in %s:TENSOR", path);
    } else {
        note("%s has no tensor named '%s'", path, name);
    }
    checkpoint model;
    safetensors file = {.path = NULL};
    if (checkpoint_open(&model, path) == DONE && safetensors_open(&file, model.shards[0]) == DONE) {
        list_tensors(&file, name);
    }
    if (model.shard_count > 1) {
        note("that is the first of %zu shards", model.shard_count);
    }
    safetensors_close(&file);
    checkpoint_close(&model);
    return BAD_INPUT;
}

static outcome open_tensor(stored_tensor *stored, const char *source)
{
    char *path = format_text("%s", source);
    const char *name = cut_source(path);
    outcome result = DONE;
    if (is_folder(path)) {
        result = checkpoint_find(path, name, &stored->file, &stored->entry);
    } else {
        result = safetensors_open(&stored->file, path);
        stored->entry = result == DONE ? find_tensor(&stored->file, name) : NULL;
    }
    if (result == DONE && stored->entry == NULL) {
        result = refuse_missing(path, name);
    }
    free(path);
    return result;
}

/* A shard boundary can fall between a weight and its scales. */
static outcome find_companion(run_operand *operand, const char *suffix)
{
    const stored_tensor *weight = &operand->stored;
    stored_tensor *scale = &operand->stored_scale;
    char *name = format_text("%s%s", weight->entry->name, suffix);
    outcome result = DONE;
    if (find_tensor(&weight->file, name) != NULL) {
        result = safetensors_open(&scale->file, weight->file.path);
        scale->entry = result == DONE ? find_tensor(&scale->file, name) : NULL;
    } else {
        result = checkpoint_find_beside(weight->file.path, name, &scale->file, &scale->entry);
    }
    free(name);
    return result;
}

static outcome refuse_tensor(const run_operand *operand, const stored_tensor *stored,
                             const char *requirement)
{
    note("%s: '%s' is %s; %s", operand->role, stored->entry->name,
         type_of_tensor(stored->entry).text, requirement);
    list_tensors(&stored->file, stored->entry->name);
    return BAD_INPUT;
}

static outcome find_scales(run_operand *operand)
{
    const char *name = operand->stored.entry->name;
    outcome result = find_companion(operand, "_scale_inv");
    if (result == DONE && operand->stored_scale.entry == NULL && ends_with(name, "weight")) {
        result = find_companion(operand, "_scale");
    }
    const tensor *scale = operand->stored_scale.entry;
    if (result == DONE && scale == NULL && ends_with(name, ".weight")) {
        /* Without its scales, a checkpoint's weight would give a result that is quietly wrong. */
        return refuse_tensor(
            operand, &operand->stored,
            "its weight_scale_inv is missing; name its scales with --a-scale or --b-scale");
    }
    if (result == DONE && scale == NULL) {
        note("%s: found no '%s_scale_inv', so the values are used unscaled", operand->role, name);
    } else if (result == DONE) {
        note("%s: using the scales '%s', %s, from %s", operand->role, scale->name,
             type_of_tensor(scale).text, operand->stored_scale.file.path);
    }
    return result;
}

/* The power of two that cuts `extent` into `count` blocks: 0 for the whole axis, -1 for none. */
static int64_t block_giving(int64_t extent, int64_t count)
{
    if (count == 1 || (extent == 0 && count == 0)) {
        return 0;
    }
    for (int64_t block = 1; block < extent; block *= 2) {
        if (ceil_div(extent, block) == count) {
            return block;
        }
    }
    return -1;
}

/* The layout of the scales as they are stored. */
static outcome infer_blocks(const run_operand *operand, bool transposed, gemmrt_scale *layout,
                            int64_t counts[2])
{
    const tensor *entry = operand->stored_scale.entry;
    if (entry->dtype == GEMMRT_DTYPE_NONE || is_fp8(entry->dtype)) {
        return refuse_tensor(operand, &operand->stored_scale, "scales are F32, BF16 or F16");
    }
    transposed = transposed && entry->rank == 2;
    counts[0] = entry->rank > 0 ? entry->shape[transposed ? 1 : 0] : 1;
    counts[1] = entry->rank > 1 ? entry->shape[transposed ? 0 : 1] : 1;
    if (entry->rank > 2 || (entry->rank == 1 && counts[0] != 1 && counts[0] != operand->rows)) {
        return refuse_tensor(operand, &operand->stored_scale, "scales are [row blocks, K blocks]");
    }
    *layout = (gemmrt_scale){.dtype = entry->dtype,
                             .block_mn = block_giving(operand->rows, counts[0]),
                             .block_k = block_giving(operand->cols, counts[1]),
                             .stride_mn = transposed ? 1 : counts[1],
                             .stride_k = transposed ? counts[0] : 1};
    if (layout->block_mn >= 0 && layout->block_k >= 0) {
        return DONE;
    }
    bool rows_fit = layout->block_mn >= 0;
    char *requirement =
        format_text("scales are [row blocks, K blocks], and no power of two cuts %" PRId64
                    " %s into %" PRId64 " blocks",
                    rows_fit ? operand->cols : operand->rows, rows_fit ? "columns" : "rows",
                    counts[rows_fit ? 1 : 0]);
    refuse_tensor(operand, &operand->stored_scale, requirement);
    free(requirement);
    return BAD_INPUT;
}

int64_t operand_value_bytes(const run_operand *operand)
{
    return gemmrt_matrix_bytes(&operand->matrix, operand->rows, operand->cols, 1);
}

int64_t operand_scale_bytes(const run_operand *operand)
{
    return gemmrt_scale_bytes(&operand->scale, operand->rows, operand->cols, 1);
}

static outcome load_scales(run_operand *operand, bool transposed)
{
    gemmrt_scale stored = {.dtype = GEMMRT_DTYPE_NONE};
    int64_t counts[2] = {0, 0};
    mapping mapped;
    outcome result = infer_blocks(operand, transposed, &stored, counts);
    if (result == DONE) {
        result = map_tensor(&operand->stored_scale.file, operand->stored_scale.entry, &mapped);
    }
    if (result != DONE) {
        return result;
    }
    operand->scale = describe_scales(operand->rows, operand->cols, stored.block_mn, stored.block_k);
    operand->scales = allocate((size_t)operand_scale_bytes(operand), 1);
    size_t size = gemmrt_dtype_size(stored.dtype);
    for (int64_t row = 0; row < counts[0] && operand_scale_bytes(operand) > 0; row++) {
        for (int64_t col = 0; col < counts[1]; col++) {
            /* The mapping may be misaligned. */
            union {
                float wide;
                uint16_t narrow;
            } element = {0};
            size_t index = (size_t)(row * stored.stride_mn + col * stored.stride_k);
            memcpy(&element, (const char *)mapped.data + index * size, size);
            operand->scales[row * operand->scale.stride_mn + col * operand->scale.stride_k] =
                load_element(stored.dtype, &element, 0);
        }
    }
    unmap_tensor(&mapped);
    return DONE;
}

static outcome load_matrix(run_operand *operand, bool transposed)
{
    const tensor *entry = operand->stored.entry;
    if (entry->dtype == GEMMRT_DTYPE_NONE) {
        return refuse_tensor(operand, &operand->stored,
                             "operands are F16, BF16, F8_E4M3 or F8_E4M3FNUZ");
    }
    if (entry->rank != 2 || entry->shape[0] > MAX_EXTENT || entry->shape[1] > MAX_EXTENT) {
        return refuse_tensor(operand, &operand->stored, "operands have two axes, each below 2^31");
    }
    operand->rows = entry->shape[transposed ? 1 : 0];
    operand->cols = entry->shape[transposed ? 0 : 1];
    operand->matrix = transposed ? gemmrt_col_major(entry->dtype, operand->rows)
                                 : gemmrt_row_major(entry->dtype, operand->cols);
    outcome result = map_tensor(&operand->stored.file, entry, &operand->mapped);
    operand->values = operand->mapped.data;
    return result;
}

outcome operand_open(run_operand *operand, const char *role, const char *source,
                     const char *scale_source, bool transposed)
{
    *operand = (run_operand){.role = role};
    outcome result = open_tensor(&operand->stored, source);
    if (result == DONE) {
        result = load_matrix(operand, transposed);
    }
    if (result == DONE && scale_source != NULL) {
        result = open_tensor(&operand->stored_scale, scale_source);
    } else if (result == DONE && is_fp8(operand->matrix.dtype)) {
        result = find_scales(operand);
    }
    if (result == DONE && operand->stored_scale.entry != NULL) {
        /* A checkpoint's own scales have the axes of their weight. */
        result = load_scales(operand, transposed && scale_source == NULL);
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
        operand->scales[0] = 1.0F;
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
    operand->converted = allocate(operand->stored.entry->bytes, 1);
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
