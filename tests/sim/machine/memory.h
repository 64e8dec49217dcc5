/* Device memory: allocations at addresses that the host cannot use, and which of their bytes have
 * been written. */
#ifndef SIM_MACHINE_MEMORY_H
#define SIM_MACHINE_MEMORY_H

#include "isa/instruction.h"

enum { PAGE_BYTES = 4096 };

typedef enum {
    PAGE_PARTLY_DEFINED, /* `defined` says which bytes are */
    PAGE_DEFINED,
    PAGE_FILLED, /* by a memset that has not been carried out yet */
} page_state;

typedef struct {
    uint8_t state, fill;
} page;

typedef struct allocation {
    uint64_t address;
    size_t size;
    uint8_t *bytes, *defined;
    page *pages;
    bool internal; /* code or arguments: kernels cannot write it, nor the host name it */
    sim_traffic traffic;
    /* For each byte, the store of the current launch that wrote it. NULL until there is one. */
    uint32_t *last_store;
    struct allocation *next_stored;
} allocation;

/* Zeroed memory that costs nothing until it is touched. NULL on failure. */
void *reserve_zeroed(size_t size);
void release_zeroed(void *memory, size_t size);

allocation *memory_allocate(size_t size);
void memory_free(allocation *block);

/* The allocation that holds the whole range, or NULL. */
allocation *memory_find(uint64_t address, size_t size);

/* The last allocation that starts at or below the address, or NULL. */
allocation *memory_below(uint64_t address);

bool is_device_address(uint64_t address);
void memory_clear_traffic(void);

/* Undefined bytes read as junk, and differently in `twin`, which may be NULL. Returns whether
 * there were any. */
bool memory_read(allocation *block, size_t offset, size_t size, uint8_t *bytes, uint8_t *twin);
void memory_write(allocation *block, size_t offset, size_t size, const void *bytes);
void memory_fill(allocation *block, size_t offset, size_t size, uint8_t value);
void memory_copy(allocation *to, size_t to_offset, allocation *from, size_t from_offset,
                 size_t size);
void memory_forget(allocation *block);

static inline bool memory_is_defined(const allocation *block, size_t offset)
{
    return block->pages[offset / PAGE_BYTES].state != PAGE_PARTLY_DEFINED || block->defined[offset];
}

/* What undefined dword number `index` holds; its twin is the complement. Between them, the four
 * patterns are NaN in every float format, huge, tiny and zero. */
static inline uint32_t junk(uint64_t index)
{
    return index & 1 ? 0x7F7F7F7F : 0xFFFFFFFF;
}

#endif
