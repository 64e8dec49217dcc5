#include "formats/shapes.h"
#include "fuzz.h"

#include <jansson.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* What a refusal echoes must be valid UTF-8 without control characters. */
static void check_escaping(const char *text)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    char *escaped = escape_text(text);
    json_t *string = json_string(escaped);
    require(string != NULL);
    for (const char *next = escaped; *next != '\0'; next++) {
        require((unsigned char)*next >= ' ' && *next != 0x7F);
    }
    json_decref(string);
    free(escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(allocate(size + 1, 1), data, size);
    shape parsed;
    shape again;
    if (parse_shape(text, &parsed) == DONE) {
        shape_name name = name_of_shape(&parsed);
        require(parsed.groups * parsed.m <= MAX_EXTENT);
        require(parse_shape(name.text, &again) == DONE);
        require(has_shape(&(shape_list){&parsed, 1}, &again));
    }
    check_escaping(text);
    free(text);
    return 0;
}
