/* Opens one plugin file, and refuses one that is unsafe, damaged or built for another ABI. */
#ifndef GEMMRT_CORE_PLUGIN_FILE_H
#define GEMMRT_CORE_PLUGIN_FILE_H

#include "runtime.h"

gemmrt_status check_not_world_writable(const char *path);

/* Loads plugin->path, which is absolute, and sets the table, name and ABI version. */
gemmrt_status open_plugin_file(struct plugin *plugin);

#endif
