#include "commands.h"
#include "common/operations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_COLUMNS = 100, FEATURE_INDENT = 15 };

static const char *packing_name(gemmrt_packing packing)
{
    return packing == GEMMRT_SHUFFLED ? "shuffled" : "strided";
}

static const char *platform_name(gemmrt_platform platform)
{
    static const char *const names[] = {[GEMMRT_PLATFORM_HOST] = "host",
                                        [GEMMRT_PLATFORM_CUDA] = "cuda",
                                        [GEMMRT_PLATFORM_ROCM] = "rocm"};
    return platform < COUNT_OF(names) && names[platform] != NULL ? names[platform] : "unknown";
}

static double known(double peak)
{
    return peak > 0 ? peak : NAN;
}

static json_t *features_to_json(gemmrt_features features)
{
    json_t *names = json_array();
    for (gemmrt_features bit = 1; bit != 0; bit <<= 1) {
        if ((features & bit) != 0 && gemmrt_feature_name(bit) != NULL) {
            json_array_append_new(names, json_string(gemmrt_feature_name(bit)));
        }
    }
    return names;
}

static json_t *operations_to_json(const gemmrt_device *opened)
{
    json_t *list = json_array();
    for (gemmrt_operation id = GEMMRT_OP_GEMM; id <= LAST_OPERATION; id++) {
        for (gemmrt_dtype dtype = 0; dtype < FORMAT_COUNT; dtype++) {
            gemmrt_features supported = 0;
            gemmrt_features fast = 0;
            if (gemmrt_device_features(opened, id, dtype, &supported, &fast) == GEMMRT_OK) {
                json_array_append_new(list, json_pack("{s:s, s:s, s:o, s:o}", "operation",
                                                      operation_of(id)->name, "dtype",
                                                      gemmrt_dtype_name(dtype), "fast",
                                                      features_to_json(fast), "general",
                                                      features_to_json(supported & ~fast)));
            }
        }
    }
    return list;
}

static json_t *facts_to_json(const gemmrt_device_info *facts, bool is_default)
{
    json_t *object = json_object();
    put_text(object, "id", facts->id);
    put_text(object, "name", facts->name);
    put_text(object, "architecture", facts->architecture);
    put_text(object, "platform", platform_name(facts->platform));
    put_flag(object, "default", is_default);
    put_flag(object, "simulated", (facts->flags & GEMMRT_DEVICE_SIMULATED) != 0);
    put_integer(object, "compute_units", facts->compute_units);
    put_integer(object, "memory_bytes", (int64_t)facts->memory_bytes);
    put_integer(object, "shared_memory_bytes", facts->shared_memory_bytes);
    put_text(object, "native_fp8", gemmrt_dtype_name(facts->native_fp8));
    put_text(object, "preferred_packing", packing_name(facts->preferred_packing));
    put_figure(object, "peak_f16_tflops", known(facts->peak_f16_tflops));
    put_figure(object, "peak_fp8_tflops", known(facts->peak_fp8_tflops));
    put_figure(object, "peak_gb_per_second", known(facts->peak_gb_per_second));
    return object;
}

static void print_features(const json_t *support, const char *label)
{
    const json_t *names = json_object_get(support, label);
    char line[2 * LINE_COLUMNS];
    int length = snprintf(line, sizeof line, "      %-*s", FEATURE_INDENT - 7, label);
    for (size_t i = 0; i < json_array_size(names); i++) {
        length += snprintf(line + length, sizeof line - (size_t)length, " %s",
                           json_string_value(json_array_get(names, i)));
        const json_t *next = json_array_get(names, i + 1);
        if (next == NULL || length + (int)json_string_length(next) >= LINE_COLUMNS) {
            print_line("%s", line);
            length = snprintf(line, sizeof line, "%*s", FEATURE_INDENT - 1, "");
        }
    }
}

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Neighbouring dtypes with the same support share a heading. */
static void print_operations(const json_t *list)
{
    char names[LINE_COLUMNS];
    int length = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *support = json_array_get(list, i);
        const json_t *next = json_array_get(list, i + 1);
        length +=
            snprintf(names + length, sizeof names - (size_t)length, "%s%s", length > 0 ? ", " : "",
                     json_string_value(json_object_get(support, "dtype")));
        if (!agree_on(support, next, "operation") || !agree_on(support, next, "fast") ||
            !agree_on(support, next, "general")) {
            print_line("    %s: %s", json_string_value(json_object_get(support, "operation")),
                       names);
            print_features(support, "fast");
            print_features(support, "general");
            length = 0;
        }
    }
}

