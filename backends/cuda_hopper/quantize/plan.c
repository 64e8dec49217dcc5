#include "cuda_hopper/quantize/plan.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/float_formats.h"
#include "common/integer_math.h"

enum {
    WARP_THREADS = 32,
    USUAL_THREADS = 256,
    /* Bounds the grid, and keeps the kernels' 32-bit indices from overflowing. */
    MAX_SHARES = 1 << 20,
    MAX_ROUNDS_FOR_A_WARP = 4,
};

static const char *const family_names[QUANTIZE_FAMILY_COUNT] = {"1x128", "blocks", "general"};

static const struct {
    const char *name;
    gemmrt_dtype dtype;
    bool silu;
} variants[] = {
#define VARIANT_ENTRY(variant, dtype, silu) {#variant, dtype, silu},
    QUANTIZE_VARIANTS(VARIANT_ENTRY)
#undef VARIANT_ENTRY
};
_Static_assert(COUNT_OF(variants) == QUANTIZE_VARIANT_COUNT, "count the variants");

typedef struct quantize_method {
    const char *name;
    quantize_family family;
    bool two_steps;
    double bytes_per_microsecond; /* that one multiprocessor moves */
    const char *note;
} quantize_method;

static const quantize_method methods[] = {
    {"quantize_1x128", QUANTIZE_1X128, false, 21e3, "one pass"},
    {"quantize_blocks", QUANTIZE_BLOCKS, false, 15e3, "reads each block twice"},
    {"quantize_blocks_two_step", QUANTIZE_BLOCKS, true, 12e3, "spreads each block over many CTAs"},
    {"quantize_general", QUANTIZE_GENERAL, false, 4e3, "takes any layout"},
    {"quantize_general_two_step", QUANTIZE_GENERAL, true, 3e3, "takes any layout"},
};

gemmrt_status quantize_load(CUmodule module, quantize_kernels *kernels)
{
    for (int family = 0; family < QUANTIZE_FAMILY_COUNT; family++) {
        for (int variant = 0; variant < QUANTIZE_VARIANT_COUNT; variant++) {
            char name[64];
            (void)snprintf(name, sizeof name, "quantize_%s_%s", family_names[family],
                           variants[variant].name);
            /* Finding a function also loads it, if the driver loads lazily. */
            CUresult result =
                cuda.ModuleGetFunction(&kernels->functions[family][variant], module, name);
            if (result != CUDA_SUCCESS) {
                return cuda_check(result, "loading the quantisation kernels");
            }
        }
    }
    return GEMMRT_OK;
}

gemmrt_status quantize_features(gemmrt_dtype dtype, gemmrt_features *supported,
                                gemmrt_features *fast)
{
    if (!is_fp8(dtype)) {
        return cuda_host->fail(GEMMRT_UNSUPPORTED, "quantisation gives e4m3fn or e4m3fnuz");
    }
    *fast = GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_SCALE_ROW | GEMMRT_FEATURE_SCALE_1X128 |
            GEMMRT_FEATURE_SCALE_128X128 | GEMMRT_FEATURE_BATCH | GEMMRT_FEATURE_GROUPED |
            GEMMRT_FEATURE_BATCH_INVARIANT | GEMMRT_FEATURE_UNIT_BUDGET | GEMMRT_FEATURE_SILU_MUL;
    *supported = *fast | GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_COL_MAJOR |
                 GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE;
    return GEMMRT_OK;
}

static bool rows_are_aligned(const gemmrt_matrix *matrix, int64_t alignment)
{
    int64_t bytes = dtype_bytes(matrix->dtype);
    return matrix->stride_col == 1 && matrix->stride_row * bytes % alignment == 0 &&
           matrix->stride_batch * bytes % alignment == 0;
}

/* NULL if the request can be moved in whole pieces. */
static const char *why_not_in_pieces(const gemmrt_request *request)
{
    const gemmrt_quantize_desc *desc = request->desc;
    if (request->options->alignment < 16) {
        return "the pointers are not on 16-byte boundaries";
    }
    if (!rows_are_aligned(&desc->in, 16)) {
        return "the input's rows are not contiguous and on 16-byte boundaries";
    }
    if (!rows_are_aligned(&desc->out, QUANTIZE_PIECE)) {
        return "the output's rows are not contiguous and on 8-byte boundaries";
    }
    if (desc->cols % QUANTIZE_PIECE != 0 ||
        min(desc->scale.block_k, desc->cols) % QUANTIZE_PIECE != 0) {
        return "the columns, or those of a scale block, are not a multiple of 8";
    }
    return NULL;
}

