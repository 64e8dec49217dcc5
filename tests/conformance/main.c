/* gemmrt-conformance: tests any plugin through the public API. See docs/conformance.md. */
#include "groups.h"
#include "runner.h"

#include <stdlib.h>

/* The slow groups come early, so that groups run side by side end together. */
static const case_group groups[] = {
    {"device", "the handshake, facts, claims, memory and empty problems", add_device_cases},
    {"offsets", "operands and outputs past 2 and 4 GiB", add_offset_cases},
    {"tiles-16bit", "several tiles for each compute unit", add_16_bit_tile_cases},
    {"tiles-fp8", "the same in fp8", add_fp8_tile_cases},
    {"grouped", "packed and masked groups: empty, unaligned, out of range", add_grouped_cases},
    {"quantize", "quantisation, bit for bit", add_quantize_cases},
    {"moe-shapes", "moe in fp8: tokens, extents, shards and models' layers", add_moe_shape_cases},
    {"moe-routing", "skewed, repeated, bad and mapped ids; NaN; the limits", add_moe_routing_cases},
    {"moe-widened", "moe with fp8 weights under 16-bit x", add_moe_widened_cases},
    {"moe-16bit", "moe with f16 and bf16 weights", add_moe_16_bit_cases},
    {"moe-mxfp4", "moe with MXFP4 weights", add_moe_mxfp4_cases},
    {"moe-int4", "moe with int4 weights", add_moe_int4_cases},
    {"moe-values", "activations, biases, quantised input, the controls", add_moe_value_cases},
    {"moe-layouts", "moe's scales, strides and packings", add_moe_layout_cases},
    {"moe-calls", "moe's bits; graphs that follow new ids; chains and streams", add_moe_call_cases},
    {"linear-shapes", "linear in fp8 and 16 bits: M, N and K, and models' layers",
     add_linear_shape_cases},
    {"linear-widened", "linear with fp8 weights under 16-bit x", add_linear_widened_cases},
    {"linear-mxfp4", "linear with MXFP4 weights", add_linear_mxfp4_cases},
    {"linear-int4", "linear with int4 weights", add_linear_int4_cases},
    {"linear-mxfp4-many", "linear with MXFP4 under many tokens, of any range",
     add_linear_mxfp4_prefill_cases},
    {"linear-int4-many", "the same with int4", add_linear_int4_prefill_cases},
    {"linear-layouts", "linear's scales, strides, biases and packings", add_linear_layout_cases},
    {"linear-values", "how linear quantises x: controls, ties, zeros, NaN", add_linear_value_cases},
    {"linear-bits", "linear's bits: repeated, by row, as two calls", add_linear_bit_cases},
    {"linear-calls", "linear in graphs, chains and streams; the prefetch hint",
     add_linear_call_cases},
    {"quantize-controls", "power-of-two, e8m0 and given scales", add_quantize_control_cases},
    {"scales-e8m0", "GEMM with e8m0 scales and 32-wide blocks", add_e8m0_scale_cases},
    {"moe-random", "moe problems drawn from --seed", add_moe_random_cases},
    {"linear-random", "linear problems drawn from --seed", add_linear_random_cases},
    {"random", "problems drawn from --seed", add_random_cases},
    {"depth", "K from 1 to 7169, with every count of blocks to 24", add_depth_cases},
    {"batches", "strided and broadcast batches", add_batch_cases},
    {"determinism", "repeated runs and batch invariance", add_determinism_cases},
    {"streams", "two streams and threads, chains, replay, the one-call form", add_stream_cases},
    {"edges", "M, N and K at, beside and far below tile sizes", add_edge_cases},
    {"orders", "major orders, transposed scales, shuffled weights", add_order_cases},
    {"strides", "dense, padded, odd and ignored strides; loose pointers", add_stride_cases},
    {"scales", "scale blocks, layouts and dtypes", add_scale_cases},
    {"epilogue", "alpha, C, bias, output dtypes, K = 0", add_epilogue_cases},
    {"values", "the error bound, NaN, infinity, every fp8 code, long sums", add_value_cases},
    {"weights", "products with weights converted from a checkpoint", add_weight_cases},
    {"options", "compute-unit budgets, constant weights, no workspace", add_option_cases},
};

int main(int argc, char **argv)
{
    parse_options(argc, argv);
    if (options.list) {
        for (size_t index = 0; index < COUNT_OF(groups); index++) {
            printf("%-18s %s\n", groups[index].name, groups[index].summary);
        }
        return EXIT_SUCCESS;
    }
    return run_groups(groups, COUNT_OF(groups));
}
