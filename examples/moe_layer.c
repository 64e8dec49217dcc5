/* A mixture-of-experts feed-forward layer in fp8, the same on every device:
 *
 *   y = W2 * (silu(Wgate * x) * (Wup * x)), with the weights of each token's experts.
 *
 * It prepares a checkpoint's weights, runs the layer in four launches, and checks the result
 * against double precision. Usage: moe_layer [DEVICE]
 */
#include <gemmrt/gemmrt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TOKENS = 24,
    EXPERTS = 5,
    EXPERTS_PER_TOKEN = 2,
    ROWS = TOKENS * EXPERTS_PER_TOKEN,
    HIDDEN = 256,
    INNER = 128,
    BLOCK = 128,
    MOST_ALLOCATIONS = 16,
};

/* Each of the two quantisations keeps four significant bits, which costs a few percent. */
#define TOLERANCE 0.08

/* As a checkpoint stores them: e4m3fn [EXPERTS][rows][cols], and a scale for each 128x128. */
typedef struct checkpoint_weights {
    int64_t rows;
    int64_t cols;
    uint8_t *values;
    float *scales;
} checkpoint_weights;

typedef struct device_weights {
    gemmrt_convert_desc layout;
    void *values;
    void *scales;
} device_weights;

/* A row is a token on its way through one expert. Rows are sorted by expert. */
typedef struct routing {
    int32_t token[ROWS];
    int32_t starts[EXPERTS];
    int32_t counts[EXPERTS];
} routing;

static gemmrt_device *device;
static void *allocations[MOST_ALLOCATIONS];
static int allocation_count;

