#include "steps.h"

#include "common/float_formats.h"
#include "common/integer_math.h"
#include "step_layers.h"
#include "support/random.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    POOL_ELEMENTS = 24 << 20,
    PATTERN_ELEMENTS = 1000003, /* prime, so that no two rows are alike */
    B_OFFSET_BYTES = 4096,
    WORKSPACE_BYTES = 4 << 20,
    MOE_WORKSPACE_BYTES = 64 << 20,
    MOST_IDS = 4096,
};

const char *const step_kind_names[STEP_KIND_COUNT] = {
    "f16 GEMM", "fp8 GEMM",           "grouped f16 GEMM",        "grouped fp8 GEMM",     "linear",
    "moe",      "1x128 quantisation", "per-tensor quantisation", "grouped quantisation",
};

const step_shape step_shapes[STEP_SHAPE_COUNT] = {
    {16, 576, 4096},
    {260, 1024, 1536},
    {2048, 2304, 512},
};

gemmrt_runtime *create_runtime(void)
{
    gemmrt_runtime *runtime = NULL;
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    return runtime;
}

static void *upload(const bench *on, const void *pattern, int64_t pattern_bytes, int64_t bytes)
{
    void *memory = NULL;
    assert_ok(gemmrt_alloc(on->device, (size_t)bytes, &memory));
    for (int64_t done = 0; done < bytes; done += pattern_bytes) {
        assert_ok(gemmrt_copy(on->device, (char *)memory + done, pattern,
                              (size_t)min(pattern_bytes, bytes - done), GEMMRT_HOST_TO_DEVICE,
                              on->stream));
    }
    return memory;
}

static void *create_pool(const bench *on, gemmrt_dtype dtype, const float choices[3],
                         int64_t elements)
{
    void *pattern = malloc(PATTERN_ELEMENTS * sizeof(float));
    assert_non_null(pattern);
    for (int64_t i = 0; i < PATTERN_ELEMENTS; i++) {
        store_element(dtype, pattern, i, choices[random_at(dtype, (uint64_t)i) % 3]);
    }
    void *pool =
        upload(on, pattern, PATTERN_ELEMENTS * dtype_bytes(dtype), elements * dtype_bytes(dtype));
    free(pattern);
    return pool;
}

bool bench_open(bench *opened, gemmrt_runtime *runtime, const char *device_id)
{
    *opened = (bench){.runtime = runtime};
    gemmrt_device_info info = {.size = sizeof info};
    if (gemmrt_describe_device(runtime, device_id, &info) == GEMMRT_UNAVAILABLE) {
        print_message("%s\n", gemmrt_last_error());
        gemmrt_runtime_destroy(runtime);
        return false;
    }
    assert_ok(gemmrt_get_device(runtime, device_id, &opened->device));
    assert_ok(gemmrt_stream_create(opened->device, &opened->stream));
    const float values[] = {-1.0F, 0.0F, 1.0F};
    const float scales[] = {0.5F, 1.0F, 2.0F};
    const int32_t rows[STEP_GROUPS] = {7, 0, 200, 2000};
    const int32_t starts[STEP_GROUPS] = {1, 0, 0, 9};
    opened->halves = create_pool(opened, GEMMRT_F16, values, POOL_ELEMENTS);
    opened->fp8_values = create_pool(opened, GEMMRT_F8_E4M3FN, values, POOL_ELEMENTS);
    opened->scales = create_pool(opened, GEMMRT_F32, scales, PATTERN_ELEMENTS);
    opened->group_rows = upload(opened, rows, sizeof rows, STEP_REPEATED_COUNTS * sizeof *rows);
    opened->group_starts = upload(opened, starts, sizeof starts, MOST_IDS * sizeof *starts);
    return true;
}

void bench_close(bench *opened)
{
    void *memory[] = {opened->halves, opened->fp8_values, opened->scales, opened->group_rows,
                      opened->group_starts};
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        gemmrt_free(opened->device, memory[i]);
    }
    gemmrt_stream_destroy(opened->device, opened->stream);
    gemmrt_runtime_destroy(opened->runtime);
}

static void allocate(step *created, int64_t output_bytes)
{
    created->output_bytes = (size_t)round_up(output_bytes, sizeof(uint64_t));
    assert_ok(gemmrt_alloc(created->bench->device, created->output_bytes, &created->output));
    assert_ok(gemmrt_alloc(created->bench->device, created->options.workspace_limit,
                           &created->workspace));
}

