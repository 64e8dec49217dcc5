/* Which kernels and splits can run a GEMM. */
#include "hip_cdna3/gemm/cost.h"
#include "hip_cdna3/gemm/plan.h"

enum {
    MAX_SPLITS = 32,
    /* Up to this M, the time is that of reading the weights, and no plan reads them twice. */
    DECODE_ROWS = 32,
};

static bool uses(const gemmrt_request *request, const cdna3_kernel *kernel)
{
    const gemmrt_gemm_desc *desc = request->desc;
    return kernel->input == desc->a.dtype;
}

static int64_t next_splits(const gemmrt_request *request, config after)
{
    const gemmrt_gemm_desc *desc = request->desc;
    int64_t steps = k_steps(desc);
    int64_t shorter = ceil_div(steps, after.splits) - 1;
    int64_t tiles =
        ceil_div(desc->m, after.kernel->tile_m) * ceil_div(desc->n, after.kernel->tile_n);
    bool device_is_full = tiles >= 4 * (int64_t)request->options->compute_units / after.splits;
    return shorter < 1 || device_is_full ? 0 : ceil_div(steps, shorter);
}

static const char *split_obstacle(const gemmrt_gemm_desc *desc, config choice)
{
    int64_t steps = k_steps(desc);
    if (choice.kernel->family == FAMILY_general || is_grouped(desc)) {
        return "general and grouped launches do not split K";
    }
    if (choice.splits > MAX_SPLITS) {
        return "K is split at most 32 ways";
    }
    if ((choice.splits - 1) * ceil_div(steps, choice.splits) >= steps) {
        return "that many splits would leave one of them empty";
    }
    if (desc->m * desc->n > INT32_MAX / desc->batch) {
        return "D is too large to split K";
    }
    return NULL;
}

static const char *obstacle(const gemmrt_request *request, config choice)
{
    const gemmrt_gemm_desc *desc = request->desc;
    const char *found = layout_obstacle(desc, request->options->alignment, choice.kernel);
    if (found == NULL && choice.splits > 1) {
        found = split_obstacle(desc, choice);
    }
    if (found != NULL) {
        return found;
    }
    /* The others add up K in one order, whatever their tile. */
    if ((request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0 &&
        (choice.splits > 1 || choice.kernel->family == FAMILY_stream)) {
        return "it divides K among waves or workgroups, which is not batch invariant";
    }
    tiling tiles = gemm_tiling(desc, choice);
    return tiling_fits(&tiles) ? NULL : "it would take 2^31 tiles or more";
}

/* What keeps the problem from every fast kernel, in the words of the one nearest to B's layout; or
 * NULL if one takes it. */
static const char *fast_obstacle(const gemmrt_request *request)
{
    const gemmrt_gemm_desc *desc = request->desc;
    int nearest = desc->b.stride_col != 1 ? FAMILY_tiled_kn : FAMILY_tiled;
    const char *reason = NULL;
    for (const cdna3_kernel *kernel = gemm_kernels; kernel < gemm_kernels + GEMM_KERNEL_COUNT;
         kernel++) {
        if (uses(request, kernel) && kernel->family != FAMILY_general &&
            kernel->fine_scales == has_fine_scales(desc)) {
            const char *found = obstacle(request, (config){kernel, 1});
            if (found == NULL) {
                return NULL;
            }
            reason = reason == NULL || kernel->family == nearest ? found : reason;
        }
    }
    return reason;
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    const gemmrt_gemm_desc *desc = request->desc;
    const cdna3_kernel *kernel = choice.kernel;
    assessment found = {.refusal = obstacle(request, choice),
                        .workspace_bytes = kit_row_runs_bytes(desc)};
    if (found.refusal != NULL) {
        return found;
    }
    found.microseconds = estimate_gemm_microseconds(device, request, choice);
    if (kernel->family == FAMILY_general) {
        const char *reason = fast_obstacle(request);
        found.general = true;
        found.note = reason != NULL ? reason : "takes any layout";
        return found;
    }
    found.discouraged =
        kit_expected_rows(desc) <= DECODE_ROWS && kit_expected_rows(desc) > kernel->tile_m;
    found.note = weights_bypass_lds(kernel) ? "weights go straight to registers"
                                            : "both operands go through the LDS";
    if (choice.splits > 1) {
        found.note = "a second launch adds the fp32 partial sums in order";
        found.workspace_bytes =
            (uint64_t)(gemm_partials(desc).stride_batch * desc->batch * choice.splits);
    }
    return found;
}

const cdna3_planner gemm_planner = {gemm_kernels, GEMM_KERNEL_COUNT, uses, next_splits, assess};
