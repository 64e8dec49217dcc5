/* A mixture-of-experts feed-forward layer in fp8, the same on every device:
 *
 *   y = the weighted sum, over a token's experts, of W2 * (silu(Wgate * x) * (Wup * x))
 *
 * It prepares a checkpoint's weights, runs the layer in one call, and checks the result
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
    TOP_K = 2,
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

/* The tokens, and what the router chose for each. */
typedef struct routed_tokens {
    uint16_t x[TOKENS][HIDDEN]; /* bf16 */
    int32_t ids[TOKENS][TOP_K];
    float weights[TOKENS][TOP_K];
} routed_tokens;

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

static void run_layer(const routed_tokens *tokens, const checkpoint_weights *gate_up,
                      const checkpoint_weights *down, float y[TOKENS][HIDDEN])
{
    device_weights w13 = prepare(gate_up);
    device_weights w2 = prepare(down);
    gemmrt_moe_desc desc = gemmrt_make_moe_desc(TOKENS, HIDDEN, INNER, EXPERTS, TOP_K, GEMMRT_BF16,
                                                w13.layout.out.dtype);
    desc.w13 = w13.layout.out;
    desc.w13_scale = w13.layout.out_scale;
    desc.w2 = w2.layout.out;
    desc.w2_scale = w2.layout.out_scale;
    desc.y.dtype = GEMMRT_F32;
    gemmrt_plan *plan;
    check(gemmrt_plan_moe(device, &desc, NULL, &plan));

    size_t y_bytes = TOKENS * sizeof y[0];
    gemmrt_moe_args args = gemmrt_make_moe_args(upload(tokens->x, sizeof tokens->x), w13.values,
                                                w2.values, upload(tokens->ids, sizeof tokens->ids),
                                                upload(tokens->weights, sizeof tokens->weights),
                                                device_alloc(y_bytes));
    args.w13_scale = w13.scales;
    args.w2_scale = w2.scales;
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = device_alloc(args.workspace_bytes);
    check(gemmrt_execute_moe(plan, &args));
    check(gemmrt_copy(device, y, args.y, y_bytes, GEMMRT_DEVICE_TO_HOST, NULL));
    gemmrt_plan_destroy(plan);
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
static void make_tokens(routed_tokens *tokens)
{
    for (int token = 0; token < TOKENS; token++) {
        for (int col = 0; col < HIDDEN; col++) {
            /* Either sign, and a magnitude from 1/4 to 1. */
            tokens->x[token][col] = (uint16_t)(0x3E80U + (next_random() & 0x80FFU));
        }
        for (int slot = 0; slot < TOP_K; slot++) {
            tokens->ids[token][slot] = ((token * token % 7) + slot) % (EXPERTS - 1);
            tokens->weights[token][slot] = (float)(1 + (next_random() % 9)) / 10.0F;
        }
    }
}

static double decode_bf16(uint16_t code)
{
    uint32_t bits = (uint32_t)code << 16U;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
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
static double token_error(const routed_tokens *tokens, int token, const checkpoint_weights *gate_up,
                          const checkpoint_weights *down, const float *y)
{
    double input[HIDDEN] = {0};
    double inner[HIDDEN] = {0};
    double right[HIDDEN] = {0};
    for (int col = 0; col < HIDDEN; col++) {
        input[col] = decode_bf16(tokens->x[token][col]);
    }
    for (int slot = 0; slot < TOP_K; slot++) {
        int64_t expert = tokens->ids[token][slot];
        for (int col = 0; col < INNER; col++) {
            double gate = dot(gate_up, expert, col, input);
            inner[col] = gate / (1.0 + exp(-gate)) * dot(gate_up, expert, INNER + col, input);
        }
        for (int col = 0; col < HIDDEN; col++) {
            right[col] += tokens->weights[token][slot] * dot(down, expert, col, inner);
        }
    }
    double error = 0.0;
    double length = 0.0;
    for (int col = 0; col < HIDDEN; col++) {
        error += (y[col] - right[col]) * (y[col] - right[col]);
        length += right[col] * right[col];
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
    static routed_tokens tokens;
    static float y[TOKENS][HIDDEN];
    make_tokens(&tokens);
    run_layer(&tokens, &gate_up, &down, y);

    double mean_error = 0.0;
    int wrong_rows = 0;
    for (int token = 0; token < TOKENS; token++) {
        double error = token_error(&tokens, token, &gate_up, &down, y[token]);
        mean_error += error / TOKENS;
        wrong_rows += !(error < TOLERANCE);
    }
    const gemmrt_device_info *facts = gemmrt_device_facts(device);
    printf("%s (%s): %d of %d rows are right; they differ from fp64 by %.1f%% on average\n",
           facts->id, gemmrt_dtype_name(facts->native_fp8), TOKENS - wrong_rows, TOKENS,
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
