#include "weights.h"

#include "checkpoint.h"
#include "common/formats.h"
#include "shapes.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* How a weight's name ends, and what stands in that place in its companion's. */
typedef const char *const renaming[2];

static char *rename_weight(const char *weight, renaming *rules, size_t count, size_t attempt)
{
    for (size_t i = 0; i < count; i++) {
        if (ends_with(weight, rules[i][0]) && attempt-- == 0) {
            return format_text("%.*s%s", (int)(strlen(weight) - strlen(rules[i][0])), weight,
                               rules[i][1]);
        }
    }
    return NULL;
}

char *scale_name(const char *weight, size_t attempt)
{
    static renaming rules[] = {
        {"", "_scale_inv"},                /* DeepSeek V3, and most block fp8; MXFP8 */
        {"weight", "weight_scale"},        /* compressed-tensors, ModelOpt */
        {".weight", ".scale"},             /* DeepSeek V4 */
        {"weight_packed", "weight_scale"}, /* Kimi */
        {"_blocks", "_scales"},            /* gpt-oss */
        {".blocks", ".scales"},            /* gpt-oss, as first published */
        {"_proj", "_proj_scale"},          /* stacked experts */
    };
    return rename_weight(weight, rules, COUNT_OF(rules), attempt);
}

char *modifier_name(const char *weight, size_t attempt)
{
    static renaming rules[] = {
        {"weight_packed", "weight_zero_point"},
        {"weight_packed", "weight_g_idx"},
        {"weight_packed", "weight_global_scale"},
        {"weight", "weight_zero_point"},
        {"weight", "weight_g_idx"},
        {"weight", "weight_scale_2"},
    };
    return rename_weight(weight, rules, COUNT_OF(rules), attempt);
}

char *stated_shape_name(const char *weight)
{
    return rename_weight(weight, &(renaming){"weight_packed", "weight_shape"}, 1, 0);
}

static bool is_stored_as(const tensor *entry, const char *dtype_name)
{
    return strcmp(entry->dtype_name, dtype_name) == 0;
}

int64_t read_stated_cols(const safetensors *file, const tensor *stated_shape)
{
    /* The last element's low half is enough, whether it has 32 bits or 64. */
    uint64_t element = is_stored_as(stated_shape, "I64") ? 8 : 4;
    uint32_t cols = 0;
    off_t place = (off_t)(stated_shape->offset + stated_shape->bytes - element);
    bool read = stated_shape->bytes >= element &&
                pread(file->descriptor, &cols, sizeof cols, place) == sizeof cols;
    return read ? le32toh(cols) : 0;
}

gemmrt_dtype scale_dtype_of(const tensor *scale)
{
    if (is_stored_as(scale, "U8")) {
        return GEMMRT_E8M0;
    }
    return has_role(scale->dtype, ROLE_SCALE) ? scale->dtype : GEMMRT_DTYPE_NONE;
}

bool is_packed(const tensor *values)
{
    return is_stored_as(values, "U8") || is_stored_as(values, "I8") ||
           is_stored_as(values, "I32") || is_4bit(values->dtype);
}

static const char *identify_packing(const tensor *values, const tensor *scale, gemmrt_dtype *dtype)
{
    if (ends_with(values->name, "qweight")) {
        return "gemmrt does not read the packing of GPTQ and AWQ";
    }
    if (scale == NULL) {
        return "integers are read as 4-bit weights, and these have no scales";
    }
    if (is_fp8(scale->dtype)) {
        return "its scales are fp8, and gemmrt does not read NVFP4";
    }
    *dtype = is_stored_as(values, "I32") ? GEMMRT_INT4 : GEMMRT_F4_E2M1;
    if (*dtype == GEMMRT_F4_E2M1 && scale_dtype_of(scale) != GEMMRT_E8M0) {
        return "bytes are read as MXFP4, whose scales are F8_E8M0 or U8; int4 is I32 [N, K/8], and "
               "gemmrt has no int8";
    }
    return NULL;
}