static void describe_gemm(step *created, bool fp8, bool grouped, step_shape shape)
{
    const bench *on = created->bench;
    gemmrt_gemm_desc *desc = &created->gemm;
    gemmrt_gemm_args *args = &created->gemm_args;
    const char *pool = fp8 ? on->fp8_values : on->halves;
    int64_t cols =
        created->operation == GEMMRT_OP_MOE ? shape.k : (grouped ? STEP_GROUPS : 1) * shape.n;
    allocate(created, shape.m * cols * (int64_t)sizeof(float));
    *desc = gemmrt_make_gemm_desc(shape.m, shape.n, shape.k, fp8 ? GEMMRT_F8_E4M3FN : GEMMRT_F16,
                                  GEMMRT_F16);
    *args = gemmrt_make_gemm_args(pool, pool + B_OFFSET_BYTES, created->output);
    args->workspace = created->workspace;
    args->workspace_bytes = created->options.workspace_limit;
    if (fp8) {
        /* The layouts that cuBLASLt takes too. */
        desc->a_scale = gemmrt_scale_blocks_transposed(1, 128, shape.m);
        desc->b_scale = gemmrt_scale_blocks(128, 128, round_up(shape.k, 512));
        args->a_scale = on->scales;
        args->b_scale = (const char *)on->scales + B_OFFSET_BYTES;
    }
    if (grouped) {
        desc->flags = GEMMRT_GROUPED;
        desc->batch = STEP_GROUPS;
        desc->b.stride_batch = shape.n * shape.k;
        desc->d.stride_batch = shape.m * shape.n;
        args->group_rows = on->group_rows;
        args->group_starts = on->group_starts;
    }
}

static void describe_layer(step *created, step_shape shape)
{
    bool is_moe = created->operation == GEMMRT_OP_MOE;
    describe_gemm(created, true, is_moe, shape);
    created->gemm.a.dtype = GEMMRT_F16;
    created->gemm_args.a = created->bench->halves;
}

static void describe_quantize(step *created, step_kind kind, step_shape shape)
{
    gemmrt_quantize_desc *desc = &created->quantize;
    gemmrt_quantize_args *args = &created->quantize_args;
    int64_t groups = kind == STEP_QUANTIZE_GROUPED ? STEP_GROUPS : 1;
    int64_t value_bytes = groups * shape.m * shape.k;
    int64_t scales_per_group = shape.m * ceil_div(shape.k, 128);
    allocate(created, value_bytes + (groups * scales_per_group * (int64_t)sizeof(float)));
    *desc = gemmrt_make_quantize_desc(shape.m, shape.k, GEMMRT_F16, GEMMRT_F8_E4M3FN);
    *args = gemmrt_make_quantize_args(created->bench->halves, created->output,
                                      (char *)created->output + value_bytes);
    args->workspace = created->workspace;
    args->workspace_bytes = created->options.workspace_limit;
    if (kind == STEP_QUANTIZE_TENSOR) {
        desc->scale = gemmrt_scale_per_tensor();
    } else if (kind == STEP_QUANTIZE_GROUPED) {
        desc->flags = GEMMRT_GROUPED;
        desc->batch = groups;
        desc->out.stride_batch = shape.m * shape.k;
        desc->scale.stride_batch = scales_per_group;
        args->group_rows = created->bench->group_rows;
        args->group_starts = created->bench->group_starts;
    }
}

step step_create(const bench *on, step_kind kind, step_shape shape)
{
    assert_true(STEP_GROUPS * shape.n * shape.k + B_OFFSET_BYTES <= POOL_ELEMENTS);
    assert_true(shape.m * shape.k <= POOL_ELEMENTS);
    step created = {
        .bench = on,
        .operation = kind >= STEP_QUANTIZE ? GEMMRT_OP_QUANTIZE : GEMMRT_OP_GEMM,
        .options = {.size = sizeof created.options, .workspace_limit = WORKSPACE_BYTES},
    };
    if (kind >= STEP_QUANTIZE) {
        describe_quantize(&created, kind, shape);
    } else if (kind == STEP_LINEAR) {
        created.operation = GEMMRT_OP_LINEAR;
        describe_layer(&created, shape);
    } else if (kind == STEP_MOE) {
        assert_true(shape.m * STEP_TOP_K <= MOST_IDS);
        created.operation = GEMMRT_OP_MOE;
        created.options.workspace_limit = MOE_WORKSPACE_BYTES;
        describe_layer(&created, shape);
    } else {
        describe_gemm(&created, kind == STEP_FP8 || kind == STEP_GROUPED_FP8,
                      kind == STEP_GROUPED_F16 || kind == STEP_GROUPED_FP8, shape);
    }
    return created;
}

void step_destroy(step *created)
{
    gemmrt_plan_destroy(created->plan);
    gemmrt_free(created->bench->device, created->output);
    gemmrt_free(created->bench->device, created->workspace);
}