static void print_facts(const gemmrt_device_info *facts, bool is_default)
{
    print_line("%s", "");
    print_line("  %s  %s%s", facts->id, facts->name, is_default ? "  (default)" : "");
    print_line("    %s, %d compute units, %.1f GiB of memory, %u KiB of shared memory",
               facts->architecture, facts->compute_units, (double)facts->memory_bytes / (1 << 30),
               facts->shared_memory_bytes / 1024);
    print_line("    native fp8: %s, with %s weights", gemmrt_dtype_name(facts->native_fp8),
               packing_name(facts->preferred_packing));
    const double peaks[] = {facts->peak_f16_tflops, facts->peak_fp8_tflops,
                            facts->peak_gb_per_second};
    cell texts[COUNT_OF(peaks)];
    for (size_t i = 0; i < COUNT_OF(peaks); i++) {
        texts[i] = peaks[i] > 0 ? figure_cell(peaks[i], peaks[i] < 10 ? 2 : 0) : (cell){"unknown"};
    }
    if (peaks[0] > 0 || peaks[1] > 0 || peaks[2] > 0) {
        print_line("    peak: %s f16 TFLOPS, %s fp8 TFLOPS, %s GB/s", texts[0].text, texts[1].text,
                   texts[2].text);
    } else {
        print_line("    peak: unknown");
    }
}

/* Prints it too, if asked. A device that fails is listed with why. */
static json_t *survey_device(gemmrt_runtime *runtime, const char *id, bool is_default, bool print)
{
    gemmrt_device_info facts = {.size = sizeof facts};
    gemmrt_device *opened = NULL;
    bool described = gemmrt_describe_device(runtime, id, &facts) == GEMMRT_OK;
    json_t *object = described ? facts_to_json(&facts, is_default) : json_object();
    put_text(object, "id", id);
    if (described && print) {
        print_facts(&facts, is_default);
    }
    if (described && gemmrt_get_device(runtime, id, &opened) == GEMMRT_OK) {
        json_object_set_new(object, "operations", operations_to_json(opened));
        print_operations(print ? json_object_get(object, "operations") : NULL);
    } else if (print) {
        print_line("    %s cannot be used: %s", id, gemmrt_last_error());
    } else {
        put_text(object, "reason", gemmrt_last_error());
    }
    return object;
}

static json_t *plugin_to_json(const gemmrt_plugin_info *plugin)
{
    static const char *const states[] = {"ready", "no_device", "rejected"};
    json_t *object = json_object();
    put_text(object, "name", plugin->name);
    put_text(object, "status", states[plugin->state]);
    put_text(object, "path", plugin->path);
    if (plugin->state != GEMMRT_PLUGIN_REJECTED) {
        put_integer(object, "abi_major", plugin->abi_major);
        put_integer(object, "abi_minor", plugin->abi_minor);
    }
    put_integer(object, "device_count", plugin->device_count);
    if (plugin->state != GEMMRT_PLUGIN_READY) {
        put_text(object, "reason", plugin->reason);
    }
    return object;
}

static void print_plugin(const gemmrt_plugin_info *plugin)
{
    if (plugin->state == GEMMRT_PLUGIN_READY) {
        print_line("  %-12s %d %s", plugin->name, plugin->device_count,
                   plugin->device_count == 1 ? "device" : "devices");
    } else {
        print_line("  %-12s %s: %s", plugin->name,
                   plugin->state == GEMMRT_PLUGIN_REJECTED ? "rejected" : "no device",
                   plugin->reason);
    }
    if (plugin->state == GEMMRT_PLUGIN_REJECTED) {
        print_line("  %-12s %s", "", plugin->path);
    } else {
        print_line("  %-12s %s, ABI %u.%u", "", plugin->path, plugin->abi_major, plugin->abi_minor);
    }
}

static gemmrt_plugin_info plugin_at(gemmrt_runtime *runtime, int32_t index)
{
    gemmrt_plugin_info plugin = {.size = sizeof plugin};
    if (gemmrt_describe_plugin(runtime, index, &plugin) != GEMMRT_OK) {
        plugin = (gemmrt_plugin_info){
            .state = GEMMRT_PLUGIN_REJECTED, .name = "", .path = "", .reason = gemmrt_last_error()};
    }
    return plugin;
}

outcome command_info(gemmrt_runtime *runtime, const options *given)
{
    json_t *plugins = json_array();
    json_t *devices = json_array();
    int32_t count = gemmrt_plugin_count(runtime);
    if (!given->json) {
        print_line("gemmrt %s", gemmrt_version());
        print_line("%s", "");
        print_line("Plugins");
    }
    for (int32_t i = 0; i < count; i++) {
        gemmrt_plugin_info plugin = plugin_at(runtime, i);
        json_array_append_new(plugins, plugin_to_json(&plugin));
        if (!given->json) {
            print_plugin(&plugin);
        }
    }
    if (!given->json) {
        print_line("%s", "");
        print_line("Devices");
    }
    gemmrt_device_info best = {.size = sizeof best};
    if (gemmrt_describe_device(runtime, NULL, &best) != GEMMRT_OK) {
        note("%s", gemmrt_last_error());
        best.id[0] = '\0';
    }
    for (int32_t i = 0; i < count; i++) {
        gemmrt_plugin_info plugin = plugin_at(runtime, i);
        for (int32_t index = 0; index < plugin.device_count; index++) {
            char *id = format_text("%s:%d", plugin.name, index);
            json_array_append_new(devices,
                                  survey_device(runtime, id, !strcmp(id, best.id), !given->json));
            free(id);
        }
    }
    json_t *document = json_pack("{s:s, s:o, s:o}", "version", gemmrt_version(), "plugins", plugins,
                                 "devices", devices);
    if (given->json) {
        print_json(json_incref(document));
    }
    json_decref(document);
    return DONE;
}
