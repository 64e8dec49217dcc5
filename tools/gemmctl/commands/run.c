#include "buffers.h"
#include "commands.h"
#include "common/float_formats.h"
#include "formats/checkpoint.h"
#include "run_operand.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool device_takes(const device *target, gemmrt_operation id, gemmrt_dtype dtype)
{
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    return gemmrt_device_features(target->handle, id, dtype, &supported, &fast) == GEMMRT_OK;
}

static outcome quantize_on(const device *target, run_operand *a, gemmrt_dtype encoding,
                           scale_block block, const quantizer *controls)
{
    gemmrt_quantize_desc desc =
        gemmrt_make_quantize_desc(a->rows, a->cols, a->matrix.dtype, encoding);
    desc.scale = describe_scales(a->rows, a->cols, block.rows, block.cols);
    desc.flags = controls->flags;
    desc.max = controls->max;
    gemmrt_plan *plan = NULL;
    buffers held = {.owner = target,
                    .status = gemmrt_plan_quantize(target->handle, &desc, NULL, &plan)};
    if (held.status != GEMMRT_OK) {
        return release_buffers(&held);
    }
    const void *in = add_buffer(&held, a->values, operand_value_bytes(a));
    a->matrix = desc.out;
    a->scale = desc.scale;
    gemmrt_quantize_args args =
        gemmrt_make_quantize_args(in, add_buffer(&held, NULL, operand_value_bytes(a)),
                                  add_buffer(&held, NULL, operand_scale_bytes(a)));
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = add_buffer(&held, NULL, (int64_t)args.workspace_bytes);
    if (held.status == GEMMRT_OK && args.scale != NULL) { /* the padding is downloaded too */
        held.status =
            gemmrt_fill(target->handle, args.scale, 0, (size_t)operand_scale_bytes(a), NULL);
    }
    if (held.status == GEMMRT_OK) {
        held.status = gemmrt_execute_quantize(plan, &args);
    }
    a->values = a->converted = download(&held, args.out, operand_value_bytes(a));
    a->scales = download(&held, args.scale, operand_scale_bytes(a));
    outcome result = release_buffers(&held);
    gemmrt_plan_destroy(plan);
    if (result == DONE) {
        note("A: quantised from %s to %s in %" PRId64 "x%" PRId64 " blocks, on %s",
             gemmrt_dtype_name(desc.in.dtype), gemmrt_dtype_name(encoding), block.rows, block.cols,
             target->facts->id);
    }
    return result;
}

/* Every device gives the same bits, so one that cannot quantise borrows the CPU. */
static outcome quantize(gemmrt_runtime *runtime, const device *target, run_operand *a,
                        const run_operand *b, const options *given)
{
    /* Checkpoints with e8m0 scales for narrow blocks are served with activations to match. */
    const tensor *scale = b->stored_scale.entry;
    bool follows = scale != NULL && scale_dtype_of(scale) == GEMMRT_E8M0 && b->scale.block_k > 0;
    scale_block usual = {false, 1, follows ? min(b->scale.block_k, USUAL_BLOCK) : USUAL_BLOCK};
    device helper = *target;
    outcome result = device_takes(target, GEMMRT_OP_QUANTIZE, b->matrix.dtype)
                         ? DONE
                         : open_device(runtime, "cpu", &helper);
    return result == DONE ? quantize_on(&helper, a, b->matrix.dtype,
                                        given->a.block.stated ? given->a.block : usual,
                                        &given->layouts.quantizer)
                          : result;
}

static bool is_widened(const run_operand *b, const options *given)
{
    return is_4bit(b->matrix.dtype) || (given->layouts.quantizer.flags & GEMMRT_WIDEN_WEIGHTS) != 0;
}