static quantize_params describe_problem(const gemmrt_quantize_desc *desc)
{
    const gemmrt_scale *scale = &desc->scale;
    return (quantize_params){
        .in_strides = {desc->in.stride_row, desc->in.stride_col, desc->in.stride_batch},
        .out_strides = {desc->out.stride_row, desc->out.stride_col, desc->out.stride_batch},
        .scale_strides = {scale->stride_mn, scale->stride_k, scale->stride_batch},
        .rows = (uint32_t)desc->rows,
        .cols = (uint32_t)desc->cols,
        .batch = (uint32_t)desc->batch,
        .block_rows = (uint32_t)min(scale->block_mn, desc->rows),
        .block_cols = (uint32_t)min(scale->block_k, desc->cols),
        .row_blocks = (uint32_t)ceil_div(desc->rows, scale->block_mn),
        .col_blocks = (uint32_t)ceil_div(desc->cols, scale->block_k),
        .parts = 1,
        .out_dtype = desc->out.dtype,
        .max = desc->max,
    };
}

/* The rounds of loads in which one thread would read a whole block. */
static int64_t rounds_per_block(const quantize_params *params, quantize_family family)
{
    int64_t piece = family == QUANTIZE_GENERAL ? 1 : QUANTIZE_PIECE;
    return ceil_div((int64_t)params->block_rows * params->block_cols,
                    piece * QUANTIZE_PIECES_IN_FLIGHT);
}

static uint32_t choose_team(const quantize_method *method, int64_t rounds, uint32_t threads)
{
    if (method->family == QUANTIZE_1X128) {
        return QUANTIZE_1X128_TEAM;
    }
    if (method->two_steps || rounds > WARP_THREADS * MAX_ROUNDS_FOR_A_WARP) {
        return threads;
    }
    uint32_t team = 1;
    while (team < WARP_THREADS && team < rounds) {
        team *= 2;
    }
    return team;
}

static int64_t blocks_per_entry(const quantize_params *params)
{
    return (int64_t)params->row_blocks * params->col_blocks;
}

static uint64_t workspace_bytes(const quantize_params *params)
{
    uint64_t parts = (uint64_t)blocks_per_entry(params) * params->batch * params->parts;
    return params->parts > 1 ? parts * sizeof(float) : 0;
}

/* Fills all of the plan but its function, or says why the method cannot run the request. */
static const char *configure(const quantize_method *method, const gemmrt_request *request,
                             quantize_plan *plan)
{
    const gemmrt_quantize_desc *desc = request->desc;
    quantize_params *params = &plan->params;
    *params = describe_problem(desc);
    int64_t blocks = blocks_per_entry(params);
    const char *why_not = why_not_in_pieces(request);
    if (method->family != QUANTIZE_GENERAL && why_not != NULL) {
        return why_not;
    }
    if (method->family == QUANTIZE_1X128 &&
        (params->block_rows != 1 || params->block_cols != min(128, desc->cols) ||
         blocks > INT32_MAX)) {
        return "the scale blocks are not 1x128";
    }

    /* Only the size of the grid can keep a kernel off a multiprocessor. */
    bool budgeted = (request->features & GEMMRT_FEATURE_UNIT_BUDGET) != 0;
    int64_t units = request->options->compute_units;
    plan->threads = budgeted ? QUANTIZE_MAX_THREADS : USUAL_THREADS;
    int64_t resident = units * (QUANTIZE_MAX_THREADS / plan->threads);
    int64_t rounds = rounds_per_block(params, method->family);
    params->team = choose_team(method, rounds, plan->threads);
    if (method->two_steps) {
        int64_t parts = min(ceil_div(rounds, params->team), resident / desc->batch / blocks);
        if (parts < 2) {
            return "the scale blocks are too small or too many to be worth cutting";
        }
        params->parts = (uint32_t)parts;
        if (workspace_bytes(params) > request->options->workspace_limit) {
            return "it needs more workspace than the limit";
        }
    }

    /* Most of a group's rows are usually inactive, so groups get CTAs by the GPU's size. */
    int64_t shares = desc->flags & GEMMRT_GROUPED ? 4 * resident : MAX_SHARES;
    params->slices = (uint32_t)min(ceil_div(blocks * params->parts, plan->threads / params->team),
                                   ceil_div(shares, desc->batch));
    plan->grid = (uint32_t)min(desc->batch * params->slices, budgeted ? units : MAX_SHARES);
    return NULL;
}

