#include "option_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    static const gemmrt_dtype weights[] = {GEMMRT_F16, GEMMRT_BF16, GEMMRT_F8_E4M3FN,
                                           GEMMRT_F4_E2M1, GEMMRT_INT4};
    static const gemmrt_dtype wide[] = {GEMMRT_F16, GEMMRT_BF16, GEMMRT_F32, GEMMRT_E8M0};
    layouts *chosen = &parsed->layouts;
    switch (id) {
    case OPT_OP:
        chosen->operation = choice == 0   ? GEMMRT_OP_GEMM
                            : choice == 1 ? GEMMRT_OP_LINEAR
                                          : GEMMRT_OP_MOE;
        break;
    case OPT_DTYPE:
        chosen->weights = weights[choice];
        break;
    case OPT_X_DTYPE:
        chosen->activations = wide[choice];
        break;
    case OPT_OUT_DTYPE:
        chosen->output = wide[choice];
        break;
    case OPT_SCALE_DTYPE:
        chosen->scales = wide[choice];
        break;
    case OPT_B_LAYOUT:
        chosen->b_is_kn = choice == 1;
        break;
    case OPT_B_PACKING:
        chosen->packing = (weight_packing)(PACK_STRIDED + choice);
        break;
    case OPT_A_SCALES:
        chosen->a_scales_row_major = choice == 1;
        break;
    case OPT_ACTIVATION:
        chosen->activation = (gemmrt_activation)choice;
        break;
    case OPT_ROUTING:
        chosen->skewed = choice == 1;
        break;
    default:
        parsed->search = (gemmrt_search)choice;
    }
    return DONE;
}

static outcome apply_numbers(parser *state, option_id id, const char *value)
{
    options *parsed = state->parsed;
    if (id == OPT_M) {
        state->model.m_count = parse_numbers(value, ",", 1, state->model.m_values, MAX_M_VALUES);
        return state->model.m_count > 0 ? DONE
                                        : REFUSE("--m takes up to %d positive numbers with commas "
                                                 "between them, not '%s'",
                                                 MAX_M_VALUES, value);
    }
    if (id == OPT_A_BLOCK || id == OPT_B_BLOCK) {
        return parse_block(value, id == OPT_A_BLOCK ? &parsed->a.block : &parsed->b.block)
                   ? DONE
                   : REFUSE("%s takes ROWSxCOLS, with 0 for a whole axis, not '%s'", specs[id].name,
                            value);
    }
    if (id == OPT_MAX || id == OPT_X_SCALE) {
        char *end = NULL;
        float number = strtof(value, &end);
        *(id == OPT_MAX ? &parsed->layouts.quantizer.max : &parsed->layouts.quantizer.given_scale) =
            number;
        return *end == '\0' && isnormal(number) && number > 0
                   ? DONE
                   : REFUSE("%s takes a positive number, not '%s'", specs[id].name, value);
    }
    int64_t number = 0;
    if (parse_numbers(value, "", id == OPT_EXPERT ? 0 : 1, &number, 1) != 1) {
        return REFUSE("%s takes a %swhole number, not '%s'", specs[id].name,
                      id == OPT_EXPERT ? "" : "positive ", value);
    }
    if (id == OPT_COMPUTE_UNITS) {
        parsed->plan.compute_units = (int32_t)number;
    } else if (id == OPT_EXPERT) {
        parsed->b.expert = number;
    } else {
        *(id == OPT_TP ? &state->model.tensor_parallel : &state->model.top_k) = number;
    }
    return DONE;
}

static outcome apply_value(parser *state, option_id id, const char *value)
{
    options *parsed = state->parsed;
    const char **texts[OPTION_COUNT] = {
        [OPT_A] = &parsed->a.source,
        [OPT_B] = &parsed->b.source,
        [OPT_A_SCALE] = &parsed->a.scale_source,
        [OPT_B_SCALE] = &parsed->b.scale_source,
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
    if (id == OPT_SHAPE || id == OPT_SHAPES || id == OPT_SUITE || id == OPT_QUANTIZE) {
        state->sources[state->source_count++] = (shape_source){id, value};
        return DONE;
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
    return REFUSE("%s does not take '%s'; see 'gemmctl %s --help'", command_name(chosen), word,
                  command_name(chosen));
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

static outcome finish_options(parser *state)
{
    options *parsed = state->parsed;
    const bool *given = state->given;
    parsed->json = given[OPT_JSON];
    parsed->plan.flags = (given[OPT_BATCH_INVARIANT] ? GEMMRT_PLAN_BATCH_INVARIANT : 0) |
                         (given[OPT_CONSTANT_WEIGHTS] ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0);
    parsed->layouts.quantizer.flags = (given[OPT_WIDEN] ? GEMMRT_WIDEN_WEIGHTS : 0) |
                                      (given[OPT_POW2_SCALES] ? GEMMRT_QUANTIZE_POW2_SCALE : 0) |
                                      (given[OPT_X_SCALE] ? GEMMRT_QUANTIZE_GIVEN_SCALE : 0);
    parsed->layouts.bias = given[OPT_BIAS];
    parsed->layouts.interleaved = given[OPT_INTERLEAVED];
    parsed->layouts.block = parsed->b.block;
    parsed->b.transposed = parsed->layouts.b_is_kn;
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
    return finish_sweep_options(state);
}

static command find_command(const char *name)
{
    command found = INFO;
    while (found < HELP && (name == NULL || strcmp(command_name(found), name) != 0)) {
        found++;
    }
    return found;
}

outcome parse_options(int count, char **words, options *parsed)
{
    *parsed = (options){.plan.size = sizeof parsed->plan,
                        .layouts.operation = GEMMRT_OP_GEMM,
                        .a.expert = -1,
                        .b.expert = -1};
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
                    .model = {.tensor_parallel = 1, .m_values = {16, 256, 4096}, .m_count = 3},
                    .sources = allocate((size_t)count, sizeof(shape_source))};
    outcome result = DONE;
    for (words += 2; *words != NULL && result == DONE;) {
        result = parse_option(&state, &words);
    }
    result = result == DONE ? finish_options(&state) : result;
    free(state.sources);
    return result;
}

void free_options(options *parsed)
{
    free(parsed->shapes.items);
}
