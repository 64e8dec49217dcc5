#include "linear_problem.h"

#include "checks.h"
#include "formats.h"
#include "gemm_problem.h"
#include "verify.h"

typedef struct linear_problem {
    gemm_problem product;
    quantizer rule;
    buffer x_scale;
    buffer next_weights;
} linear_problem;

static quantizer rule_for_x(const gemm_spec *spec)
{
    const linear_spec *linear = &spec->linear;
    if (!is_fp8(linear->weights) || linear->widen) {
        return (quantizer){0};
    }
    quantizer rule = {linear->weights, linear->controls, linear->x_block_k, 0.0};
    if (linear->controls.given) {
        /* The first limits no integer, and the second limits the largest normal values. */
        rule.given_scale = is_exact(spec->data) ? 0.25 : round_to(GEMMRT_F32, 0.0071);
    } else if (rule.block == 0) {
        rule.block = spec->b_scale.dtype != GEMMRT_DTYPE_NONE ? spec->b_scale.block_k : 128;
    }
    return rule;
}

static problem *create(const void *context)
{
    const gemm_spec *spec = context;
    linear_problem *self = case_alloc(1, sizeof *self);
    problem *base = &self->product.base;
    const gemmrt_gemm_desc *product = &self->product.desc;
    describe_gemm(spec, &self->product.desc, &base->request);
    base->desc.linear = (gemmrt_linear_desc){
        .size = sizeof(gemmrt_linear_desc),
        .flags =
            control_flags(spec->linear.controls) | (spec->linear.widen ? GEMMRT_WIDEN_WEIGHTS : 0),
        .m = spec->m,
        .n = spec->n,
        .k = spec->k,
        .x = product->a,
        .weight = product->b,
        .y = product->d,
        .bias = product->bias,
        .weight_scale = product->b_scale,
        .x_block_k = spec->linear.x_block_k,
        .max = spec->linear.controls.max,
    };
    base->request.operation = GEMMRT_OP_LINEAR;
    base->request.desc = &base->desc;
    self->rule = rule_for_x(spec);
    gemm_problem_fill(&self->product, spec, self->rule);
    if (spec->linear.controls.given) {
        self->x_scale = buffer_create("x's scale", sizeof(float), sizeof(float),
                                      nan_byte(GEMMRT_F32), (buffer_windows){0});
        store_element(GEMMRT_F32, self->x_scale.expected, 0, self->rule.given_scale);
        buffer_upload(&self->x_scale, NULL);
        add_input(base, &self->x_scale, false);
    }
    /* A hint promises no alignment. */
    self->next_weights =
        buffer_create("the next weights", spec->linear.next_weight_bytes,
                      spec->linear.next_weight_bytes % 16, 0xFF, (buffer_windows){0});
    buffer_upload(&self->next_weights, NULL);
    add_input(base, &self->next_weights, true);
    return base;
}

static any_args bind(const problem *base, call site)
{
    const linear_problem *self = (const linear_problem *)base;
    gemmrt_gemm_args product = gemm_bind(base, site).gemm;
    gemmrt_linear_args args = {
        .size = sizeof args,
        .x = product.a,
        .weight = product.b,
        .y = product.d,
        .bias = product.bias,
        .weight_scale = product.b_scale,
        .x_scale = (const float *)self->x_scale.device,
        .next_weights = self->next_weights.device,
        .next_weight_bytes = (uint64_t)self->next_weights.bytes,
        .workspace = site.workspace,
        .workspace_bytes = site.workspace_bytes,
        .stream = site.stream,
    };
    return (any_args){.linear = args};
}

const problem_kind linear_kind = {create, bind, gemm_reference_at, NULL};

/* Plans the device's own choice, with a workspace that lasts as long as the case. */
static const gemmrt_plan *plan_step(const problem_request *request, void **workspace,
                                    uint64_t *workspace_bytes)
{
    const gemmrt_plan *plan = plan_default(request);
    *workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    *workspace = workspace_create(*workspace_bytes).device;
    return plan;
}

/* Quantises x, and points the GEMM at the result. */
static void quantize_x(const linear_problem *self, gemmrt_gemm_desc *gemm, gemmrt_gemm_args *args)
{
    const quantizer *rule = &self->rule;
    extents shape = {gemm->m, gemm->k, 0};
    scale_style blocks = {GEMMRT_F32, rule->controls.given ? 0 : 1, rule->block, SCALES_DENSE};
    gemmrt_quantize_desc desc = {
        .size = sizeof desc,
        .flags = control_flags(rule->controls),
        .rows = shape.rows,
        .cols = shape.cols,
        .in = gemm->a,
        .out = lay_out_matrix(rule->dtype, (matrix_style){0}, shape),
        .scale = lay_out_scale(blocks, shape, false),
        .max = rule->controls.max,
    };
    buffer values =
        matrix_buffer("x in fp8", &desc.out, (matrix_style){0}, shape, LOOSE_NOTHING, 0);
    buffer scales = self->x_scale;
    if (!rule->controls.given) {
        scales = workspace_create((uint64_t)gemmrt_scale_bytes(&desc.scale, gemm->m, gemm->k, 0));
    }
    buffer_upload(&values, NULL);
    problem_request request = self->product.base.request;
    request.operation = GEMMRT_OP_QUANTIZE;
    request.desc = &desc;
    gemmrt_quantize_args step = gemmrt_make_quantize_args(args->a, values.device, scales.device);
    const gemmrt_plan *plan = plan_step(&request, &step.workspace, &step.workspace_bytes);
    require(gemmrt_execute_quantize(plan, &step), "quantising x");
    gemm->a = desc.out;
    gemm->a_scale = desc.scale;
    args->a = values.device;
    args->a_scale = scales.device;
}

void check_as_two_calls(const problem *base)
{
    const linear_problem *self = (const linear_problem *)base;
    run_output out = output_create(base);
    gemmrt_gemm_desc desc = self->product.desc;
    gemmrt_gemm_args args =
        gemm_bind(base, prepare_call(base, &out, &(listed_kernel){0}, NULL)).gemm;
    quantize_x(self, &desc, &args);
    problem_request request = base->request;
    request.operation = GEMMRT_OP_GEMM;
    request.desc = &desc;
    const gemmrt_plan *plan = plan_step(&request, &args.workspace, &args.workspace_bytes);
    require(gemmrt_execute_gemm(plan, &args), "multiplying the quantised x");
    collect(&out, NULL);
    if (!verify(base, &out)) {
        case_abort("that was gemmrt_quantize and then gemmrt_gemm, not linear");
    }
    char other[NAME_BYTES] = "";
    append(other, sizeof other, "quantisation and then GEMM on %s",
           gemmrt_plan_choice(plan)->kernel);
    try_each_kernel(base, &out, try_for_same_bits, other);
}
