/* What the operating system says about the processor. */
#ifndef GEMMRT_CPU_HOST_FACTS_H
#define GEMMRT_CPU_HOST_FACTS_H

#include <gemmrt/gemmrt.h>

/* Sets the name, architecture, compute units, memory and last cache. */
void read_host_facts(gemmrt_device_info *info);

#endif
