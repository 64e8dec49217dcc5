#include "problem.h"

#include "common/addressing.h"
#include "common/float_formats.h"

#include <math.h>

enum {
    MASKED_CAPACITY = 256,
    /* cuBLASLt and DeepGEMM want every row of scales on a 16-byte boundary. */
    SCALE_ROW_MULTIPLE = 4,
};

static gemmrt_dtype input_dtype(const layouts *chosen, const gemmrt_device_info *facts)
{
    if (chosen->input != INPUT_FP8) {
        return chosen->input == INPUT_F16 ? GEMMRT_F16 : GEMMRT_BF16;
    }
    return facts->native_fp8 != GEMMRT_DTYPE_NONE ? facts->native_fp8 : GEMMRT_F8_E4M3FN;
}

static gemmrt_dtype output_dtype(const layouts *chosen)
{
    if (chosen->output != GEMMRT_DTYPE_NONE) {
        return chosen->output;
    }
    return chosen->input == INPUT_F16 ? GEMMRT_F16 : GEMMRT_BF16;
}

static bool weights_are_shuffled(const layouts *chosen, const gemmrt_device_info *facts)
{
    if (chosen->packing == PACK_PREFERRED) {
        return chosen->input == INPUT_FP8 && !chosen->b_is_kn &&
               facts->preferred_packing == GEMMRT_SHUFFLED;
    }
    return chosen->packing == PACK_SHUFFLED;
}

gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k)
{
    if (block_mn == 1) {
        return gemmrt_scale_blocks_transposed(1, block_k, round_up(rows, SCALE_ROW_MULTIPLE));
    }
    gemmrt_scale scale = gemmrt_scale_blocks(block_mn, block_k, cols);
    scale.stride_mn = round_up(scale.stride_mn, SCALE_ROW_MULTIPLE);
    return scale;
}

gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen)
{
    return chosen->a_scales_row_major ? gemmrt_scale_blocks(1, SCALE_BLOCK, cols)
                                      : describe_scales(rows, cols, 1, SCALE_BLOCK);
}

static void describe_groups(const shape *problem, gemmrt_gemm_desc *desc)
{
    desc->flags = GEMMRT_GROUPED;
    desc->batch = problem->groups;
    desc->expected_group_rows = problem->m;
    desc->b.stride_batch = desc->b.packing == GEMMRT_SHUFFLED
                               ? round_up(desc->n, SHUFFLE_TILE) * desc->b.stride_row
                               : desc->n * desc->k;
    desc->b_scale.stride_batch = ceil_div(desc->n, SCALE_BLOCK) * desc->b_scale.stride_mn;
    if (problem->grouping == MASKED) {
        desc->a.stride_batch = desc->m * desc->k;
        desc->d.stride_batch = desc->m * desc->n;
    }
    if (problem->grouping == MASKED && desc->a_scale.dtype != GEMMRT_DTYPE_NONE) {
        desc->a_scale.stride_batch =
            round_up(desc->m, SCALE_ROW_MULTIPLE) * ceil_div(desc->k, SCALE_BLOCK);
    }
}

gemmrt_gemm_desc describe_problem(const shape *problem, const layouts *chosen,
                                  const gemmrt_device_info *facts)
{
    int64_t rows = problem->groups * problem->m;
    if (problem->grouping == MASKED) {
        rows = max(problem->m, MASKED_CAPACITY);
    }
    gemmrt_dtype input = input_dtype(chosen, facts);
    gemmrt_gemm_desc desc =
        gemmrt_make_gemm_desc(rows, problem->n, problem->k, input, output_dtype(chosen));
    if (weights_are_shuffled(chosen, facts)) {
        desc.b = gemmrt_shuffled(input, desc.k);
    } else if (chosen->b_is_kn) {
        desc.b = gemmrt_col_major(input, desc.n);
    }
    if (chosen->input == INPUT_FP8) {
        desc.a_scale = describe_activation_scales(rows, desc.k, chosen);
        desc.b_scale = describe_scales(desc.n, desc.k, SCALE_BLOCK, SCALE_BLOCK);
    }
    if (problem->grouping != UNGROUPED) {
        describe_groups(problem, &desc);
    }
    return desc;
}

