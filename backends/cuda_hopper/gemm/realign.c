#include "cuda_hopper/gemm/realign.h"

#include "common/integer_math.h"
#include "cuda_hopper/tensor_map.h"

/* A line that starts on a cache line costs TMA the least. The workspace is aligned to only 16. */
enum { PITCH_ALIGNMENT = 128 };

/* Returns the bytes of the copy, and makes `matrix` describe it; 0 if it cannot be made. */
static int64_t plan_copy(const gemm_problem *problem, gemmrt_matrix *matrix, int64_t rows,
                         hopper_realign_operand *copy)
{
    const bool by_column = matrix->stride_col != 1;
    const int64_t size = problem->element_bytes;
    const int64_t lines = by_column ? problem->desc->k : rows;
    const int64_t line_bytes = (by_column ? rows : problem->desc->k) * size;
    const int64_t line_segments = ceil_div(line_bytes, HOPPER_REALIGN_SEGMENT_BYTES);
    const int64_t all_lines = lines * (matrix->stride_batch != 0 ? problem->desc->batch : 1);
    int64_t *stride = by_column ? &matrix->stride_col : &matrix->stride_row;
    if (matrix->packing != GEMMRT_STRIDED || (by_column && matrix->stride_row != 1) ||
        all_lines > INT32_MAX / line_segments) {
        return 0;
    }
    *copy = (hopper_realign_operand){
        .from_pitch = *stride * size,
        .from_batch_pitch = matrix->stride_batch * size,
        .to_pitch = round_up(line_bytes, PITCH_ALIGNMENT),
        .line_bytes = line_bytes,
        .segments = (uint32_t)(all_lines * line_segments),
        .line_segments = (uint32_t)line_segments,
        .lines = (uint32_t)lines,
        .by_line_segments = kit_make_divisor(line_segments),
        .by_lines = kit_make_divisor(lines),
    };
    *stride = copy->to_pitch / size;
    matrix->stride_batch = matrix->stride_batch != 0 ? lines * *stride : 0;
    return all_lines * copy->to_pitch;
}

const char *gemm_realign(const gemm_problem *original, gemm_realignment *realignment)
{
    if (original->general_reason[0] == '\0' || original->desc->k == 0) {
        return "no operand needs realigning";
    }
    *realignment = (gemm_realignment){.desc = *original->desc, .options = *original->options};
    gemm_realign_plan *plan = &realignment->plan;
    gemmrt_matrix *const matrices[] = {&realignment->desc.a, &realignment->desc.b};
    const int64_t rows[] = {original->desc->m, original->desc->n};
    int64_t bytes = 0;
    int64_t segments = 0;
    for (int i = 0; i < 2; i++) {
        if (!gemm_tma_addresses(original, matrices[i])) {
            plan->offsets[i] = bytes;
            bytes += plan_copy(original, matrices[i], rows[i], &plan->params.operands[i]);
            segments = max(segments, plan->params.operands[i].segments);
        }
    }
    if (plan->params.operands[1].segments != 0) {
        realignment->options.flags &= ~GEMMRT_PLAN_CONSTANT_WEIGHTS;
    }
    const bool all_copied =
        plan->params.operands[0].segments * (int64_t)plan->params.operands[1].segments != 0;
    gemm_problem *problem = &realignment->problem;
    gemm_read_problem(original->facts, &realignment->desc, &realignment->options,
                      all_copied ? HOPPER_TMA_ALIGNMENT : original->input_alignment, problem);
    problem->copied_bytes = bytes;
    problem->workspace_bytes += bytes + PITCH_ALIGNMENT;
    plan->grid = (hopper_grid){
        .ctas = (unsigned)min(ceil_div(segments, HOPPER_REALIGN_THREADS / 32),
                              original->options->compute_units),
        .threads = HOPPER_REALIGN_THREADS,
    };
    if (problem->general_reason[0] != '\0') {
        return "TMA could not load copies of the operands either";
    }
    return problem->workspace_bytes > original->options->workspace_limit
               ? "the copies of the operands need more workspace than is allowed"
               : NULL;
}

gemmrt_status gemm_launch_realign(const gemm_realign_plan *plan, gemmrt_gemm_args *args)
{
    const void **const operands[] = {&args->a, &args->b};
    char *first = (char *)args->workspace + (-(uintptr_t)args->workspace & (PITCH_ALIGNMENT - 1));
    hopper_realign_params params = plan->params;
    for (int i = 0; i < 2; i++) {
        hopper_realign_operand *copy = &params.operands[i];
        if (copy->segments != 0) {
            copy->from = *operands[i];
            *operands[i] = copy->to = first + plan->offsets[i];
        }
    }
    return hopper_launch(&plan->grid, args->stream, (void *[]){&params});
}
