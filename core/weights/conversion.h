/* One call of gemmrt_convert, validated and in canonical form. */
#ifndef GEMMRT_CORE_CONVERSION_H
#define GEMMRT_CORE_CONVERSION_H

#include <gemmrt/gemmrt.h>

struct conversion {
    gemmrt_convert_desc desc;
    const uint8_t *in;
    const void *in_scale;
    uint8_t *out;
    void *out_scale;
    int64_t inexact;
};

/* Writes the values, and the scales if the encoding changes. On failure it has written nothing. */
gemmrt_status convert_fp8(struct conversion *conversion);

#endif