/* Brings both operands of an fp8 product to one encoding that the device takes. */
static outcome match_encodings(gemmrt_runtime *runtime, const device *target, run_operand *a,
                               run_operand *b, const options *given)
{
    gemmrt_dtype encoding = b->matrix.dtype;
    if (is_fp8(a->matrix.dtype) && a->matrix.dtype != encoding) {
        encoding = GEMMRT_F8_E4M3FNUZ; /* the conversion that is always exact */
    }
    if (!device_takes(target, GEMMRT_OP_GEMM, encoding) && is_fp8(target->facts->native_fp8)) {
        encoding = target->facts->native_fp8;
    }
    outcome result = b->matrix.dtype == encoding ? DONE : operand_convert(b, encoding);
    if (is_widened(b, given)) {
        return result;
    }
    if (result == DONE && a->matrix.dtype != encoding) {
        result = is_fp8(a->matrix.dtype) ? operand_convert(a, encoding)
                                         : quantize(runtime, target, a, b, given);
    }
    if (a->scales != NULL || b->scales != NULL) {
        operand_require_scale(a);
        operand_require_scale(b);
    }
    return result;
}

static const char *find_mismatch(const run_operand *a, const run_operand *b, const options *given)
{
    bool b_is_kn = given->b.transposed;
    const quantizer *controls = &given->layouts.quantizer;
    bool quantizes = is_fp8(b->matrix.dtype) && !is_fp8(a->matrix.dtype) && !is_widened(b, given);
    if (a->cols != b->cols && is_4bit(b->matrix.dtype)) {
        return b->matrix.dtype == GEMMRT_INT4 ? "their K differ, taking B as int4 [N, K/8]"
                                              : "their K differ, taking B as MXFP4 [N, K/2]";
    }
    if (a->cols != b->cols && a->cols == b->rows) {
        return b_is_kn ? "their K differ; B looks like [N, K], so leave out --b-layout kn"
                       : "their K differ; if B is [K, N], add --b-layout kn";
    }
    if (a->cols != b->cols) {
        return b_is_kn ? "their K differ, taking A as [M, K] and B as [K, N]"
                       : "their K differ, taking A as [M, K] and B as [N, K]";
    }
    if (!quantizes && (controls->max != 0 || (controls->flags & GEMMRT_QUANTIZE_POW2_SCALE) != 0)) {
        return "A will not be quantised, so leave out --max and --pow2-scales";
    }
    if ((given->a.block.stated && a->scales == NULL && !quantizes) ||
        (given->b.block.stated && b->scales == NULL)) {
        return "a block is stated for an operand that has no scales";
    }
    if (is_widened(b, given)) {
        return has_role(a->matrix.dtype, ROLE_ACTIVATION) && a->scales == NULL
                   ? NULL
                   : "widened weights need an F16 or BF16 A without scales";
    }
    if (is_fp8(b->matrix.dtype)) {
        return quantizes && a->scales != NULL
                   ? "A will be quantised and get its own scales, so leave out --a-scale"
                   : NULL;
    }
    return a->matrix.dtype != b->matrix.dtype || a->matrix.dtype == GEMMRT_F32
               ? "both must be F16 or both BF16, unless B is fp8 or 4-bit"
               : NULL;
}

static outcome check_operands(const run_operand *a, const run_operand *b, const options *given)
{
    const char *mismatch = find_mismatch(a, b, given);
    if (mismatch != NULL) {
        note("A is %s and B is %s: %s", type_of_tensor(a->stored.entry).text,
             type_of_tensor(b->stored.entry).text, mismatch);
        if (!same_file(a->stored.file.path, b->stored.file.path)) {
            list_tensors(&a->stored.file, a->stored.entry->name);
        }
        list_tensors(&b->stored.file, b->stored.entry->name);
        return BAD_INPUT;
    }
    const stored_tensor *inputs[] = {&a->stored, &b->stored, &a->stored_scale, &b->stored_scale};
    bool is_input = same_file(given->output_path, getenv("GEMMRT_TUNING"));
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        is_input = is_input || is_file_of(inputs[i], given->output_path);
    }
    return is_input ? REFUSE("-o %s is an input, or a file of an input's checkpoint, and would be "
                             "lost; name another file",
                             given->output_path)
                    : DONE;
}

static gemmrt_status plan_product(const device *target, const gemmrt_gemm_desc *desc, bool widened,
                                  const options *given, gemmrt_plan **plan)
{
    if (!widened) {
        return gemmrt_plan_gemm(target->handle, desc, &given->plan, plan);
    }
    gemmrt_linear_desc layer =
        gemmrt_make_linear_desc(desc->m, desc->n, desc->k, desc->a.dtype, desc->b.dtype);
    layer.flags = GEMMRT_WIDEN_WEIGHTS;
    layer.weight = desc->b;
    layer.weight_scale = desc->b_scale;
    layer.y = desc->d;
    return gemmrt_plan_linear(target->handle, &layer, &given->plan, plan);
}