double problem_flops(const shape *problem)
{
    return 2.0 * (double)(problem->groups * problem->m) * (double)(problem->n * problem->k);
}

double problem_input_bytes(const shape *problem, const gemmrt_gemm_desc *desc)
{
    double values = (double)((problem->m + problem->n) * problem->k);
    double scales = (double)((problem->m + ceil_div(problem->n, SCALE_BLOCK)) *
                             ceil_div(problem->k, SCALE_BLOCK));
    return (double)problem->groups * (values * (double)gemmrt_dtype_size(desc->a.dtype) +
                                      scales * (double)gemmrt_dtype_size(desc->a_scale.dtype));
}

double problem_output_bytes(const shape *problem, const gemmrt_gemm_desc *desc)
{
    return (double)(problem->groups * problem->m * problem->n) *
           (double)gemmrt_dtype_size(desc->d.dtype);
}

rates rates_of(const shape *problem, const gemmrt_gemm_desc *desc, const gemmrt_device_info *facts,
               double microseconds)
{
    double peak = is_fp8(desc->a.dtype) ? facts->peak_fp8_tflops : facts->peak_f16_tflops;
    double bytes = problem_input_bytes(problem, desc) + problem_output_bytes(problem, desc);
    rates result = {.tflops = problem_flops(problem) / microseconds * 1e-6,
                    .gb_per_second = bytes / microseconds * 1e-3};
    result.compute_share = peak > 0 ? result.tflops / peak : NAN;
    result.bandwidth_share =
        facts->peak_gb_per_second > 0 ? result.gb_per_second / facts->peak_gb_per_second : NAN;
    return result;
}

static json_t *settings_to_json(const options *given, const gemmrt_device_info *facts)
{
    const layouts *chosen = &given->layouts;
    json_t *object = json_object();
    put_text(object, "dtype", gemmrt_dtype_name(input_dtype(chosen, facts)));
    put_text(object, "out_dtype", gemmrt_dtype_name(output_dtype(chosen)));
    put_text(object, "b_layout", chosen->b_is_kn ? "kn" : "nk");
    if (chosen->input == INPUT_FP8) {
        put_text(object, "b_packing", weights_are_shuffled(chosen, facts) ? "shuffled" : "strided");
        put_text(object, "a_scales", chosen->a_scales_row_major ? "row-major" : "transposed");
    }
    put_flag(object, "batch_invariant", (given->plan.flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0);
    put_flag(object, "constant_weights", (given->plan.flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0);
    if (given->plan.compute_units > 0) {
        put_integer(object, "compute_units", given->plan.compute_units);
    }
    return object;
}

void begin_sweep(const options *given, const device *target, const device *peer)
{
    const layouts *chosen = &given->layouts;
    const gemmrt_device_info *facts = target->facts;
    if (given->json) {
        json_t *head = json_object();
        json_object_set_new(head, "device", device_to_json(target));
        if (peer != NULL) {
            json_object_set_new(head, "peer", device_to_json(peer));
        }
        json_object_set_new(head, "settings", settings_to_json(given, facts));
        begin_results(head);
        return;
    }
    const char *scales = chosen->a_scales_row_major ? ", row-major 1x128 and 128x128 scales"
                                                    : ", transposed 1x128 and 128x128 scales";
    print_line("%s (%s): %s to %s, B as %s%s%s", facts->id, facts->name,
               gemmrt_dtype_name(input_dtype(chosen, facts)),
               gemmrt_dtype_name(output_dtype(chosen)), chosen->b_is_kn ? "[K,N]" : "[N,K]",
               weights_are_shuffled(chosen, facts) ? " shuffled" : "",
               chosen->input == INPUT_FP8 ? scales : "");
    if (peer != NULL) {
        print_line("peer: %s (%s)", peer->facts->id, peer->facts->name);
    }
}

outcome report_refusal(gemmrt_status status, const shape *problem, bool json)
{
    if (json) {
        json_t *result = shape_to_json(problem);
        put_text(result, "status", "refused");
        put_text(result, "reason", gemmrt_last_error());
        print_result(result);
    }
    return outcome_of(status, name_of_shape(problem).text);
}
