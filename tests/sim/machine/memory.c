#include "machine/memory.h"

#include "isa/bit_math.h"

#include <sys/mman.h>

/* Between a sanitizer's shadow and the program's image. Addresses are never used twice, and the gap
 * keeps an overrun from reaching a neighbour. */
#define FIRST_ADDRESS 0x200000000000ULL
#define END_ADDRESS 0x500000000000ULL
#define GAP (16ULL << 20)

enum { LEAST_MAPPED = 128 << 10 };

static allocation **blocks; /* in order of address */
static size_t block_count, block_capacity;
static uint64_t next_address = FIRST_ADDRESS;

void *reserve_zeroed(size_t size)
{
    if (size < LEAST_MAPPED) {
        return calloc(GREATER(size, 1), 1);
    }
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

void release_zeroed(void *memory, size_t size)
{
    if (size < LEAST_MAPPED) {
        free(memory);
    } else if (memory) {
        munmap(memory, size);
    }
}

static size_t page_table_bytes(size_t size)
{
    return (size / PAGE_BYTES + 1) * sizeof(page);
}

static void release_block(allocation *block)
{
    release_zeroed(block->bytes, block->size);
    release_zeroed(block->defined, block->size);
    release_zeroed(block->pages, page_table_bytes(block->size));
    free(block);
}

static bool make_room(void)
{
    if (block_count == block_capacity) {
        size_t capacity = 2 * block_capacity + 16;
        allocation **grown = realloc(blocks, capacity * sizeof *grown);
        if (!grown) {
            return false;
        }
        blocks = grown;
        block_capacity = capacity;
    }
    return true;
}

allocation *memory_allocate(size_t size)
{
    bool fits = next_address < END_ADDRESS && size < END_ADDRESS - next_address;
    allocation *block = fits && make_room() ? malloc(sizeof *block) : NULL;
    if (!block) {
        return NULL;
    }
    *block = (allocation){.address = next_address,
                          .size = size,
                          .bytes = reserve_zeroed(size),
                          .defined = reserve_zeroed(size),
                          .pages = reserve_zeroed(page_table_bytes(size))};
    if (!block->bytes || !block->defined || !block->pages) {
        release_block(block);
        return NULL;
    }
    next_address += (size / GAP + 2) * GAP;
    blocks[block_count++] = block;
    return block;
}

static size_t count_up_to(uint64_t address)
{
    size_t low = 0;
    size_t high = block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blocks[middle]->address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void memory_free(allocation *block)
{
    size_t after = count_up_to(block->address);
    memmove(&blocks[after - 1], &blocks[after], (block_count - after) * sizeof *blocks);
    block_count--;
    release_block(block);
}

allocation *memory_below(uint64_t address)
{
    size_t count = count_up_to(address);
    return count ? blocks[count - 1] : NULL;
}

allocation *memory_find(uint64_t address, size_t size)
{
    allocation *block = memory_below(address);
    return block && size <= block->size && address - block->address <= block->size - size ? block
                                                                                          : NULL;
}

bool is_device_address(uint64_t address)
{
    return address >= FIRST_ADDRESS && address < END_ADDRESS;
}

void memory_clear_traffic(void)
{
    for (size_t i = 0; i < block_count; i++) {
        blocks[i]->traffic = (sim_traffic){0};
    }
}

/* How much of the range lies in its first page. */
static size_t first_piece(size_t offset, size_t size)
{
    return LESSER(size, PAGE_BYTES - offset % PAGE_BYTES);
}

static size_t page_size(const allocation *block, size_t offset)
{
    return LESSER((size_t)PAGE_BYTES, block->size - offset / PAGE_BYTES * PAGE_BYTES);
}

static page *materialize(allocation *block, size_t offset)
{
    page *entry = &block->pages[offset / PAGE_BYTES];
    if (entry->state == PAGE_FILLED) {
        memset(block->bytes + offset - offset % PAGE_BYTES, entry->fill, page_size(block, offset));
        entry->state = PAGE_DEFINED;
    }
    return entry;
}

bool memory_read(allocation *block, size_t offset, size_t size, uint8_t *bytes, uint8_t *twin)
{
    bool undefined = false;
    for (size_t done = 0, piece; done < size; done += piece) {
        size_t at = offset + done;
        piece = first_piece(at, size - done);
        bool whole = materialize(block, at)->state == PAGE_DEFINED;
        memcpy(bytes + done, block->bytes + at, piece);
        if (twin) {
            memcpy(twin + done, bytes + done, piece);
        }
        for (size_t i = 0; !whole && i < piece; i++) {
            if (!block->defined[at + i]) {
                undefined = true;
                bytes[done + i] = (uint8_t)junk((at + i) / 4);
                if (twin) {
                    twin[done + i] = (uint8_t)~bytes[done + i];
                }
            }
        }
    }
    return undefined;
}

/* Marks a piece of one page as defined, and returns where its bytes go. */
static uint8_t *define_piece(allocation *block, size_t offset, size_t size)
{
    if (size == page_size(block, offset)) {
        block->pages[offset / PAGE_BYTES].state = PAGE_DEFINED;
    } else if (materialize(block, offset)->state != PAGE_DEFINED) {
        memset(block->defined + offset, 1, size);
    }
    return block->bytes + offset;
}

void memory_write(allocation *block, size_t offset, size_t size, const void *bytes)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = first_piece(offset + done, size - done);
        memcpy(define_piece(block, offset + done, piece), (const uint8_t *)bytes + done, piece);
    }
}

void memory_fill(allocation *block, size_t offset, size_t size, uint8_t value)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        size_t at = offset + done;
        piece = first_piece(at, size - done);
        if (piece == page_size(block, at)) {
            block->pages[at / PAGE_BYTES] = (page){PAGE_FILLED, value};
        } else {
            memset(define_piece(block, at, piece), value, piece);
        }
    }
}

static void undefine_byte(allocation *block, size_t offset)
{
    page *entry = materialize(block, offset);
    if (entry->state == PAGE_DEFINED) {
        memset(block->defined + offset - offset % PAGE_BYTES, 1, page_size(block, offset));
        entry->state = PAGE_PARTLY_DEFINED;
    }
    block->defined[offset] = 0;
}

void memory_copy(allocation *to, size_t to_offset, allocation *from, size_t from_offset,
                 size_t size)
{
    uint8_t bytes[PAGE_BYTES];
    uint8_t twin[PAGE_BYTES];
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = first_piece(to_offset + done, size - done);
        bool undefined = memory_read(from, from_offset + done, piece, bytes, twin);
        memory_write(to, to_offset + done, piece, bytes);
        for (size_t i = 0; undefined && i < piece; i++) {
            if (bytes[i] != twin[i]) {
                undefine_byte(to, to_offset + done + i);
            }
        }
    }
}

void memory_forget(allocation *block)
{
    memset(block->defined, 0, block->size);
    memset(block->pages, 0, page_table_bytes(block->size));
}
