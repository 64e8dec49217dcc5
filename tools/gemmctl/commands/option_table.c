#include "option_table.h"

#include "suite_texts.h"

#include <string.h>

static const struct {
    const char *name;
    const char *usage;
    const char *summary;
} commands[] = {
    [INFO] = {"info", "[--json]", "list the plugins and what each device runs"},
    [RUN] = {"run", "--a FILE:TENSOR --b FILE:TENSOR -o FILE [OPTION...]",
             "multiply two tensors from safetensors files"},
    [EXPLAIN] = {"explain", "[--op OP] --dtype TYPE --shape MxNxK... [OPTION...]",
                 "show the candidate kernels, the choice and the reason"},
    [BENCH] = {"bench", "[--op OP] --dtype TYPE --shape MxNxK... [OPTION...]",
               "check and time the planned kernel, alone or against another device"},
    [TUNE] = {"tune", "[--op OP] --dtype TYPE --shape MxNxK... [-o FILE] [OPTION...]",
              "check and time every configuration, and save the best"},
};

#define IN_SWEEPS (IN(EXPLAIN) | IN(BENCH) | IN(TUNE))
#define IN_PLANNERS (IN(RUN) | IN_SWEEPS)

#define GEMM IN(GEMMRT_OP_GEMM)
#define QUANTIZE IN(GEMMRT_OP_QUANTIZE)
#define LINEAR IN(GEMMRT_OP_LINEAR)
#define MOE IN(GEMMRT_OP_MOE)
#define LAYERS (LINEAR | MOE)
#define PRODUCTS (GEMM | LAYERS)
#define ANY (PRODUCTS | QUANTIZE)

