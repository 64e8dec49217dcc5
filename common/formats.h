/* One row for each dtype, for host code. Validation, sizes, names and the ABI gate all read it. */
#ifndef GEMMRT_COMMON_FORMATS_H
#define GEMMRT_COMMON_FORMATS_H

#include <gemmrt/gemmrt.h>

#include <stdbool.h>

/* What a dtype may be used for. An operand takes the dtypes that have one of its roles. */
enum format_role {
    ROLE_ABSENT = 1 << 0,
    ROLE_FACTOR = 1 << 1,    /* A and B of a GEMM */
    ROLE_QUANTIZED = 1 << 2, /* what quantisation gives */
    ROLE_RESULT = 1 << 3,    /* outputs, what is added to them, and what is quantised */
    ROLE_SCALE = 1 << 4,
    ROLE_MADE_SCALE = 1 << 5, /* scales that the library writes */
    ROLE_EXPONENT = 1 << 6,   /* scales that it writes if they are powers of two */
    ROLE_ACTIVATION = 1 << 7, /* what a layer takes in */
    ROLE_4BIT = 1 << 8,       /* weights, two to a byte */
    ROLE_ID = 1 << 9,
    ROLES_OF_WEIGHTS = ROLE_FACTOR | ROLE_4BIT,
    ROLES_OF_WIDE = ROLE_RESULT | ROLE_SCALE,
    ANY_ROLE = 0xFFFF,
};

struct number_format {
    const char *name;
    int bits;
    float largest; /* finite value */
    unsigned roles;
    uint32_t abi_minor; /* the first that has it */
};

/* The dtypes are 0 to FORMAT_COUNT - 1. */
#define FORMAT_COUNT (GEMMRT_I64 + 1)

/* Any other value has a row with no bits and no roles. */
static inline const struct number_format *format_of(gemmrt_dtype dtype)
{
    static const struct number_format rows[FORMAT_COUNT + 1] = {
        [GEMMRT_DTYPE_NONE] = {"none", 0, 0.0F, ROLE_ABSENT, 0},
        [GEMMRT_F32] = {"f32", 32, 0x1.fffffep127F, ROLES_OF_WIDE | ROLE_MADE_SCALE, 0},
        [GEMMRT_F16] = {"f16", 16, 65504.0F, ROLES_OF_WIDE | ROLE_FACTOR | ROLE_ACTIVATION, 0},
        [GEMMRT_BF16] = {"bf16", 16, 0x1.fep127F, ROLES_OF_WIDE | ROLE_FACTOR | ROLE_ACTIVATION, 0},
        [GEMMRT_F8_E4M3FN] = {"e4m3fn", 8, 448.0F, ROLE_FACTOR | ROLE_QUANTIZED, 0},
        [GEMMRT_F8_E4M3FNUZ] = {"e4m3fnuz", 8, 240.0F, ROLE_FACTOR | ROLE_QUANTIZED, 0},
        [GEMMRT_E8M0] = {"e8m0", 8, 0x1p127F, ROLE_SCALE | ROLE_EXPONENT, 1},
        [GEMMRT_F4_E2M1] = {"e2m1", 4, 6.0F, ROLE_4BIT, 1},
        [GEMMRT_INT4] = {"int4", 4, 7.0F, ROLE_4BIT, 1},
        [GEMMRT_I32] = {"i32", 32, 0x1p31F, ROLE_ID, 1},
        [GEMMRT_I64] = {"i64", 64, 0x1p63F, ROLE_ID, 1},
        [FORMAT_COUNT] = {"unknown", 0, 0.0F, 0, 0},
    };
    return &rows[(unsigned)dtype < FORMAT_COUNT ? (unsigned)dtype : FORMAT_COUNT];
}

static inline bool has_role(gemmrt_dtype dtype, unsigned roles)
{
    return format_of(dtype)->roles & roles;
}

static inline bool is_fp8(gemmrt_dtype dtype)
{
    return has_role(dtype, ROLE_QUANTIZED);
}

static inline bool is_4bit(gemmrt_dtype dtype)
{
    return has_role(dtype, ROLE_4BIT);
}

static inline float fp8_max(gemmrt_dtype dtype)
{
    return format_of(dtype)->largest;
}

static inline int64_t dtype_bits(gemmrt_dtype dtype)
{
    return format_of(dtype)->bits;
}

/* 0 for a dtype of less than a byte. */
static inline int64_t dtype_bytes(gemmrt_dtype dtype)
{
    return dtype_bits(dtype) / 8;
}

#endif
