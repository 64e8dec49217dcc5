/* The reference of moe. Each step carries a bound on how far a right device may be from it, so a
 * value that lies beside a rounding boundary may go either way, and no other may. */
#include "moe_problem.h"

#include <math.h>
#include <string.h>

/* Of an activated value: relative to itself, and to gate * up, which covers the far tails. */
#define ACTIVATION_ERROR 0x1p-17
#define ACTIVATION_TAIL_ERROR 0x1p-23

/* Of one fp32 operation. */
#define STEP_ERROR 0x1p-23

static double sigmoid(double x)
{
    return 1.0 / (1.0 + exp(-x));
}

/* NaN passes through, as it would not through fmin. */
static double at_most(double x, double limit)
{
    return limit != 0.0 && x > limit ? limit : x;
}

static double activate(const gemmrt_moe_desc *desc, double gate, double up)
{
    double alpha = desc->alpha != 0.0F ? desc->alpha : 1.0;
    double beta = desc->beta;
    up = -at_most(-at_most(up, desc->limit), desc->limit);
    switch (desc->activation) {
    case GEMMRT_SILU_THEN_LIMIT:
        return at_most(gate * sigmoid(gate), desc->limit) * up;
    case GEMMRT_GELU:
        return gate * 0.5 * erfc(-gate * M_SQRT1_2) * up;
    case GEMMRT_GELU_TANH:
        return gate * 0.5 * (1.0 + tanh(sqrt(M_2_PI) * (gate + (0.044715 * gate * gate * gate)))) *
               up;
    case GEMMRT_SITU:
        return alpha * tanh(gate / alpha) * sigmoid(gate) * beta * tanh(up / beta);
    default:
        gate = at_most(gate, desc->limit);
        return gate * sigmoid(alpha * gate) * (up + beta);
    }
}

static estimate estimate_activation(const gemmrt_moe_desc *desc, estimate gate, estimate up)
{
    double value = activate(desc, gate.value, up.value);
    if (!isfinite(gate.value) || !isfinite(up.value)) {
        return (estimate){value, isnan(gate.value) || isnan(up.value) ? 0.0 : INFINITY};
    }
    double spread = 0.0;
    for (unsigned corner = 0; corner < 4 && gate.bound + up.bound > 0.0; corner++) {
        double moved = activate(desc, gate.value + (corner % 2 == 0 ? gate.bound : -gate.bound),
                                up.value + (corner / 2 == 0 ? up.bound : -up.bound));
        spread = fmax(spread, fabs(moved - value));
    }
    double product = fabs(gate.value) * (fabs(up.value) + fabs((double)desc->beta));
    return (estimate){value, spread + (ACTIVATION_ERROR * fabs(value)) +
                                 (ACTIVATION_TAIL_ERROR * product)};
}

static estimate between(double low, double high)
{
    return low == high || isnan(low) ? (estimate){low, 0.0}
                                     : (estimate){(low + high) / 2.0, (high - low) / 2.0};
}

/* The block's scale is as uncertain as its largest value. */
static void quantize_block(const quantizer *rule, estimate *values, int64_t count)
{
    double largest[2] = {0.0, 0.0};
    for (int64_t index = 0; index < count; index++) {
        largest[0] = fmax(largest[0], fabs(values[index].value) - values[index].bound);
        largest[1] = fmax(largest[1], fabs(values[index].value) + values[index].bound);
    }
    const double scales[] = {block_scale(rule, largest[0]), block_scale(rule, largest[1])};
    /* A scale between the two, which a power of two cannot be. */
    double drift = rule->controls.pow2 ? 0.0 : (scales[1] / scales[0]) - 1.0;
    for (estimate *each = values; each < values + count; each++) {
        if (!isfinite(each->value) || isinf(each->bound)) {
            continue;
        }
        if (largest[0] == 0.0 || scales[1] > 2.0 * scales[0]) {
            *each = (estimate){0.0, 2.0 * (fabs(each->value) + each->bound)};
            continue;
        }
        double low = INFINITY;
        double high = -INFINITY;
        for (size_t side = 0; side < 2; side++) {
            double scale = scales[side];
            low = fmin(low, quantized(rule, each->value - each->bound, scale) * scale);
            high = fmax(high, quantized(rule, each->value + each->bound, scale) * scale);
        }
        *each = between(low - (drift * fabs(low)), high + (drift * fabs(high)));
    }
}

static void narrow_activated(const moe_problem *self, estimate *values)
{
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    const quantizer *rule = &self->activated_rule;
    if (rule->dtype != GEMMRT_DTYPE_NONE) {
        for (int64_t begin = 0; begin < desc->intermediate; begin += rule->block) {
            quantize_block(rule, values + begin, min(rule->block, desc->intermediate - begin));
        }
        return;
    }
    for (estimate *each = values; each < values + desc->intermediate; each++) {
        if (isfinite(each->bound)) {
            *each = between(round_to(desc->x.dtype, each->value - each->bound),
                            round_to(desc->x.dtype, each->value + each->bound));
        }
    }
}

typedef struct moe_work {
    const moe_problem *problem;
    const expectation *products; /* of x's and w13's patterns */
    estimate *activated;
    double *values;
    double *bounds;
    bool *used;        /* which of w2's patterns the expert has */
    estimate *results; /* for each of x's patterns, with each of w2's */
    bool *has_results; /* for each of x's patterns, with this expert */
} moe_work;