static void check(gemmrt_status status)
{
    if (status != GEMMRT_OK) {
        fprintf(stderr, "moe_layer: %s\n", gemmrt_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *host_alloc(int64_t bytes)
{
    void *memory = calloc((size_t)bytes, 1);
    if (memory == NULL) {
        perror("moe_layer");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static void *device_alloc(size_t bytes)
{
    check(gemmrt_alloc(device, bytes, &allocations[allocation_count]));
    return allocations[allocation_count++];
}

static void *upload(const void *data, size_t bytes)
{
    void *memory = device_alloc(bytes);
    check(gemmrt_copy(device, memory, data, bytes, GEMMRT_HOST_TO_DEVICE, NULL));
    return memory;
}

/* ---- The layer ---- */

/* Converts to the device's own fp8 encoding and packing, once, when the model is loaded. */
static device_weights prepare(const checkpoint_weights *stored)
{
    device_weights weights = {.layout = {.size = sizeof weights.layout}};
    gemmrt_convert_desc *layout = &weights.layout;
    check(gemmrt_describe_weights(device, stored->rows, stored->cols, EXPERTS, GEMMRT_F32, layout));
    int64_t value_bytes = gemmrt_matrix_bytes(&layout->out, stored->rows, stored->cols, EXPERTS);
    int64_t scale_bytes =
        gemmrt_scale_bytes(&layout->out_scale, stored->rows, stored->cols, EXPERTS);
    void *values = host_alloc(value_bytes);
    void *scales = host_alloc(scale_bytes);
    check(gemmrt_convert(layout, stored->values, stored->scales, values, scales, NULL));
    weights.values = upload(values, (size_t)value_bytes);
    weights.scales = upload(scales, (size_t)scale_bytes);
    free(values);
    free(scales);
    return weights;
}

/* Quantises the rows of `input`, and multiplies each by its expert's weights. */
static void *expert_linear(const void *input, gemmrt_dtype input_dtype, uint32_t quantize_flags,
                           const device_weights *weights, gemmrt_dtype output_dtype,
                           const int32_t *starts, const int32_t *counts)
{
    gemmrt_dtype fp8 = gemmrt_device_facts(device)->native_fp8;
    int64_t n = weights->layout.rows;
    int64_t k = weights->layout.cols;
    void *quantized = device_alloc((size_t)(ROWS * k));
    void *scales = device_alloc((size_t)(ROWS * k / BLOCK) * sizeof(float));
    void *output = device_alloc((size_t)(ROWS * n) * gemmrt_dtype_size(output_dtype));

    gemmrt_quantize_desc quantize = gemmrt_make_quantize_desc(ROWS, k, input_dtype, fp8);
    quantize.flags = quantize_flags;
    if (quantize_flags & GEMMRT_QUANTIZE_SILU_MUL) {
        quantize.in.stride_row = 2 * k;
    }
    gemmrt_quantize_args quantize_args = gemmrt_make_quantize_args(input, quantized, scales);
    check(gemmrt_quantize(device, &quantize, NULL, &quantize_args));

    gemmrt_gemm_desc gemm = gemmrt_make_gemm_desc(ROWS, n, k, fp8, output_dtype);
    gemm.flags = GEMMRT_GROUPED;
    gemm.batch = EXPERTS;
    gemm.a_scale = quantize.scale;
    gemm.b = weights->layout.out;
    gemm.b_scale = weights->layout.out_scale;
    gemmrt_gemm_args args = gemmrt_make_gemm_args(quantized, weights->values, output);
    args.a_scale = scales;
    args.b_scale = weights->scales;
    args.group_starts = starts;
    args.group_rows = counts;
    check(gemmrt_gemm(device, &gemm, NULL, &args));
    return output;
}

static void run_layer(const float *x, const routing *route, const checkpoint_weights *gate_up,
                      const checkpoint_weights *down, float y[ROWS][HIDDEN])
{
    device_weights first = prepare(gate_up);
    device_weights second = prepare(down);
    static float gathered[ROWS][HIDDEN];
    for (int64_t row = 0; row < ROWS; row++) {
        memcpy(gathered[row], &x[(int64_t)route->token[row] * HIDDEN], sizeof gathered[row]);
    }
    const void *input = upload(gathered, sizeof gathered);
    const int32_t *starts = upload(route->starts, sizeof route->starts);
    const int32_t *counts = upload(route->counts, sizeof route->counts);

    const void *inner = expert_linear(input, GEMMRT_F32, 0, &first, GEMMRT_BF16, starts, counts);
    const void *output = expert_linear(inner, GEMMRT_BF16, GEMMRT_QUANTIZE_SILU_MUL, &second,
                                       GEMMRT_F32, starts, counts);
    check(gemmrt_copy(device, y, output, sizeof gathered, GEMMRT_DEVICE_TO_HOST, NULL));
}

/* ---- A made-up model, and the check ---- */

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    return (uint32_t)(state >> 33U);
}

static checkpoint_weights make_weights(int64_t rows, int64_t cols)
{
    int64_t count = EXPERTS * rows * cols;
    int64_t blocks = count / BLOCK / BLOCK;
    checkpoint_weights weights = {rows, cols, host_alloc(count),
                                  host_alloc(blocks * (int64_t)sizeof(float))};
    for (int64_t index = 0; index < count; index++) {
        uint8_t code = (uint8_t)next_random();
        weights.values[index] = (code & 0x7FU) == 0x7FU ? 0 : code; /* 0x7F is NaN */
    }
    for (int64_t index = 0; index < blocks; index++) {
        weights.scales[index] = (float)(50 + (next_random() % 100)) * 1e-5F;
    }
    return weights;
}

/* No token goes to the last expert, since real batches leave experts idle too. */
static routing make_routing(void)
{
    routing route = {0};
    int32_t row = 0;
    for (int32_t expert = 0; expert < EXPERTS; expert++) {
        route.starts[expert] = row;
        for (int32_t token = 0; token < TOKENS; token++) {
            int32_t first_choice = token * token % 7 % (EXPERTS - 2);
            if (expert == first_choice || expert == first_choice + 1) {
                route.token[row++] = token;
            }
        }
        route.counts[expert] = row - route.starts[expert];
    }
    return route;
}

static double decode_e4m3fn(uint8_t code)
{
    int exponent = (code >> 3U) & 0xF;
    int fraction = code & 0x7;
    double magnitude = exponent == 0 ? ldexp(fraction, -9) : ldexp(8 + fraction, exponent - 10);
    return code >= 0x80 ? -magnitude : magnitude;
}

static double dot(const checkpoint_weights *weights, int64_t expert, int64_t row, const double *x)
{
    int64_t line = (expert * weights->rows) + row;
    const float *scales = &weights->scales[line / BLOCK * (weights->cols / BLOCK)];
    double sum = 0.0;
    for (int64_t col = 0; col < weights->cols; col++) {
        sum += decode_e4m3fn(weights->values[(line * weights->cols) + col]) * scales[col / BLOCK] *
               x[col];
    }
    return sum;
}

/* The length of the error, as a share of the length of the right answer. */
static double row_error(const float *x, int64_t expert, const checkpoint_weights *gate_up,
                        const checkpoint_weights *down, const float *y)
{
    double input[HIDDEN] = {0};
    double inner[HIDDEN] = {0};
    for (int col = 0; col < HIDDEN; col++) {
        input[col] = x[col];
    }
    for (int col = 0; col < INNER; col++) {
        double gate = dot(gate_up, expert, col, input);
        inner[col] = gate / (1.0 + exp(-gate)) * dot(gate_up, expert, INNER + col, input);
    }
    double error = 0.0;
    double length = 0.0;
    for (int col = 0; col < HIDDEN; col++) {
        double right = dot(down, expert, col, inner);
        error += (y[col] - right) * (y[col] - right);
        length += right * right;
    }
    return sqrt(error / length);
}

int main(int argc, char **argv)
{
    gemmrt_runtime *runtime;
    check(gemmrt_runtime_create(NULL, &runtime));
    check(gemmrt_get_device(runtime, argc > 1 ? argv[1] : NULL, &device));

    checkpoint_weights gate_up = make_weights(2 * INNER, HIDDEN);
    checkpoint_weights down = make_weights(HIDDEN, INNER);
    routing route = make_routing();
    static float x[TOKENS * HIDDEN];
    static float y[ROWS][HIDDEN];
    for (int index = 0; index < TOKENS * HIDDEN; index++) {
        x[index] = ((float)(next_random() % 2001) / 1000.0F) - 1.0F;
    }
    run_layer(x, &route, &gate_up, &down, y);

    double mean_error = 0.0;
    int wrong_rows = 0;
    for (int expert = 0; expert < EXPERTS; expert++) {
        for (int row = route.starts[expert]; row < route.starts[expert] + route.counts[expert];
             row++) {
            double error =
                row_error(&x[(int64_t)route.token[row] * HIDDEN], expert, &gate_up, &down, y[row]);
            mean_error += error / ROWS;
            wrong_rows += !(error < TOLERANCE);
        }
    }
    const gemmrt_device_info *facts = gemmrt_device_facts(device);
    printf("%s (%s): %d of %d rows are right; they differ from fp64 by %.1f%% on average\n",
           facts->id, gemmrt_dtype_name(facts->native_fp8), ROWS - wrong_rows, ROWS,
           100.0 * mean_error);

    while (allocation_count > 0) {
        gemmrt_free(device, allocations[--allocation_count]);
    }
    gemmrt_runtime_destroy(runtime);
    free(gate_up.values);
    free(gate_up.scales);
    free(down.values);
    free(down.scales);
    return wrong_rows == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
