/* Device memory between guard bands, with images of it on the host. It ends with the case. */
#ifndef CONFORMANCE_BUFFER_H
#define CONFORMANCE_BUFFER_H

#include <gemmrt/gemmrt.h>
#include <stdbool.h>

/* Of a buffer of gigabytes, only the first `width` bytes of each `period` are set and checked. */
typedef struct buffer_windows {
    int64_t period; /* 0 for the whole buffer */
    int64_t width;
} buffer_windows;

/* Offsets count from the first byte of data, so the front guard band has negative ones. */
typedef struct buffer {
    const char *name;
    int64_t bytes;
    int64_t begin;
    int64_t end;
    buffer_windows windows;
    uint8_t poison;
    uint8_t *device;   /* NULL for a buffer of no bytes */
    uint8_t *expected; /* what the device should hold; poison at first */
    uint8_t *actual;   /* the latest download */
} buffer;

/* The data lies `misalignment` bytes past a 256-byte boundary. */
buffer buffer_create(const char *name, int64_t bytes, int64_t misalignment, uint8_t poison,
                     buffer_windows windows);

/* Between two buffers of one shape. */
void buffer_copy_expected(const buffer *to, const buffer *from);

void buffer_upload(const buffer *memory, gemmrt_stream stream);

/* Uploads the image of `from` to the memory of `to`, which has the same shape. */
void buffer_upload_to(const buffer *to, const buffer *from, gemmrt_stream stream);

void buffer_poison(const buffer *memory, gemmrt_stream stream);
void buffer_download(const buffer *memory, gemmrt_stream stream);

/* Whether the two images are the same. */
bool buffer_matches(const buffer *memory);

/* The number of bytes in which the two images differ, and the offset of the first. */
int64_t buffer_differences(const buffer *memory, int64_t *first);

/* Fails the case, and gives false, if the images differ. */
bool buffer_check_no_stray_write(const buffer *memory);

/* Downloads an input, and fails the case if it has changed. */
void buffer_check_unchanged(const buffer *memory);

/* Scratch memory has no images, and only its guard bands are checked. */
buffer workspace_create(uint64_t bytes);

/* Cuts the workspace to `bytes`, no more than it was created with, and fills it with a byte that
 * changes from call to call. */
void workspace_prepare(buffer *workspace, uint64_t bytes, gemmrt_stream stream);
void workspace_check_guards(const buffer *workspace, gemmrt_stream stream);

/* A new stream, which ends with the case. */
gemmrt_stream case_stream(void);

#endif
