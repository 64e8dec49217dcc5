#ifndef GEMMCTL_COMMANDS_H
#define GEMMCTL_COMMANDS_H

#include "options.h"

outcome command_info(gemmrt_runtime *runtime, const options *given);
outcome command_run(gemmrt_runtime *runtime, const options *given);
outcome command_explain(gemmrt_runtime *runtime, const options *given);
outcome command_bench(gemmrt_runtime *runtime, const options *given);
outcome command_bench_quantize(gemmrt_runtime *runtime, const options *given);
outcome command_tune(gemmrt_runtime *runtime, const options *given);

#endif
