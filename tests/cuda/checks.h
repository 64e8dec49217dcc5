/* cmocka, and the assertions that the CUDA tests share. */
#ifndef GEMMRT_TESTS_CUDA_CHECKS_H
#define GEMMRT_TESTS_CUDA_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <gemmrt/gemmrt.h>

enum { EXIT_SKIPPED = 77 };

/* It prints for itself, since cmocka loses the message in a child process or another thread. */
#define FAIL_WITH(...)                                                                             \
    do {                                                                                           \
        (void)fprintf(stderr, __VA_ARGS__);                                                        \
        (void)fprintf(stderr, " (%s:%d)\n", __FILE__, __LINE__);                                   \
        fail();                                                                                    \
        abort();                                                                                   \
    } while (0)

#define ASSERT_STATUS(call, expected)                                                              \
    do {                                                                                           \
        gemmrt_status returned = (call);                                                           \
        if (returned != (expected)) {                                                              \
            FAIL_WITH("%s gave %s: %s", #call, gemmrt_status_name(returned), gemmrt_last_error()); \
        }                                                                                          \
    } while (0)

#define ASSERT_OK(call) ASSERT_STATUS(call, GEMMRT_OK)

#define ASSERT_MENTIONS(text, words)                                                               \
    do {                                                                                           \
        if (strstr(text, words) == NULL) {                                                         \
            FAIL_WITH("\"%s\" does not mention \"%s\"", text, words);                              \
        }                                                                                          \
    } while (0)

/* Gives the child's exit status, which is 0 if `body` returns. */
static inline int run_in_child(void (*body)(void))
{
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body();
        exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#endif
