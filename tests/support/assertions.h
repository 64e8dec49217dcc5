/* cmocka, and assertions about gemmrt's calls. They print for themselves, since cmocka loses a
 * message from a child process or another thread. */
#ifndef GEMMRT_TESTS_SUPPORT_ASSERTIONS_H
#define GEMMRT_TESTS_SUPPORT_ASSERTIONS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gemmrt/gemmrt.h>

/* The exit status of a test program that Meson counts as skipped. */
enum { EXIT_SKIPPED = 77 };

#define TEST(name) static void name(void **state __attribute__((unused)))

#define fail_with(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define assert_mentions(text, words) check_mentions(text, words, __FILE__, __LINE__)

/* The call's error message must contain `words`. */
#define assert_fails(call, status, words)                                                          \
    check_outcome(call, #call, status, words, __FILE__, __LINE__)
#define assert_invalid(call, words) assert_fails(call, GEMMRT_INVALID, words)
#define assert_ok(call) assert_fails(call, GEMMRT_OK, "")

/* If set, it runs before one of these assertions ends a test: to clear a device's fault, say. */
extern void (*before_failing)(void);

__attribute__((format(printf, 3, 4))) _Noreturn void fail_at(const char *file, int line,
                                                             const char *format, ...);
void check_mentions(const char *text, const char *words, const char *file, int line);
void check_outcome(gemmrt_status got, const char *call, gemmrt_status wanted, const char *words,
                   const char *file, int line);

#endif
