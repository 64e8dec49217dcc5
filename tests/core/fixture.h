/* What the core's tests share: a runtime on the probe plugin, and a few problems. */
#ifndef GEMMRT_TESTS_CORE_FIXTURE_H
#define GEMMRT_TESTS_CORE_FIXTURE_H

#include "probe_plugin.h"
#include "support/assertions.h"
#include "support/random.h"

extern struct probe *probe;
extern gemmrt_runtime *runtime;
extern gemmrt_device *device;

/* Loads a copy of the probe plugin, and resets it. */
struct probe *load_probe(const char *path);
gemmrt_status create_runtime(const char *plugin_path);

/* These set up and take down the three variables above. The second checks for leaked plans. */
int open_probe(void **state);
int close_probe(void **state);

#define ON_PROBE(name) cmocka_unit_test_setup_teardown(name, open_probe, close_probe)

/* Addresses far apart, with nothing behind them. */
void *fake_buffer(int index, int64_t byte_offset);
gemmrt_gemm_args fake_args(void);

gemmrt_gemm_desc f16_desc(int64_t m, int64_t n, int64_t k);
/* With 1x128 and 128x128 scales. */
gemmrt_gemm_desc fp8_desc(int64_t m, int64_t n, int64_t k);

#endif
