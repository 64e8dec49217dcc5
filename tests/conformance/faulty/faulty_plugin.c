/* The cpu plugin with one fault, which the build names in FAULT. The suite or the loader
 * must catch each. */
#include "faults.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const gemmrt_host *host;
const gemmrt_plugin *sound;

static gemmrt_dtype other_encoding(gemmrt_dtype dtype)
{
    if (dtype == GEMMRT_F8_E4M3FN) {
        return GEMMRT_F8_E4M3FNUZ;
    }
    return dtype == GEMMRT_F8_E4M3FNUZ ? GEMMRT_F8_E4M3FN : dtype;
}

static void misread_gemm(gemmrt_gemm_desc *desc)
{
    if (has_fault("drops_k_tail")) {
        desc->k -= desc->k % 16;
    } else if (has_fault("ignores_scale_stride") && desc->a_scale.stride_k > 1) {
        desc->a_scale.stride_k = 1;
    } else if (has_fault("mixes_encodings")) {
        desc->a.dtype = desc->b.dtype = other_encoding(desc->a.dtype);
    } else if (has_fault("wraps_at_4_gib")) {
        desc->a.stride_batch = (uint32_t)desc->a.stride_batch % (UINT32_C(1) << 30U);
    } else if (has_fault("writes_idle_rows") && desc->d.stride_batch != 0) {
        desc->flags = 0;
    }
}

static void misread_quantize(gemmrt_quantize_desc *desc)
{
    if (has_fault("ignores_maximum")) {
        desc->max = desc->out.dtype == GEMMRT_F8_E4M3FN ? 448.0F : 240.0F;
    } else if (has_fault("ignores_given_scale") && desc->scale.dtype == GEMMRT_F32) {
        desc->flags &= ~GEMMRT_QUANTIZE_GIVEN_SCALE;
    }
}

static void misread_problem(gemmrt_plugin_plan *plan, const void *desc)
{
    switch (plan->operation) {
    case GEMMRT_OP_GEMM:
        plan->gemm = *(const gemmrt_gemm_desc *)desc;
        misread_gemm(&plan->gemm);
        break;
    case GEMMRT_OP_QUANTIZE:
        plan->quantize = *(const gemmrt_quantize_desc *)desc;
        misread_quantize(&plan->quantize);
        break;
    case GEMMRT_OP_LINEAR:
        plan->linear = *(const gemmrt_linear_desc *)desc;
        misread_linear(&plan->linear);
        break;
    case GEMMRT_OP_MOE:
        plan->moe = *(const gemmrt_moe_desc *)desc;
        misread_moe(&plan->moe);
        break;
    }
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    if (has_fault("breaks_claim") && (request->features & GEMMRT_FEATURE_BIAS) != 0) {
        return host->fail(GEMMRT_UNSUPPORTED, "no bias after all");
    }
    gemmrt_plugin_plan wrapper = {.operation = request->operation};
    gemmrt_request misread = *request;
    misread_problem(&wrapper, request->desc);
    misread.desc = &wrapper.gemm; /* where each of the union's members is */
    gemmrt_status status =
        sound->create_plan(device, &misread, kernel, visit, context, &wrapper.sound);
    if (status != GEMMRT_OK) {
        return status;
    }
    *plan = malloc(sizeof wrapper);
    if (*plan == NULL) {
        sound->destroy_plan(wrapper.sound);
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a plan");
    }
    **plan = wrapper;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    sound->destroy_plan(plan->sound);
    free(plan);
}

static void spoil_output(const gemmrt_gemm_desc *desc, uint8_t *d)
{
    static unsigned calls;
    int64_t element_bytes = desc->d.dtype == GEMMRT_F32 ? 4 : 2;
    if (has_fault("writes_past_d")) {
        int64_t last = ((desc->m - 1) * desc->d.stride_row) + ((desc->n - 1) * desc->d.stride_col);
        d[(last + 1) * element_bytes] = 0;
    } else if (has_fault("varies_between_runs")) {
        d[0] ^= calls++ % 2; /* one unit in the last place, far inside the error bound */
    }
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    if (has_fault("crashes")) {
        raise(SIGSEGV);
    }
    if (has_fault("hangs")) {
        pause();
    }
    if (has_fault("faults")) {
        return host->fail(GEMMRT_DEVICE_FAULT, "illegal address");
    }
    if (plan->operation == GEMMRT_OP_LINEAR) {
        return execute_linear(plan, *(const gemmrt_linear_args *)args);
    }
    if (plan->operation == GEMMRT_OP_MOE) {
        return execute_moe(plan, *(const gemmrt_moe_args *)args);
    }
    if (plan->operation != GEMMRT_OP_GEMM) {
        return sound->execute(plan->sound, args);
    }
    gemmrt_gemm_args gemm_args = *(const gemmrt_gemm_args *)args;
    if ((plan->gemm.flags & GEMMRT_GROUPED) == 0) {
        gemm_args.group_starts = gemm_args.group_rows = NULL;
    }
    gemmrt_status status = sound->execute(plan->sound, &gemm_args);
    spoil_output(&plan->gemm, gemm_args.d);
    return status;
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *core)
{
    static gemmrt_plugin faulty;
    void *library = dlopen(SOUND_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return NULL;
    }
    host = core;
    sound = ((gemmrt_plugin_entry_fn)dlsym(library, "gemmrt_plugin_v1"))(core);
    faulty = *sound;
    faulty.name = FAULT;
    faulty.create_plan = create_plan;
    faulty.destroy_plan = destroy_plan;
    faulty.execute = execute;
    if (has_fault("null_slot")) {
        faulty.execute = NULL;
    } else if (has_fault("short_vtable")) {
        faulty.size = offsetof(gemmrt_plugin, execute);
    }
    return &faulty;
}