static estimate first_product(const moe_work *work, int64_t x_pattern, int64_t expert, int64_t row)
{
    const moe_problem *self = work->problem;
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    int64_t pattern = self->w13.pattern_of[(expert * 2 * desc->intermediate) + row];
    estimate sum = estimate_sum(self->w13_error,
                                work->products[(x_pattern * self->w13.pattern_count) + pattern]);
    return add_term(self->w13_error, sum,
                    addend_at(&self->w13_bias, &desc->w13_bias, (element_place){expert, 0, row}));
}

static void run_expert(const moe_work *work, int64_t x_pattern, int64_t expert, estimate *results)
{
    const moe_problem *self = work->problem;
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    int64_t count = desc->intermediate;
    bool interleaved = (desc->flags & GEMMRT_MOE_INTERLEAVED) != 0;
    for (int64_t col = 0; col < count; col++) {
        work->activated[col] = estimate_activation(
            desc, first_product(work, x_pattern, expert, interleaved ? 2 * col : col),
            first_product(work, x_pattern, expert, interleaved ? (2 * col) + 1 : count + col));
    }
    narrow_activated(self, work->activated);
    bool has_nan = false;
    bool is_unknown = false;
    for (int64_t col = 0; col < count; col++) {
        estimate value = work->activated[col];
        work->values[col] = value.value;
        work->bounds[col] = value.bound;
        has_nan |= isnan(value.value) && value.bound == 0.0;
        is_unknown |= !isfinite(value.value) || !isfinite(value.bound);
    }
    for (int64_t pattern = 0; pattern < self->w2.pattern_count; pattern++) {
        const double *row = self->w2.patterns + (pattern * count);
        if (is_unknown) {
            results[pattern] = (estimate){NAN, has_nan ? 0.0 : INFINITY};
        } else if (work->used[pattern]) {
            double carried = dot_product(work->bounds, row, count).magnitude;
            expectation product = dot_product(work->values, row, count);
            product.magnitude += carried;
            results[pattern] = estimate_sum(self->w2_error, product);
            results[pattern].bound += carried;
        }
    }
}

/* Adds one expert's weighted result to a token's row. */
static void add_choice(const moe_problem *self, const estimate *results, const int32_t *pattern_of,
                       const double *bias, double weight, estimate *row)
{
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    /* The result may be rounded to y's dtype, with or without its bias and its weight. */
    double relative = (spacing_at(desc->y.dtype, 1.0) / 2.0) + ((double)desc->top_k * STEP_ERROR);
    double smallest = spacing_at(desc->y.dtype, 0.0);
    double largest = largest_finite(desc->y.dtype) / 2.0;
    for (int64_t col = 0; col < desc->hidden; col++) {
        estimate product = results[pattern_of[col]];
        estimate result = add_term(self->w2_error, product, bias[col]);
        double size = fmax(fabs(product.value), fabs(result.value)) + result.bound;
        double bound = (fabs(weight) * (result.bound + (relative * size))) + smallest;
        row[col].value += weight * result.value;
        row[col].bound += isnan(result.value) ? result.bound : size > largest ? INFINITY : bound;
    }
}

static void add_expert(const moe_work *work, int64_t expert, double *bias, estimate *y)
{
    const moe_problem *self = work->problem;
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    const int32_t *pattern_of = self->w2.pattern_of + (expert * desc->hidden);
    memset(work->used, 0, (size_t)self->w2.pattern_count * sizeof(bool));
    memset(work->has_results, 0, (size_t)self->x.pattern_count * sizeof(bool));
    for (int64_t col = 0; col < desc->hidden; col++) {
        work->used[pattern_of[col]] = true;
        bias[col] = addend_at(&self->w2_bias, &desc->w2_bias, (element_place){expert, 0, col});
    }
    for (int64_t pair = 0; pair < desc->tokens * desc->top_k; pair++) {
        if (self->routes.experts[pair] != expert) {
            continue;
        }
        element_place choice = {0, pair / desc->top_k, pair % desc->top_k};
        int64_t x_pattern = self->x.pattern_of[choice.row];
        estimate *results = work->results + (x_pattern * self->w2.pattern_count);
        if (!work->has_results[x_pattern]) {
            run_expert(work, x_pattern, expert, results);
            work->has_results[x_pattern] = true;
        }
        add_choice(self, results, pattern_of, bias,
                   addend_at(&self->routes.weights, &desc->topk_weights, choice),
                   y + (choice.row * desc->hidden));
    }
}

const estimate *moe_reference(const moe_problem *self)
{
    const gemmrt_moe_desc *desc = &self->base.desc.moe;
    size_t count = (size_t)desc->intermediate;
    size_t x_patterns = (size_t)self->x.pattern_count;
    size_t w2_patterns = (size_t)self->w2.pattern_count;
    moe_work work = {
        .problem = self,
        .products = multiply_patterns(&self->x, &self->w13),
        .activated = case_alloc(count, sizeof(estimate)),
        .values = case_alloc(count, sizeof(double)),
        .bounds = case_alloc(count, sizeof(double)),
        .used = case_alloc(w2_patterns, sizeof(bool)),
        .results = case_alloc(x_patterns * w2_patterns, sizeof(estimate)),
        .has_results = case_alloc(x_patterns, sizeof(bool)),
    };
    double *bias = case_alloc((size_t)desc->hidden, sizeof(double));
    estimate *y = case_alloc((size_t)(desc->tokens * desc->hidden), sizeof(estimate));
    for (int64_t expert = 0; expert < desc->experts; expert++) {
        add_expert(&work, expert, bias, y);
    }
    return y;
}
