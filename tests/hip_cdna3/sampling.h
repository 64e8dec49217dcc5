/* Products too large to simulate whole. */
#ifndef GEMMRT_TESTS_HIP_CDNA3_SAMPLING_H
#define GEMMRT_TESTS_HIP_CDNA3_SAMPLING_H

#include "product.h"

/* Runs and checks the first tile, the last, one on each of the right and bottom edges, and a random
 * one, of an unbatched product from product_alloc. Only the rows of A and B that they need exist,
 * so the simulator catches a read of any other. */
void check_sampled_tiles(product *self, const char *kernel);

#endif
