/* Opens one plugin file, and refuses one that is unsafe, damaged or built for another ABI. */
#include "common/integer_math.h"
#include "core/sized.h"
#include "runtime.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_PREFIX "gemmrt_plugin_v"
#define LAST_MAJOR_SOUGHT 15
#define LONGEST_NAME 31

static const gemmrt_host host = {sizeof host, GEMMRT_ABI_MINOR, record_failure, log_line};

gemmrt_status check_not_world_writable(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot open %s: %m", path);
    }
    if (facts.st_mode & S_IWOTH) {
        return FAIL(GEMMRT_UNAVAILABLE,
                    "%s is world-writable, so anyone could replace the plugin; chmod o-w it, or "
                    "keep plugins elsewhere",
                    path);
    }
    return GEMMRT_OK;
}

static gemmrt_status check_folder_of(const char *path)
{
    char folder[PATH_MAX];
    int length = (int)max(strrchr(path, '/') - path, 1);
    (void)snprintf(folder, sizeof folder, "%.*s", length, path);
    return check_not_world_writable(folder);
}

/* dlopen would map a cut-off file, and the process would die on touching what is missing. */
static gemmrt_status check_elf(int file)
{
    struct stat facts;
    ElfW(Ehdr) header;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return FAIL(GEMMRT_UNAVAILABLE, "it is not a regular file");
    }
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "it is not an ELF file");
    }
    if (header.e_phentsize != sizeof(ElfW(Phdr))) {
        return FAIL(GEMMRT_UNAVAILABLE, "it is not an ELF shared object for this processor");
    }
    uint64_t size = (uint64_t)facts.st_size;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment ||
            segment.p_offset > size || segment.p_filesz > size - segment.p_offset) {
            return FAIL(GEMMRT_UNAVAILABLE, "the ELF file is truncated; install it again");
        }
    }
    return GEMMRT_OK;
}

/* Whoever can write a link's folder chooses the code, so both folders count. */
static gemmrt_status check_file(const char *path, char real_path[PATH_MAX])
{
    if (!realpath(path, real_path)) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot open it: %m");
    }
    TRY(check_not_world_writable(real_path));
    TRY(check_folder_of(real_path));
    TRY(check_folder_of(path));
    int file = open(real_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot open it: %m");
    }
    gemmrt_status status = check_elf(file);
    close(file);
    return status;
}

static void *find_entry(void *library, uint32_t major)
{
    char symbol[sizeof ENTRY_PREFIX + 10];
    (void)snprintf(symbol, sizeof symbol, ENTRY_PREFIX "%u", major);
    return dlsym(library, symbol);
}

static gemmrt_status explain_missing_entry(void *library, struct plugin *plugin)
{
    for (uint32_t major = 0; major <= LAST_MAJOR_SOUGHT; major++) {
        if (find_entry(library, major)) {
            plugin->abi_major = major;
            return FAIL(GEMMRT_UNAVAILABLE,
                        "its ABI major version is %u, and this library needs " ENTRY_PREFIX
                        "%d; rebuild the plugin",
                        major, GEMMRT_ABI_MAJOR);
        }
    }
    return FAIL(GEMMRT_UNAVAILABLE, "it does not export the entry symbol " ENTRY_PREFIX "%d",
                GEMMRT_ABI_MAJOR);
}

static bool is_plugin_name(const char *name)
{
    size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
    return length >= 1 && length <= LONGEST_NAME && name[length] == '\0';
}

static gemmrt_status check_slots(const gemmrt_plugin *table)
{
    enum { REQUIRED, MEMORY, TIMER, GROUP_COUNT };
#define SLOT(group, slot) {#slot, group, table->slot != NULL}
    const struct {
        const char *name;
        int group;
        bool is_set;
    } slots[] = {
        SLOT(REQUIRED, count_devices),
        SLOT(REQUIRED, describe_device),
        SLOT(REQUIRED, open_device),
        SLOT(REQUIRED, close_device),
        SLOT(REQUIRED, device_features),
        SLOT(REQUIRED, candidates),
        SLOT(REQUIRED, create_plan),
        SLOT(REQUIRED, destroy_plan),
        SLOT(REQUIRED, execute),
        SLOT(MEMORY, alloc),
        SLOT(MEMORY, free),
        SLOT(MEMORY, copy),
        SLOT(MEMORY, fill),
        SLOT(MEMORY, stream_create),
        SLOT(MEMORY, stream_destroy),
        SLOT(MEMORY, stream_wait),
        SLOT(TIMER, timer_create),
        SLOT(TIMER, timer_run),
        SLOT(TIMER, timer_destroy),
    };
#undef SLOT
    bool is_needed[GROUP_COUNT] = {[REQUIRED] = true};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        is_needed[slots[i].group] |= slots[i].is_set;
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (is_needed[slots[i].group] && !slots[i].is_set) {
            return FAIL(GEMMRT_UNAVAILABLE, "its slot %s is NULL%s", slots[i].name,
                        slots[i].group == REQUIRED ? "" : ", though others of its group are set");
        }
    }
    return GEMMRT_OK;
}

/* A newer plugin's further slots are optional by the ABI's rules, so they are left unused. */
static gemmrt_status read_table(const gemmrt_plugin *table, struct plugin *plugin)
{
    const size_t first_size = SIZE_THROUGH(gemmrt_plugin, timer_destroy);
    if (!table) {
        return FAIL(GEMMRT_UNAVAILABLE, "its entry point returned NULL");
    }
    if (table->size < first_size) {
        return FAIL(GEMMRT_UNAVAILABLE,
                    "its table is too short: its size is %u bytes, and ABI %d.0 has %zu",
                    table->size, GEMMRT_ABI_MAJOR, first_size);
    }
    memcpy(&plugin->table, table, (size_t)min(table->size, sizeof plugin->table));
    plugin->abi_minor = table->abi_minor;
    if (!is_plugin_name(table->name)) {
        return FAIL(GEMMRT_UNAVAILABLE, "its name must be 1 to %d of a-z, 0-9 and _", LONGEST_NAME);
    }
    plugin->name = table->name;
    return check_slots(&plugin->table);
}

gemmrt_status open_plugin_file(struct plugin *plugin)
{
    char real_path[PATH_MAX];
    TRY(check_file(plugin->path, real_path));
    void *library = dlopen(real_path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot load it: %s", dlerror());
    }
    gemmrt_plugin_entry_fn entry = (gemmrt_plugin_entry_fn)find_entry(library, GEMMRT_ABI_MAJOR);
    if (!entry) {
        gemmrt_status status = explain_missing_entry(library, plugin);
        dlclose(library);
        return status;
    }
    /* From here on it stays loaded: its table, and any driver that it starts, outlive a runtime. */
    plugin->abi_major = GEMMRT_ABI_MAJOR;
    return read_table(entry(&host), plugin);
}
