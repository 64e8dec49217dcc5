#include "options.h"

#include "formats/model.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const char *usage;
    const char *summary;
} commands[] = {
    [INFO] = {"info", "[--json]", "list the plugins and what each device runs"},
    [RUN] = {"run", "--a FILE:TENSOR --b FILE:TENSOR -o FILE [OPTION...]",
             "multiply two tensors from safetensors files"},
    [EXPLAIN] = {"explain", "--dtype TYPE --shape MxNxK... [OPTION...]",
                 "show the candidate kernels, the choice and the reason"},
    [BENCH] = {"bench", "--dtype TYPE --shape MxNxK... [OPTION...]",
               "check and time the planned kernel, alone or against another device"},
    [TUNE] = {"tune", "--dtype TYPE --shape MxNxK... [-o FILE] [OPTION...]",
              "check and time every configuration, and save the best"},
};

typedef enum option_id {
    OPT_A,
    OPT_B,
    OPT_A_SCALE,
    OPT_B_SCALE,
    OPT_DTYPE,
    OPT_SHAPE,
    OPT_SHAPES,
    OPT_SUITE,
    OPT_MODEL,
    OPT_TP,
    OPT_M,
    OPT_QUANTIZE,
    OPT_B_LAYOUT,
    OPT_B_PACKING,
    OPT_A_SCALES,
    OPT_OUT_DTYPE,
    OPT_DEVICE,
    OPT_VS,
    OPT_KERNEL,
    OPT_SEARCH,
    OPT_BATCH_INVARIANT,
    OPT_CONSTANT_WEIGHTS,
    OPT_COMPUTE_UNITS,
    OPT_TENSOR_OUTPUT,
    OPT_TUNING_OUTPUT,
    OPT_JSON,
    OPTION_COUNT
} option_id;

#define IN(command) (1U << (command))
#define IN_SWEEPS (IN(EXPLAIN) | IN(BENCH) | IN(TUNE))
#define IN_PLANNERS (IN(RUN) | IN_SWEEPS)

typedef struct option_spec {
    const char *name;
    const char *value; /* NULL for a switch; choices have | between them */
    unsigned commands;
    const char *help;
} option_spec;

static const option_spec specs[OPTION_COUNT] = {
    [OPT_A] = {"--a", "FILE:TENSOR", IN(RUN), "A, as [M, K]"},
    [OPT_B] = {"--b", "FILE:TENSOR", IN(RUN), "B, as [N, K] unless --b-layout kn"},
    [OPT_A_SCALE] = {"--a-scale", "FILE:TENSOR", IN(RUN), "A's scales, as [M blocks, K blocks]"},
    [OPT_B_SCALE] = {"--b-scale", "FILE:TENSOR", IN(RUN), "B's scales; default: TENSOR_scale_inv"},
    [OPT_DTYPE] = {"--dtype", "f16|bf16|fp8", IN_SWEEPS, "fp8 has 1x128 and 128x128 scales"},
    [OPT_SHAPE] = {"--shape", "MxNxK...", IN_SWEEPS, "or masked:GxMxNxK, contiguous:GxMxNxK"},
    [OPT_SHAPES] = {"--shapes", "FILE.csv", IN_SWEEPS, "a table with M, N and K columns"},
    [OPT_SUITE] = {"--suite", "dense|deepseek|moe", IN_SWEEPS, "a built-in list of shapes"},
    [OPT_MODEL] = {"--model", "DIR", IN_SWEEPS, "the linear layers of a checkpoint"},
    [OPT_TP] = {"--tp", "N", IN_SWEEPS, "split the model over N devices"},
    [OPT_M] = {"--m", "M,...", IN_SWEEPS, "the model's rows; default: 16,256,4096"},
    [OPT_QUANTIZE] = {"--quantize", "ROWSxCOLS...", IN(BENCH), "time bf16 to fp8, not a GEMM"},
    [OPT_B_LAYOUT] = {"--b-layout", "nk|kn", IN_PLANNERS, "B's axes; default: nk"},
    [OPT_B_PACKING] = {"--b-packing", "strided|shuffled", IN_SWEEPS,
                       "of fp8 weights; default: the device's"},
    [OPT_A_SCALES] = {"--a-scales", "transposed|row-major", IN_SWEEPS,
                      "A's fp8 scales; default: transposed"},
    [OPT_OUT_DTYPE] = {"--out-dtype", "f16|bf16|f32", IN_PLANNERS,
                       "default: A's type, or bf16 for fp8"},
    [OPT_DEVICE] = {"--device", "DEV", IN_PLANNERS, "plugin:index; default: the best present"},
    [OPT_VS] = {"--vs", "DEV", IN(BENCH), "also time this device, and compare"},
    [OPT_KERNEL] = {"--kernel", "NAME", IN(RUN) | IN(EXPLAIN) | IN(BENCH), "force a kernel"},
    [OPT_SEARCH] = {"--search", "best|kernels|all", IN(EXPLAIN) | IN(TUNE),
                    "default: kernels (explain), all (tune)"},
    [OPT_BATCH_INVARIANT] = {"--batch-invariant", NULL, IN_PLANNERS,
                             "a row's bits do not depend on M"},
    [OPT_CONSTANT_WEIGHTS] = {"--constant-weights", NULL, IN_SWEEPS, "B may be fetched early"},
    [OPT_COMPUTE_UNITS] = {"--compute-units", "N", IN_PLANNERS, "use at most N compute units"},
    [OPT_TENSOR_OUTPUT] = {"-o", "FILE", IN(RUN), "the safetensors file for the result, d"},
    [OPT_TUNING_OUTPUT] = {"-o", "FILE", IN(TUNE), "the tuning file to merge the best into"},
    [OPT_JSON] = {"--json", NULL, IN(INFO) | IN_SWEEPS, "print JSON"},
};

