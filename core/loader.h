/* Finds plugins on a search path. */
#ifndef GEMMRT_CORE_LOADER_H
#define GEMMRT_CORE_LOADER_H

#include "runtime.h"

/* Adds a plugin to the runtime for each file or entry tried, loaded or not. It fails only for lack
 * of memory. A NULL path is GEMMRT_PLUGIN_PATH, or else the folder beside the library. */
gemmrt_status load_plugins(gemmrt_runtime *runtime, const char *search_path);

#endif