/* The larger of the time to move the bytes and the time of one thread's chain of loads. */
static double estimate_microseconds(const quantize_method *method, const gemmrt_request *request,
                                    const quantize_params *params)
{
    const double launch_microseconds = 1.0;
    const double round_microseconds = 0.6;
    const gemmrt_quantize_desc *desc = request->desc;
    int64_t inputs = desc->flags & GEMMRT_QUANTIZE_SILU_MUL ? 2 : 1;
    double bytes = (double)desc->batch * (double)(desc->rows * desc->cols) *
                   (double)((inputs * dtype_bytes(desc->in.dtype)) + 1);
    double moving = bytes / (method->bytes_per_microsecond * request->options->compute_units);
    int64_t rounds =
        ceil_div(rounds_per_block(params, method->family), (int64_t)params->team * params->parts);
    double waiting =
        (method->family == QUANTIZE_1X128 ? 1 : 2) * round_microseconds * (double)rounds;
    return ((method->two_steps ? 2 : 1) * launch_microseconds) +
           (moving > waiting ? moving : waiting);
}

static void offer(const quantize_method *method, const gemmrt_request *request,
                  const quantize_plan *plan, gemmrt_candidate_fn visit, void *context)
{
    bool general = method->family == QUANTIZE_GENERAL;
    const char *why_general = general ? why_not_in_pieces(request) : NULL;
    const gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .flags = general ? GEMMRT_CANDIDATE_GENERAL : 0,
        .kernel = method->name,
        .note = why_general != NULL ? why_general : method->note,
        .workspace_bytes = workspace_bytes(&plan->params),
        .estimated_microseconds = estimate_microseconds(method, request, &plan->params),
    };
    visit(context, &candidate);
}

gemmrt_status quantize_candidates(const gemmrt_request *request, gemmrt_search search,
                                  gemmrt_candidate_fn visit, void *context)
{
    bool in_pieces = why_not_in_pieces(request) == NULL;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const quantize_method *method = &methods[i];
        if (search == GEMMRT_SEARCH_BEST && in_pieces && method->family == QUANTIZE_GENERAL) {
            continue;
        }
        quantize_plan plan;
        const char *why_not = configure(method, request, &plan);
        if (why_not == NULL) {
            offer(method, request, &plan, visit, context);
        } else if (search != GEMMRT_SEARCH_BEST) {
            const gemmrt_candidate refused = {.size = sizeof refused,
                                              .flags = GEMMRT_CANDIDATE_REFUSED,
                                              .kernel = method->name,
                                              .note = why_not};
            visit(context, &refused);
        }
    }
    return GEMMRT_OK;
}

static int find_variant(const gemmrt_quantize_desc *desc)
{
    bool silu = (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) != 0;
    int variant = QUANTIZE_VARIANT_COUNT - 1;
    while (variant > 0 &&
           (variants[variant].dtype != desc->in.dtype || variants[variant].silu != silu)) {
        variant--;
    }
    return variant;
}

gemmrt_status quantize_plan_init(const quantize_kernels *kernels, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 quantize_plan *plan)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const quantize_method *method = &methods[i];
        if (strcmp(kernel, method->name) != 0) {
            continue;
        }
        const char *why_not = configure(method, request, plan);
        if (why_not != NULL) {
            return cuda_host->fail(GEMMRT_UNSUPPORTED, "%s cannot run this problem: %s", kernel,
                                   why_not);
        }
        plan->function = kernels->functions[method->family][find_variant(request->desc)];
        offer(method, request, plan, visit, context);
        return GEMMRT_OK;
    }
    return cuda_host->fail(GEMMRT_UNSUPPORTED, "there is no quantisation kernel named %s", kernel);
}

static gemmrt_status launch_step(const quantize_plan *plan, quantize_params *params,
                                 quantize_step step, CUstream stream)
{
    CUlaunchAttribute dependent_launch = {
        .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        .value.programmaticStreamSerializationAllowed = 1,
    };
    const CUlaunchConfig config = {
        .gridDimX = plan->grid,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = plan->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .hStream = stream,
        .attrs = &dependent_launch,
        .numAttrs = 1,
    };
    params->step = step;
    void *arguments[] = {params};
    return cuda_check(cuda.LaunchKernelEx(&config, plan->function, arguments, NULL),
                      "launching the quantisation kernel");
}

gemmrt_status quantize_launch(const quantize_plan *plan, const gemmrt_quantize_args *args)
{
    quantize_params params = plan->params;
    params.in = args->in;
    params.out = args->out;
    params.scale = args->scale;
    params.group_starts = args->group_starts;
    params.group_rows = args->group_rows;
    params.part_maxima = args->workspace;
    if (params.parts == 1) {
        return launch_step(plan, &params, QUANTIZE_ONLY_STEP, args->stream);
    }
    gemmrt_status status = launch_step(plan, &params, QUANTIZE_MEASURE_STEP, args->stream);
    if (status == GEMMRT_OK) {
        status = launch_step(plan, &params, QUANTIZE_CONVERT_STEP, args->stream);
    }
    return status;
}
