#include "commands/commands.h"
#include "interrupt.h"

#include <jansson.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

static outcome dispatch(gemmrt_runtime *runtime, const options *given)
{
    switch (given->command) {
    case RUN:
        return command_run(runtime, given);
    case EXPLAIN:
        return command_explain(runtime, given);
    case BENCH:
        return given->layouts.operation == GEMMRT_OP_QUANTIZE
                   ? command_bench_quantize(runtime, given)
                   : command_bench(runtime, given);
    case TUNE:
        return command_tune(runtime, given);
    default:
        return command_info(runtime, given);
    }
}

static outcome obey(const options *given)
{
    if (given->command == HELP) {
        print_help(given->help_topic);
        return DONE;
    }
    if (given->command == VERSION) {
        print_line("gemmctl %s", gemmrt_version());
        return DONE;
    }
    gemmrt_runtime *runtime = NULL;
    outcome result = outcome_of(gemmrt_runtime_create(NULL, &runtime), NULL);
    if (result == DONE) {
        result = dispatch(runtime, given);
    }
    gemmrt_runtime_destroy(runtime);
    return result;
}

static void *allocate_for_json(size_t bytes)
{
    return reallocate(NULL, bytes, 1);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for escape_text: names in files are UTF-8 */
    signal(SIGXFSZ, SIG_IGN);       /* so that a write past the limit fails, and is cleaned up */
    json_set_alloc_funcs(allocate_for_json, free);
    options given;
    outcome result = parse_options(argc, argv, &given);
    if (result == DONE) {
        result = obey(&given);
    }
    free_options(&given);
    clear_progress();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        result = FAIL("could not write to standard output");
    }
    deliver_interrupt();
    return (int)result;
}