static gemmrt_status execute_product(const gemmrt_plan *plan, const gemmrt_gemm_args *args,
                                     bool widened)
{
    if (!widened) {
        return gemmrt_execute_gemm(plan, args);
    }
    gemmrt_linear_args layer = gemmrt_make_linear_args(args->a, args->b, args->d);
    layer.weight_scale = args->b_scale;
    layer.workspace = args->workspace;
    layer.workspace_bytes = args->workspace_bytes;
    return gemmrt_execute_linear(plan, &layer);
}

static outcome multiply(const device *target, const run_operand *a, const run_operand *b,
                        gemmrt_dtype output, const options *given)
{
    bool widened = is_widened(b, given);
    gemmrt_gemm_desc desc =
        gemmrt_make_gemm_desc(a->rows, b->rows, a->cols, a->matrix.dtype, output);
    desc.b = b->matrix;
    desc.a_scale = a->scale;
    desc.b_scale = b->scale;
    int64_t output_bytes = gemmrt_matrix_bytes(&desc.d, desc.m, desc.n, 1);
    uint64_t memory_bytes = target->facts->memory_bytes;
    if (output_bytes < 0 || (memory_bytes > 0 && (uint64_t)output_bytes > memory_bytes)) {
        return REFUSE("a result of [%" PRId64 ", %" PRId64 "] does not fit the memory of %s",
                      desc.m, desc.n, target->facts->id);
    }
    gemmrt_plan *plan = NULL;
    buffers held = {.owner = target, .status = plan_product(target, &desc, widened, given, &plan)};
    if (held.status != GEMMRT_OK) {
        return release_buffers(&held);
    }
    gemmrt_gemm_args args =
        gemmrt_make_gemm_args(add_buffer(&held, a->values, operand_value_bytes(a)),
                              add_buffer(&held, b->values, operand_value_bytes(b)),
                              add_buffer(&held, NULL, output_bytes));
    args.a_scale = add_buffer(&held, a->scales, operand_scale_bytes(a));
    args.b_scale = add_buffer(&held, b->scales, operand_scale_bytes(b));
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = add_buffer(&held, NULL, (int64_t)args.workspace_bytes);
    if (held.status == GEMMRT_OK) {
        held.status = execute_product(plan, &args, widened);
    }
    void *d = download(&held, args.d, output_bytes);
    outcome result = release_buffers(&held);
    if (result == DONE) {
        result = write_result_file(given->output_path, output, desc.m, desc.n, d);
    }
    if (result == DONE) {
        note("wrote d, %s [%" PRId64 ", %" PRId64 "], to %s; kernel %s on %s%s",
             safetensors_dtype_name(output), desc.m, desc.n, given->output_path,
             gemmrt_plan_choice(plan)->kernel, target->facts->id,
             (target->facts->flags & GEMMRT_DEVICE_SIMULATED) != 0 ? " (simulated)" : "");
    }
    free(d);
    gemmrt_plan_destroy(plan);
    return result;
}

outcome command_run(gemmrt_runtime *runtime, const options *given)
{
    run_operand a = {.role = NULL};
    run_operand b = {.role = NULL};
    device target = {.handle = NULL};
    outcome result = check_output_path(given->output_path);
    if (result == DONE) {
        result = operand_open(&a, "A", &given->a);
    }
    if (result == DONE) {
        result = operand_open(&b, "B", &given->b);
    }
    if (result == DONE) {
        result = check_operands(&a, &b, given);
    }
    if (result == DONE) {
        result = open_device(runtime, given->device, &target);
    }
    gemmrt_dtype output = given->layouts.output;
    if (output == GEMMRT_DTYPE_NONE) {
        output = a.matrix.dtype == GEMMRT_F16 ? GEMMRT_F16 : GEMMRT_BF16;
    }
    if (result == DONE && is_fp8(b.matrix.dtype)) {
        result = match_encodings(runtime, &target, &a, &b, given);
    }
    if (result == DONE) {
        result = multiply(&target, &a, &b, output, given);
    }
    operand_close(&b);
    operand_close(&a);
    return result;
}
