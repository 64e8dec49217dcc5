/* What the fuzz targets share. A target aborts when a parser breaks one of its promises. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that holds the input, until the next call. */
const char *input_as_file(const uint8_t *data, size_t size);

void require(bool promise);

#endif
