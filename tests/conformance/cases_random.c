/* Problems drawn from --seed, which combine what the other groups vary one at a time. */
#include "gemm_cases.h"
#include "support/random.h"

enum { RANDOM_CASES = 160 };

static bool one_in(uint64_t *state, int64_t odds)
{
    return draw(state, 1, odds) == 1;
}

/* Small, anywhere up to the limit, or at or beside a multiple of 64. */
static int64_t draw_extent(uint64_t *state, int64_t limit)
{
    switch (draw(state, 0, 3)) {
    case 0:
        return draw(state, 1, 40);
    case 1:
        return draw(state, 1, limit);
    case 2:
        return 64 * draw(state, 1, limit / 64);
    default: {
        int64_t multiple = 64 * draw(state, 1, limit / 64);
        return multiple + draw(state, -1, 1);
    }
    }
}

static gemmrt_dtype draw_output(uint64_t *state)
{
    return (gemmrt_dtype)draw(state, GEMMRT_F32, GEMMRT_BF16);
}

static void draw_style(uint64_t *state, matrix_style *style)
{
    if (one_in(state, 12)) {
        style->order = (element_order)draw(state, ROW_MAJOR, SPREAD);
        style->padding = (line_padding)draw(state, PAD_ALIGNED, PAD_WIDE);
    }
}

static void draw_scale(uint64_t *state, scale_style *style)
{
    static const int64_t blocks[] = {0, 1, 1, 32, 64, 100, 128, 128};
    if (one_in(state, 3)) {
        style->order = (scale_order)draw(state, SCALES_DENSE, SCALE_ORDER_COUNT - 1);
    }
    if (one_in(state, 6)) {
        style->block_mn = blocks[draw(state, 0, COUNT_OF(blocks) - 1)];
        style->block_k = one_in(state, 2) ? 0 : blocks[draw(state, 3, COUNT_OF(blocks) - 1)];
    }
    if (one_in(state, 10)) {
        style->dtype = draw_output(state);
    }
}

static void draw_epilogue(uint64_t *state, gemm_spec *spec)
{
    spec->output = one_in(state, 4) ? draw_output(state) : spec->output;
    spec->with_alpha = one_in(state, 3);
    if (one_in(state, 3)) {
        spec->c_use = (c_use)draw(state, C_SEPARATE, C_UNREAD);
        spec->c_dtype = one_in(state, 3) ? draw_output(state) : spec->output;
        draw_style(state, &spec->c);
    }
    if (one_in(state, 3)) {
        spec->bias_dtype = one_in(state, 3) ? draw_output(state) : spec->output;
    }
}

static gemm_spec draw_gemm(uint64_t *state, gemmrt_dtype input)
{
    gemm_shape shape = {0};
    shape.m = draw_extent(state, 450);
    shape.n = draw_extent(state, 600);
    shape.k = draw_extent(state, 1500);
    gemm_spec spec = varied_gemm(input, shape, (size_t)draw(state, 0, 11));
    draw_style(state, &spec.a);
    draw_style(state, &spec.b);
    draw_style(state, &spec.d);
    if (is_fp8(input)) {
        draw_scale(state, &spec.a_scale);
        draw_scale(state, &spec.b_scale);
    }
    draw_epilogue(state, &spec);
    if (one_in(state, 4)) {
        spec.batch = draw(state, 2, 4);
        spec.grouping =
            one_in(state, 2) ? (grouping)draw(state, GROUPS_PACKED, GROUPS_MASKED_WILD) : UNGROUPED;
        spec.b.broadcast = one_in(state, 5);
    }
    spec.data = one_in(state, 3) ? DATA_NORMAL : DATA_INTEGERS;
    spec.loose = one_in(state, 5) ? LOOSE_VECTORS : LOOSE_NOTHING;
    spec.loose = one_in(state, 20) ? LOOSE_MATRICES : spec.loose;
    spec.compute_units = one_in(state, 6) ? (int32_t)draw(state, 1, 9) : 0;
    spec.plan_flags = one_in(state, 8) ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
    return spec;
}

void add_random_cases(void)
{
    for (unsigned index = 0; index < RANDOM_CASES; index++) {
        uint64_t state = random_at(options.seed, index);
        gemm_spec spec = draw_gemm(&state, GEMMRT_F16 + (index % 4));
        char prefix[NAME_BYTES] = "";
        append(prefix, sizeof prefix, "%03u/", index);
        add_gemm_check(prefix, &spec, check_result);
    }
}