const option_spec specs[OPTION_COUNT] = {
    [OPT_A] = {"--a", "FILE:TENSOR", IN(RUN), 0, "A, as [M, K]"},
    [OPT_B] = {"--b", "FILE:TENSOR", IN(RUN), 0, "B, as [N, K] unless --b-layout kn"},
    [OPT_A_SCALE] = {"--a-scale", "FILE:TENSOR", IN(RUN), 0, "A's scales, as [M blocks, K blocks]"},
    [OPT_B_SCALE] = {"--b-scale", "FILE:TENSOR", IN(RUN), 0,
                     "B's scales; default: its checkpoint's"},
    [OPT_EXPERT] = {"--expert", "E", IN(RUN), 0, "one of B's stacked experts, from 0"},
    [OPT_OP] = {"--op", "gemm|linear|moe", IN_SWEEPS, PRODUCTS, "the operation; default: gemm"},
    [OPT_DTYPE] = {"--dtype", "f16|bf16|fp8|mxfp4|int4", IN_SWEEPS, PRODUCTS,
                   "of the weights; for layers, default: fp8"},
    [OPT_SHAPE] = {"--shape", "MxNxK...", IN_SWEEPS, PRODUCTS,
                   "or masked:GxMxNxK, contiguous:GxMxNxK; for moe, ExTOP_KxHxIxTOKENS"},
    [OPT_SHAPES] = {"--shapes", "FILE.csv", IN_SWEEPS, PRODUCTS, "a table with M, N and K columns"},
    [OPT_SUITE] = {"--suite", "NAME", IN_SWEEPS, PRODUCTS, SUITE_NAMES},
    [OPT_MODEL] = {"--model", "DIR", IN_SWEEPS, PRODUCTS, "the layers of a checkpoint"},
    [OPT_TP] = {"--tp", "N", IN_SWEEPS, PRODUCTS, "split the model over N devices"},
    [OPT_M] = {"--m", "M,...", IN_SWEEPS, PRODUCTS, "the model's rows; default: 16,256,4096"},
    [OPT_TOP_K] = {"--top-k", "N", IN_SWEEPS, MOE, "the model's; default: its config.json's"},
    [OPT_QUANTIZE] = {"--quantize", "ROWSxCOLS...", IN(BENCH), QUANTIZE,
                      "time bf16 to fp8, not a GEMM"},
    [OPT_A_BLOCK] = {"--a-block", "ROWSxCOLS", IN(RUN), 0, "what one of A's scales covers; 0: all"},
    [OPT_B_BLOCK] = {"--b-block", "ROWSxCOLS", IN_PLANNERS, PRODUCTS,
                     "what one of B's scales covers; 0: all"},
    [OPT_SCALE_DTYPE] = {"--scale-dtype", "f16|bf16|f32|e8m0", IN_SWEEPS, PRODUCTS,
                         "default: the format's usual one"},
    [OPT_B_LAYOUT] = {"--b-layout", "nk|kn", IN_PLANNERS, GEMM | LINEAR, "B's axes; default: nk"},
    [OPT_B_PACKING] = {"--b-packing", "strided|shuffled", IN_SWEEPS, PRODUCTS,
                       "of fp8 weights; default: the device's"},
    [OPT_A_SCALES] = {"--a-scales", "transposed|row-major", IN_SWEEPS, GEMM | QUANTIZE,
                      "A's fp8 scales; default: transposed"},
    [OPT_X_DTYPE] = {"--x-dtype", "f16|bf16", IN_SWEEPS, LAYERS, "a layer's input; default: bf16"},
    [OPT_OUT_DTYPE] = {"--out-dtype", "f16|bf16|f32", IN_PLANNERS, PRODUCTS,
                       "default: A's type, or bf16 for fp8"},
    [OPT_WIDEN] = {"--widen", NULL, IN_PLANNERS, LAYERS, "widen fp8 weights, and quantise nothing"},
    [OPT_MAX] = {"--max", "VALUE", IN_PLANNERS, LAYERS | QUANTIZE,
                 "quantise to this maximum, such as 224"},
    [OPT_POW2_SCALES] = {"--pow2-scales", NULL, IN_PLANNERS, LAYERS | QUANTIZE,
                         "round scales up to powers of two"},
    [OPT_X_SCALE] = {"--x-scale", "VALUE", IN_SWEEPS, LINEAR, "quantise with this static scale"},
    [OPT_BIAS] = {"--bias", NULL, IN_SWEEPS, LAYERS, "the layer has biases"},
    [OPT_ACTIVATION] = {"--activation", "silu|silu_then_limit|gelu|gelu_tanh|situ", IN_SWEEPS, MOE,
                        "default: silu"},
    [OPT_INTERLEAVED] = {"--interleaved", NULL, IN_SWEEPS, MOE, "gate and up rows alternate"},
    [OPT_ROUTING] = {"--routing", "uniform|skewed", IN_SWEEPS, MOE,
                     "of tokens to experts; default: uniform"},
    [OPT_DEVICE] = {"--device", "DEV", IN_PLANNERS, ANY, "plugin:index; default: the best present"},
    [OPT_VS] = {"--vs", "DEV", IN(BENCH), PRODUCTS, "also time this device, and compare"},
    [OPT_KERNEL] = {"--kernel", "NAME", IN(RUN) | IN(EXPLAIN) | IN(BENCH), ANY, "force a kernel"},
    [OPT_SEARCH] = {"--search", "best|kernels|all", IN(EXPLAIN) | IN(TUNE), ANY,
                    "default: kernels (explain), all (tune)"},
    [OPT_BATCH_INVARIANT] = {"--batch-invariant", NULL, IN_PLANNERS, ANY,
                             "a row's bits do not depend on M"},
    [OPT_CONSTANT_WEIGHTS] = {"--constant-weights", NULL, IN_SWEEPS, ANY, "B may be fetched early"},
    [OPT_COMPUTE_UNITS] = {"--compute-units", "N", IN_PLANNERS, ANY, "use at most N compute units"},
    [OPT_TENSOR_OUTPUT] = {"-o", "FILE", IN(RUN), 0, "the safetensors file for the result, d"},
    [OPT_TUNING_OUTPUT] = {"-o", "FILE", IN(TUNE), ANY, "the tuning file to merge the best into"},
    [OPT_JSON] = {"--json", NULL, IN(INFO) | IN_SWEEPS, ANY, "print JSON"},
};

const char *command_name(command chosen)
{
    return commands[chosen].name;
}

void print_help(command topic)
{
    if (topic == HELP) {
        print_line("usage: gemmctl COMMAND [OPTION...]");
        print_line("%s", "");
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            print_line("  %-8s %s", commands[i].name, commands[i].summary);
        }
        print_line("%s", "");
        print_line("'gemmctl COMMAND --help' lists a command's options. Exit status: 0 done;");
        print_line("1 a wrong result or a device failure; 2 bad usage or bad input.");
        return;
    }
    print_line("usage: gemmctl %s %s", commands[topic].name, commands[topic].usage);
    print_line("%s", commands[topic].summary);
    print_line("%s", "");
    for (const option_spec *spec = specs; spec < specs + OPTION_COUNT; spec++) {
        if ((spec->commands & IN(topic)) != 0) {
            print_line("  %s %-*s %s", spec->name, 35 - (int)strlen(spec->name),
                       spec->value != NULL ? spec->value : "", spec->help);
        }
    }
}
