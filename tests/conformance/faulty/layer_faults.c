/* The faults of linear and moe. Device memory is the host's, so an input is spoilt in a copy. */
#include "faults.h"

#include <math.h>
#include <stdlib.h>

static void *copy_of(const void *memory, int64_t bytes)
{
    void *copy = malloc((size_t)bytes);
    if (copy == NULL) {
        abort();
    }
    return memcpy(copy, memory, (size_t)bytes);
}

void misread_linear(gemmrt_linear_desc *desc)
{
    if (has_fault("linear_does_not_quantize")) {
        desc->flags = GEMMRT_WIDEN_WEIGHTS;
    } else if (has_fault("linear_ignores_pow2")) {
        desc->flags &= ~GEMMRT_QUANTIZE_POW2_SCALE;
    } else if (has_fault("linear_scales_whole_rows")) {
        desc->x_block_k = GEMMRT_WHOLE_AXIS;
    }
}

gemmrt_status execute_linear(const gemmrt_plugin_plan *plan, gemmrt_linear_args args)
{
    const gemmrt_linear_desc *desc = &plan->linear;
    uint8_t *copy = NULL;
    if (has_fault("linear_swaps_nibbles") && desc->weight.dtype == GEMMRT_INT4) {
        int64_t bytes = (((desc->n - 1) * desc->weight.stride_row) + desc->k) / 2;
        args.weight = copy = copy_of(args.weight, bytes);
        for (int64_t index = 0; index < bytes; index++) {
            copy[index] = (uint8_t)((copy[index] << 4U) | (copy[index] >> 4U));
        }
    } else if (has_fault("linear_misreads_least_e8m0") && desc->weight.dtype == GEMMRT_F4_E2M1) {
        int64_t bytes = desc->n * desc->k / 32;
        args.weight_scale = copy = copy_of(args.weight_scale, bytes);
        for (int64_t index = 0; index < bytes; index++) {
            copy[index] += copy[index] == 0;
        }
    }
    gemmrt_status status = sound->execute(plan->sound, &args);
    if (has_fault("linear_has_bits_of_its_own")) {
        *(uint8_t *)args.y ^= 1U;
    }
    free(copy);
    return status;
}

void misread_moe(gemmrt_moe_desc *desc)
{
    if (has_fault("moe_does_not_quantize")) {
        desc->flags |= GEMMRT_WIDEN_WEIGHTS;
    } else if (has_fault("moe_ignores_limit")) {
        desc->limit = INFINITY;
    } else if (has_fault("moe_takes_tanh_for_erf") && desc->activation == GEMMRT_GELU) {
        desc->activation = GEMMRT_GELU_TANH;
    }
}

/* The ids are dense. */
static void spoil_ids(const gemmrt_moe_desc *desc, void *ids)
{
    int32_t *narrow = ids;
    int64_t *wide = ids;
    for (int64_t pair = 0; pair < desc->tokens * desc->top_k; pair++) {
        if (desc->topk_ids.dtype == GEMMRT_I64) {
            wide[pair] = has_fault("moe_cuts_ids_to_32_bits") ? (int32_t)wide[pair] : wide[pair];
        } else if (has_fault("moe_drops_repeated_ids") && pair % desc->top_k > 0 &&
                   narrow[pair] == narrow[pair - 1]) {
            narrow[pair] = -1;
        }
    }
}

static void spread_nan(const gemmrt_moe_desc *desc, uint16_t *y)
{
    for (int64_t token = 1; token < desc->tokens && desc->y.dtype == GEMMRT_BF16; token++) {
        uint16_t first = y[token * desc->y.stride_row];
        if ((first & 0x7FFFU) > 0x7F80U) {
            y[(token - 1) * desc->y.stride_row] = first;
        }
    }
}

gemmrt_status execute_moe(const gemmrt_plugin_plan *plan, gemmrt_moe_args args)
{
    const gemmrt_moe_desc *desc = &plan->moe;
    int64_t bytes = desc->tokens * desc->top_k * (desc->topk_ids.dtype == GEMMRT_I64 ? 8 : 4);
    if (has_fault("moe_keeps_first_ids")) {
        static void *first_ids;
        first_ids = first_ids != NULL ? first_ids : copy_of(args.topk_ids, bytes);
        args.topk_ids = first_ids;
    }
    void *ids = copy_of(args.topk_ids, bytes);
    spoil_ids(desc, ids);
    args.topk_ids = ids;
    gemmrt_status status = sound->execute(plan->sound, &args);
    if (has_fault("moe_spreads_nan")) {
        spread_nan(desc, args.y);
    }
    free(ids);
    return status;
}
