#ifndef CONFORMANCE_FAULTY_FAULTS_H
#define CONFORMANCE_FAULTY_FAULTS_H

#include <gemmrt/plugin.h>
#include <stdbool.h>
#include <string.h>

struct gemmrt_plugin_plan {
    gemmrt_plugin_plan *sound;
    gemmrt_operation operation;
    union { /* as the sound plugin was told it */
        gemmrt_gemm_desc gemm;
        gemmrt_quantize_desc quantize;
        gemmrt_linear_desc linear;
        gemmrt_moe_desc moe;
    };
};

extern const gemmrt_plugin *sound;

static inline bool has_fault(const char *name)
{
    return strcmp(name, FAULT) == 0;
}

/* layer_faults.c */
void misread_linear(gemmrt_linear_desc *desc);
void misread_moe(gemmrt_moe_desc *desc);
gemmrt_status execute_linear(const gemmrt_plugin_plan *plan, gemmrt_linear_args args);
gemmrt_status execute_moe(const gemmrt_plugin_plan *plan, gemmrt_moe_args args);

#endif