typedef struct parser {
    options *parsed;
    bool given[OPTION_COUNT];
    model_request model;
} parser;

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
            print_line("  %s %-*s %s", spec->name, 33 - (int)strlen(spec->name),
                       spec->value != NULL ? spec->value : "", spec->help);
        }
    }
}

/* The position of `value` among "a|b|c", or -1. */
static int find_choice(const char *choices, const char *value)
{
    for (int index = 0; *choices != '\0'; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(value) == length && strncmp(choices, value, length) == 0) {
            return index;
        }
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static outcome apply_choice(options *parsed, option_id id, const char *value)
{
    int choice = find_choice(specs[id].value, value);
    if (choice < 0) {
        return REFUSE("%s takes %s, not '%s'", specs[id].name, specs[id].value, value);
    }
    switch (id) {
    case OPT_DTYPE:
        parsed->layouts.input = (input_kind)(INPUT_F16 + choice);
        break;
    case OPT_B_LAYOUT:
        parsed->layouts.b_is_kn = choice == 1;
        break;
    case OPT_B_PACKING:
        parsed->layouts.packing = (weight_packing)(PACK_STRIDED + choice);
        break;
    case OPT_A_SCALES:
        parsed->layouts.a_scales_row_major = choice == 1;
        break;
    case OPT_OUT_DTYPE:
        parsed->layouts.output = choice == 2 ? GEMMRT_F32 : (gemmrt_dtype)(GEMMRT_F16 + choice);
        break;
    case OPT_SEARCH:
        parsed->search = (gemmrt_search)choice;
        break;
    default:
        return add_suite(&parsed->shapes, value);
    }
    return DONE;
}

static outcome apply_numbers(parser *state, option_id id, const char *value)
{
    int64_t numbers[2];
    if (id == OPT_M) {
        state->model.m_count = parse_extents(value, ",", state->model.m_values, MAX_M_VALUES);
        return state->model.m_count > 0 ? DONE
                                        : REFUSE("--m takes up to %d positive numbers with commas "
                                                 "between them, not '%s'",
                                                 MAX_M_VALUES, value);
    }
    if (id == OPT_QUANTIZE) {
        return parse_extents(value, "xX", numbers, 2) == 2
                   ? add_shape(&state->parsed->shapes, dense_shape(numbers[0], 0, numbers[1]))
                   : REFUSE("--quantize takes ROWSxCOLS, such as 16384x7168, not '%s'", value);
    }
    if (parse_extents(value, "", numbers, 1) != 1) {
        return REFUSE("%s takes a positive whole number, not '%s'", specs[id].name, value);
    }
    if (id == OPT_TP) {
        state->model.tensor_parallel = numbers[0];
    } else {
        state->parsed->plan.compute_units = (int32_t)numbers[0];
    }
    return DONE;
}

static outcome apply_value(parser *state, option_id id, const char *value)
{
    options *parsed = state->parsed;
    const char **texts[OPTION_COUNT] = {
        [OPT_A] = &parsed->a,
        [OPT_B] = &parsed->b,
        [OPT_A_SCALE] = &parsed->a_scale,
        [OPT_B_SCALE] = &parsed->b_scale,
        [OPT_MODEL] = &state->model.path,
        [OPT_DEVICE] = &parsed->device,
        [OPT_VS] = &parsed->peer,
        [OPT_KERNEL] = &parsed->plan.kernel,
        [OPT_TENSOR_OUTPUT] = &parsed->output_path,
        [OPT_TUNING_OUTPUT] = &parsed->output_path,
    };
    if (texts[id] != NULL) {
        *texts[id] = value;
        return DONE;
    }
    if (id == OPT_SHAPE) {
        shape problem;
        return parse_shape(value, &problem) == DONE ? add_shape(&parsed->shapes, problem)
                                                    : BAD_INPUT;
    }
    if (id == OPT_SHAPES) {
        return add_csv_file(&parsed->shapes, value);
    }
    return strchr(specs[id].value, '|') != NULL ? apply_choice(parsed, id, value)
                                                : apply_numbers(state, id, value);
}

static outcome find_option(command chosen, const char *word, option_id *id)
{
    size_t length = strcspn(word, "=");
    for (*id = 0; *id < OPTION_COUNT; (*id)++) {
        if ((specs[*id].commands & IN(chosen)) != 0 && strlen(specs[*id].name) == length &&
            strncmp(specs[*id].name, word, length) == 0) {
            return DONE;
        }
    }
    return REFUSE("%s does not take '%s'; see 'gemmctl %s --help'", commands[chosen].name, word,
                  commands[chosen].name);
}

/* Reads one option and its values from `*words`, which ends with NULL, and steps past them. */
static outcome parse_option(parser *state, char ***words)
{
    const char *word = *(*words)++;
    option_id id = OPTION_COUNT;
    if (find_option(state->parsed->command, word, &id) != DONE) {
        return BAD_INPUT;
    }
    bool takes_many = id == OPT_SHAPE || id == OPT_QUANTIZE;
    if (state->given[id] && !takes_many && id != OPT_SHAPES && id != OPT_SUITE) {
        return REFUSE("%s is given twice", specs[id].name);
    }
    state->given[id] = true;

    const char *value = strchr(word, '=');
    if (specs[id].value == NULL) {
        return value == NULL ? DONE : REFUSE("%s takes no value", specs[id].name);
    }
    if (value != NULL) {
        value++;
    } else if (**words != NULL && strncmp(**words, "--", 2) != 0) {
        value = *(*words)++;
    }
    if (value == NULL || *value == '\0') {
        return REFUSE("%s needs a value: %s", specs[id].name, specs[id].value);
    }
    outcome result = apply_value(state, id, value);
    while (result == DONE && takes_many && **words != NULL && (**words)[0] != '-') {
        result = apply_value(state, id, *(*words)++);
    }
    return result;
}

static outcome check_quantize_options(const parser *state)
{
    static const option_id gemm_only[] = {OPT_DTYPE,     OPT_SHAPE,     OPT_SHAPES, OPT_SUITE,
                                          OPT_MODEL,     OPT_TP,        OPT_M,      OPT_B_LAYOUT,
                                          OPT_B_PACKING, OPT_OUT_DTYPE, OPT_VS};
    for (size_t i = 0; i < COUNT_OF(gemm_only); i++) {
        if (state->given[gemm_only[i]]) {
            return REFUSE("--quantize does not go with %s", specs[gemm_only[i]].name);
        }
    }
    return DONE;
}

static outcome finish_sweep_options(parser *state)
{
    options *parsed = state->parsed;
    const bool *given = state->given;
    if (!given[OPT_DTYPE]) {
        return REFUSE("%s needs --dtype f16, bf16 or fp8", commands[parsed->command].name);
    }
    if (parsed->layouts.input != INPUT_FP8 && (given[OPT_A_SCALES] || given[OPT_B_PACKING])) {
        return REFUSE("--a-scales and --b-packing need --dtype fp8");
    }
    if (parsed->layouts.b_is_kn && parsed->layouts.packing == PACK_SHUFFLED) {
        return REFUSE("--b-packing shuffled does not go with --b-layout kn");
    }
    if (given[OPT_MODEL]) {
        state->model.fp8 = parsed->layouts.input == INPUT_FP8;
        return add_model_shapes(&parsed->shapes, &state->model);
    }
    if (given[OPT_TP] || given[OPT_M]) {
        return REFUSE("--tp and --m need --model");
    }
    if (parsed->shapes.count == 0) {
        return REFUSE("%s needs --shape, --shapes, --suite or --model",
                      commands[parsed->command].name);
    }
    return DONE;
}

static outcome finish_options(parser *state)
{
    options *parsed = state->parsed;
    const bool *given = state->given;
    parsed->json = given[OPT_JSON];
    parsed->plan.flags = (given[OPT_BATCH_INVARIANT] ? GEMMRT_PLAN_BATCH_INVARIANT : 0) |
                         (given[OPT_CONSTANT_WEIGHTS] ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0);
    parsed->layouts.operation = given[OPT_QUANTIZE] ? GEMMRT_OP_QUANTIZE : GEMMRT_OP_GEMM;
    parsed->search_given = given[OPT_SEARCH];
    if (!parsed->search_given) {
        parsed->search = parsed->command == TUNE ? GEMMRT_SEARCH_ALL : GEMMRT_SEARCH_KERNELS;
    }
    if (parsed->command == INFO) {
        return DONE;
    }
    if (parsed->command == RUN) {
        return given[OPT_A] && given[OPT_B] && given[OPT_TENSOR_OUTPUT]
                   ? DONE
                   : REFUSE("run needs --a FILE:TENSOR, --b FILE:TENSOR and -o FILE");
    }
    return given[OPT_QUANTIZE] ? check_quantize_options(state) : finish_sweep_options(state);
}

static command find_command(const char *name)
{
    command found = INFO;
    while (found < HELP && (name == NULL || strcmp(commands[found].name, name) != 0)) {
        found++;
    }
    return found;
}

outcome parse_options(int count, char **words, options *parsed)
{
    *parsed = (options){.plan.size = sizeof parsed->plan};
    if (count < 2) {
        return REFUSE("name a command: info, run, explain, bench or tune; see 'gemmctl --help'");
    }
    if (strcmp(words[1], "--version") == 0) {
        parsed->command = VERSION;
        return DONE;
    }
    bool help_command = strcmp(words[1], "help") == 0;
    parsed->command = find_command(words[1]);
    for (int i = 1; i < count; i++) {
        if (help_command || strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0) {
            parsed->help_topic = help_command ? find_command(words[2]) : parsed->command;
            parsed->command = HELP;
            return DONE;
        }
    }
    if (parsed->command == HELP) {
        return REFUSE("'%s' is not a command; the commands are info, run, explain, bench and tune",
                      words[1]);
    }
    parser state = {.parsed = parsed,
                    .model = {.tensor_parallel = 1, .m_values = {16, 256, 4096}, .m_count = 3}};
    for (words += 2; *words != NULL;) {
        if (parse_option(&state, &words) != DONE) {
            return BAD_INPUT;
        }
    }
    return finish_options(&state);
}

void free_options(options *parsed)
{
    free(parsed->shapes.items);
}