const char *identify_weight(const tensor *values, const tensor *scale, weight_form *form)
{
    *form = (weight_form){.dtype = values->dtype};
    const char *fault = is_packed(values) ? identify_packing(values, scale, &form->dtype) : NULL;
    if (fault != NULL) {
        return fault;
    }
    if (!has_role(form->dtype, ROLES_OF_WEIGHTS | ROLE_RESULT)) {
        return "operands are F16, BF16, F8_E4M3 or F8_E4M3FNUZ, or 4-bit weights";
    }
    /* gpt-oss gives the bytes of each block of 32 an axis of their own. */
    bool in_blocks = form->dtype == GEMMRT_F4_E2M1 && values->rank >= 3 &&
                     (values->rank == 4 || ends_with(values->name, "blocks"));
    size_t rank = in_blocks ? values->rank - 1 : values->rank;
    bool fits = rank == 2 || rank == 3;
    for (size_t axis = 0; fits && axis < rank; axis++) {
        fits = values->shape[axis] <= MAX_EXTENT;
    }
    if (in_blocks && (!fits || values->shape[rank] != GROUP_OF_4BIT / 2)) {
        return "MXFP4 in blocks is [experts, N, K/32, 16]";
    }
    int64_t per_element = form->dtype == values->dtype ? 1 : form->dtype == GEMMRT_INT4 ? 8 : 2;
    per_element = in_blocks ? GROUP_OF_4BIT : per_element;
    if (!fits || values->shape[rank - 1] * per_element > MAX_EXTENT) {
        return "operands have two axes, or three for stacked experts, each below 2^31";
    }
    form->stacked = rank == 3;
    form->extents = (stack){form->stacked ? values->shape[0] : 1, values->shape[rank - 2],
                            values->shape[rank - 1] * per_element};
    if (is_4bit(form->dtype) && form->extents.cols % GROUP_OF_4BIT != 0) {
        return form->dtype == GEMMRT_INT4 ? "int4 is [N, K/8], with K a multiple of 32"
                                          : "MXFP4 is [N, K/2], with K a multiple of 32";
    }
    return NULL;
}

void turn_weight(weight_form *form)
{
    form->extents = (stack){form->extents.matrices, form->extents.cols, form->extents.rows};
}

scale_reading read_weight_scale(const weight_form *form, const tensor *scale, bool transposed,
                                scale_block stated)
{
    const scale_block smallest = {true, 1, GROUP_OF_4BIT};
    const stack extents = form->extents;
    if (form->dtype == GEMMRT_F4_E2M1 && !stated.stated) {
        stated = smallest;
    }
    scale_reading found = read_scale_shape(scale, transposed, extents, stated);
    if (form->dtype != GEMMRT_INT4 || stated.stated) {
        return found;
    }
    /* Checkpoints' groups divide K, and need not be a power of two. */
    int64_t groups =
        scale->rank >= 2 && scale->rank <= MAX_RANK ? scale->shape[scale->rank - 1] : 0;
    if (groups > 1 && groups <= extents.cols && extents.cols % (groups * GROUP_OF_4BIT) == 0) {
        scale_reading even =
            read_scale_shape(scale, false, extents, (scale_block){true, 1, extents.cols / groups});
        if (even.certainty && found.certainty && found.layout.block_k != even.layout.block_k) {
            even.certainty = SCALE_DOUBTFUL;
            snprintf(even.remark, sizeof even.remark, "groups of %" PRId64 " fit too",
                     found.layout.block_k);
        }
        found = even.certainty ? even : found;
    }
    bool has_groups = found.certainty && found.counts.rows == extents.rows &&
                      found.layout.block_k % GROUP_OF_4BIT == 0;
    return has_groups ? found : read_scale_shape(scale, false, extents, smallest);
}

const char *format_name(gemmrt_dtype dtype)
{
    if (dtype == GEMMRT_F4_E2M1) {
        return "mxfp4";
    }
    return is_fp8(dtype) ? "fp8" : gemmrt_dtype_name(dtype);
}