/* It also gives the problem's features. */
static gemmrt_status create_plan(step *planned, gemmrt_features *needed)
{
    gemmrt_device *device = planned->bench->device;
    const gemmrt_plan_options *options = &planned->options;
    gemmrt_linear_desc linear = linear_desc_of(planned);
    gemmrt_moe_desc moe = moe_desc_of(planned);
    switch (planned->operation) {
    case GEMMRT_OP_QUANTIZE:
        assert_ok(gemmrt_quantize_features(&planned->quantize, options, needed));
        return gemmrt_plan_quantize(device, &planned->quantize, options, &planned->plan);
    case GEMMRT_OP_LINEAR:
        assert_ok(gemmrt_linear_features(&linear, options, needed));
        return gemmrt_plan_linear(device, &linear, options, &planned->plan);
    case GEMMRT_OP_MOE:
        assert_ok(gemmrt_moe_features(&moe, options, needed));
        return gemmrt_plan_moe(device, &moe, options, &planned->plan);
    default:
        assert_ok(gemmrt_gemm_features(&planned->gemm, options, needed));
        return gemmrt_plan_gemm(device, &planned->gemm, options, &planned->plan);
    }
}

bool step_plan(step *planned)
{
    bool quantizes = planned->operation == GEMMRT_OP_QUANTIZE;
    gemmrt_features needed = 0;
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    gemmrt_status claim = gemmrt_device_features(
        planned->bench->device, planned->operation,
        quantizes ? planned->quantize.out.dtype : planned->gemm.b.dtype, &supported, &fast);
    gemmrt_status status = create_plan(planned, &needed);
    if (status == GEMMRT_UNSUPPORTED && (claim != GEMMRT_OK || (needed & ~supported) != 0)) {
        return false;
    }
    assert_ok(status);
    return true;
}

gemmrt_status step_enqueue(const step *planned, gemmrt_stream stream)
{
    gemmrt_quantize_args quantize = planned->quantize_args;
    gemmrt_gemm_args gemm = planned->gemm_args;
    quantize.stream = gemm.stream = stream;
    gemmrt_linear_args linear = linear_args_of(&gemm);
    gemmrt_moe_args moe = moe_args_of(planned->bench, &gemm);
    switch (planned->operation) {
    case GEMMRT_OP_QUANTIZE:
        return gemmrt_execute_quantize(planned->plan, &quantize);
    case GEMMRT_OP_LINEAR:
        return gemmrt_execute_linear(planned->plan, &linear);
    case GEMMRT_OP_MOE:
        return gemmrt_execute_moe(planned->plan, &moe);
    default:
        return gemmrt_execute_gemm(planned->plan, &gemm);
    }
}

void step_poison(const step *created)
{
    const bench *on = created->bench;
    assert_ok(gemmrt_fill(on->device, created->output, 0xFF, created->output_bytes, on->stream));
    assert_ok(gemmrt_stream_wait(on->device, on->stream));
}

uint64_t step_digest(const step *created)
{
    const bench *on = created->bench;
    uint64_t *words = malloc(created->output_bytes);
    assert_non_null(words);
    assert_ok(gemmrt_copy(on->device, words, created->output, created->output_bytes,
                          GEMMRT_DEVICE_TO_HOST, on->stream));
    /* Untouched poison gives 0. */
    uint64_t digest = 0;
    for (size_t i = 0; i < created->output_bytes / sizeof *words; i++) {
        digest = (digest ^ ~words[i] ^ (digest >> 29)) * 0x9E3779B97F4A7C15U;
    }
    free(words);
    return digest;
}

uint64_t step_run_alone(const step *planned)
{
    step_poison(planned);
    assert_ok(step_enqueue(planned, planned->bench->stream));
    uint64_t digest = step_digest(planned);
    if (digest == 0) {
        fail_with("%s wrote nothing", gemmrt_plan_choice(planned->plan)->kernel);
    }
    return digest;
}

void for_each_step(const bench *on, int32_t compute_units, void (*check)(step *planned))
{
    int checked = 0;
    for (int i = 0; i < STEP_KIND_COUNT * STEP_SHAPE_COUNT; i++) {
        step each = step_create(on, i / STEP_SHAPE_COUNT, step_shapes[i % STEP_SHAPE_COUNT]);
        each.options.compute_units = compute_units;
        if (step_plan(&each)) {
            check(&each);
            checked++;
        }
        step_destroy(&each);
    }
    if (checked == 0) {
        skip();
    }
}

int run_in_child(void (*body)(void))
{
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body();
        exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
