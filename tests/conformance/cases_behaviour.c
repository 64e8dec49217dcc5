/* Cases for arithmetic, determinism, plan options and streams. */
#include "gemm_cases.h"

static void add_with_data(gemm_spec spec, data_kind data, gemmrt_dtype output)
{
    spec.data = data;
    spec.output = output;
    add_gemm(&spec);
}

void add_value_cases(void)
{
    static const gemm_shape shapes[] = {
        {70, 72, 3},    {64, 128, 16},    {100, 130, 48},
        {16, 256, 128}, {130, 136, 1000}, {24, 144, 7168},
    };
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(shapes); index++) {
            add_with_data(varied_gemm(input, shapes[index], index), DATA_NORMAL, GEMMRT_F32);
        }
        for (gemmrt_dtype output = FIRST_OUTPUT; output <= LAST_OUTPUT; output++) {
            gemm_shape shape = {output == GEMMRT_F16 ? 20 : 130, 136, 300};
            add_with_data(varied_gemm(input, shape, output), DATA_SPECIAL, output);
            add_with_data(usual_gemm(input, (gemm_shape){256, 16, 32}), DATA_CODES_A, output);
            add_with_data(usual_gemm(input, (gemm_shape){16, 256, 144}), DATA_CODES_B, output);
        }
        gemm_spec deep = usual_gemm(input, (gemm_shape){16, 32, 7168});
        add_with_data(deep, DATA_POSITIVE, GEMMRT_F32);
        add_with_data(deep, DATA_POSITIVE, GEMMRT_F16);
        if (is_fp8(input)) {
            /* With one scale for all of K, nothing but precision asks for promotion to fp32. */
            deep.a_scale = deep.b_scale = f32_blocks(0, 0);
            add_with_data(deep, DATA_POSITIVE, GEMMRT_F32);
            deep.a_scale = deep.b_scale = f32_blocks(1, 0);
            add_with_data(deep, DATA_NORMAL, GEMMRT_F32);
        }
    }
}

void add_determinism_cases(void)
{
    static const gemm_shape repeated[] = {
        {7, 72, 1200}, {40, 64, 640}, {64, 264, 4096}, {520, 776, 1536}};
    static const gemm_shape invariant[] = {{40, 48, 400}, {140, 144, 1168}, {500, 256, 4096}};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(repeated); index++) {
            gemm_spec spec = varied_gemm(input, repeated[index], index);
            spec.data = DATA_NORMAL;
            spec.output = GEMMRT_F32;
            add_gemm_check("repeat/", &spec, check_repeatable);
        }
        /* A race in a pipeline shows best when the whole GPU is busy for long. */
        gemm_spec busy = usual_gemm(input, (gemm_shape){1024, 2048, 7168});
        add_gemm_check("repeat/busy/", &busy, check_repeatable);
        for (size_t index = 0; index < COUNT_OF(invariant); index++) {
            gemm_spec spec = usual_gemm(input, invariant[index]);
            spec.data = DATA_NORMAL;
            spec.output = GEMMRT_F32;
            spec.plan_flags = GEMMRT_PLAN_BATCH_INVARIANT;
            if (index == 1) {
                spec.with_alpha = true;
                spec.bias_dtype = GEMMRT_F32;
            }
            add_gemm_check("rows/", &spec, check_batch_invariant);
        }
    }
}

void add_option_cases(void)
{
    /* A small budget also walks a persistent kernel over many tiles of a small problem. */
    static const struct {
        gemm_shape shape;
        int32_t compute_units;
    } budgets[] = {{{260, 270, 136}, 1},  {{270, 520, 40}, 2},    {{20, 700, 400}, 3},
                   {{650, 1290, 392}, 4}, {{1100, 1300, 904}, 7}, {{48, 2100, 2048}, 17}};
    static const uint32_t flags[] = {GEMMRT_PLAN_CONSTANT_WEIGHTS, GEMMRT_PLAN_NO_WORKSPACE};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(budgets); index++) {
            gemm_spec spec = varied_gemm(input, budgets[index].shape, index + input);
            spec.compute_units = budgets[index].compute_units;
            add_gemm(&spec);
        }
        gemm_spec grouped = usual_gemm(input, (gemm_shape){300, 264, 136});
        grouped.grouping = GROUPS_PACKED;
        grouped.batch = 6;
        grouped.compute_units = 2;
        add_gemm(&grouped);
        for (size_t index = 0; index < COUNT_OF(flags); index++) {
            gemm_spec spec = usual_gemm(input, (gemm_shape){16, 144, 2048});
            spec.plan_flags = flags[index];
            add_gemm(&spec);
            spec = varied_gemm(input, (gemm_shape){200, 272, 144}, 1);
            spec.plan_flags = flags[index];
            add_gemm(&spec);
        }
    }
}

void add_stream_cases(void)
{
    static const gemm_shape shapes[] = {{16, 64, 1024}, {72, 80, 128}, {1536, 2048, 1024}};
    for (gemmrt_dtype input = FIRST_INPUT; input <= LAST_INPUT; input++) {
        for (size_t index = 0; index < COUNT_OF(shapes); index++) {
            gemm_spec spec = usual_gemm(input, shapes[index]);
            add_gemm_check("two-streams/", &spec, check_two_streams);
            add_gemm_check("one-call/", &spec, check_one_call);
            if (index == 1) {
                spec.grouping = GROUPS_MASKED;
                spec.batch = 3;
            }
            if (index < 2) {
                add_gemm_check("replay/", &spec, check_replay);
            }
        }
        for (int64_t rows = 16; rows <= 256; rows *= 4) {
            gemm_spec spec = usual_gemm(input, (gemm_shape){rows, 256, 256});
            spec.a.padding = spec.b.padding = PAD_NONE;
            spec.plan_flags = rows == 64 ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
            add_gemm_at("chain/", &spec, check_chain, SIZE_LARGE);
        }
    }
}
