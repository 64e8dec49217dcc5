/* The cpu plugin with a fault: its layers lose the last 128 columns of K, or a token's last expert.
 * It also claims a small last cache. */
#include <dlfcn.h>
#include <gemmrt/plugin.h>

static const gemmrt_plugin *cpu;

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    gemmrt_status status = cpu->describe_device(index, info);
    info->last_cache_bytes = 1 << 20;
    return status;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    gemmrt_request shortened = *request;
    gemmrt_linear_desc linear;
    gemmrt_moe_desc moe;
    if (request->operation == GEMMRT_OP_LINEAR) {
        linear = *(const gemmrt_linear_desc *)request->desc;
        linear.k -= 128;
        shortened.desc = &linear;
    } else if (request->operation == GEMMRT_OP_MOE) {
        moe = *(const gemmrt_moe_desc *)request->desc;
        moe.top_k--;
        shortened.desc = &moe;
    }
    return cpu->create_plan(device, &shortened, kernel, visit, context, plan);
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static gemmrt_plugin plugin;
    void *library = dlopen(CPU_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    const gemmrt_plugin *(*entry)(const gemmrt_host *) = NULL;
    *(void **)&entry = library != NULL ? dlsym(library, "gemmrt_plugin_v1") : NULL;
    if (entry == NULL) {
        return NULL;
    }
    cpu = entry(host);
    plugin = *cpu;
    plugin.name = "lossy";
    plugin.priority = 1;
    plugin.describe_device = describe_device;
    plugin.create_plan = create_plan;
    return &plugin;
}
