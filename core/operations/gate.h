/* The ABI gate: a plugin is never handed anything newer than its abi_minor, so it cannot take a new
 * operation, dtype, flag or field for an old one. A refusal is GEMMRT_UNSUPPORTED. */
#ifndef GEMMRT_CORE_GATE_H
#define GEMMRT_CORE_GATE_H

#include "problem.h"

gemmrt_status gate_query(const gemmrt_plugin *plugin, gemmrt_operation operation,
                         gemmrt_dtype dtype);
gemmrt_status gate_problem(const gemmrt_plugin *plugin, const struct problem *problem);

/* A field that was appended to a struct needs a plugin of this release, unless it is zero. */
gemmrt_status gate_fields(const gemmrt_plugin *plugin, const struct sized_type *type,
                          const void *ours);

/* A feature added since 1.0 reaches only a plugin that claims it, so that rebuilding old source on
 * newer headers is safe. */
gemmrt_status gate_claims(const char *device, gemmrt_features supported, gemmrt_features asked);

/* The features that the plugin can mean. Its other bits, as in a claim of ~0, promise nothing. */
gemmrt_features features_known_to(const gemmrt_plugin *plugin);

#endif
