/* The things that a GEMM case can check. Each takes a gemm_spec, and runs every candidate. */
#ifndef CONFORMANCE_GEMM_CHECKS_H
#define CONFORMANCE_GEMM_CHECKS_H

void check_result(const void *spec);

/* And that further runs give the same bits. */
void check_repeatable(const void *spec);

/* And that all kernels give a row the same bits, alone or among others. A and D are row-major. */
void check_batch_invariant(const void *spec);

/* One plan on two streams at once, the second launched from a new thread. */
void check_two_streams(const void *spec);

/* Each input in turn is written by the launch just before. Their sizes are powers of two. */
void check_chain(const void *spec);

/* Captured by a timer, which on a GPU is a graph, and replayed. */
void check_replay(const void *spec);

/* Through gemmrt_gemm, with no workspace and with one. It runs only the planner's choice. */
void check_one_call(const void *spec);

#endif
