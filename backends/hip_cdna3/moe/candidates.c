#include "hip_cdna3/moe/candidates.h"

#include "hip_cdna3/arch.h"
#include "hip_cdna3/linear/cost.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OF_A_FORMAT = 8, MOST_PAIRS = MOST_OF_A_FORMAT * MOST_OF_A_FORMAT, NAME_BYTES = 64 };

/* Microseconds for each slot that the one routing workgroup sorts. */
#define SLOT_TIME 0.0005

/* The search's table of kernels, with a row for each pair. A row's family says which. */
typedef struct pair_table {
    cdna3_kernel rows[MOST_PAIRS];
    char names[MOST_PAIRS][NAME_BYTES];
    cdna3_planner planner;
} pair_table;

static moe_config pair_of(const cdna3_kernel *row)
{
    return (moe_config){&projection_kernels[row->family / PROJECTION_KERNEL_COUNT],
                        &projection_kernels[row->family % PROJECTION_KERNEL_COUNT]};
}

/* A launch that reads and writes this many bytes, after one load that says where. */
static double sweep_time(double bytes)
{
    return LAUNCH_TIME + 2.0 * MEMORY_LATENCY + bytes / MEMORY_BANDWIDTH;
}

static double layer_microseconds(const gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const moe_layer *layer, moe_config kernels)
{
    const projection *up = &layer->up;
    const projection *down = &layer->down;
    double rows = layer->tiles.count * layer->tiles.rows;
    double x_bytes = layer->quantizes_x ? 3.0 * (double)(up->m * up->k) : 0.0;
    double result_bytes = (rows + (double)up->m) * (double)(down->n * dtype_bytes(down->out.dtype));
    return slower_of(sweep_time(x_bytes), sweep_time(0.0) + (double)layer->slots * SLOT_TIME) +
           projection_microseconds(device, request->options, up, kernels.up, &layer->tiles) +
           (layer->quantizes_apart ? sweep_time(5.0 * rows * (double)down->k) : 0.0) +
           projection_microseconds(device, request->options, down, kernels.down, &layer->tiles) +
           sweep_time(result_bytes);
}

static const char *obstacle(const gemmrt_request *request, const moe_layer *layer,
                            moe_config kernels)
{
    if (layer->slots * max(layer->up.k, layer->down.k) / CDNA3_WAVE >= INT32_MAX / 2) {
        return "the slots have 2^36 values or more";
    }
    int64_t tiles = layer->tiles.most;
    const char *found = projection_obstacle(&layer->up, request->options, kernels.up, tiles);
    return found != NULL ? found
                         : projection_obstacle(&layer->down, request->options, kernels.down, tiles);
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    moe_config kernels = pair_of(choice.kernel);
    moe_layer layer = arrange_layer(request->desc, kernels);
    const char *refusal = obstacle(request, &layer, kernels);
    if (refusal != NULL) {
        return (assessment){.refusal = refusal};
    }
    const char *layout = projection_needs_general(&layer.up);
    layout = layout != NULL ? layout : projection_needs_general(&layer.down);
    const char *launches = layer.quantizes_apart ? "five launches: route, up, quantise, down, sum"
                                                 : "four launches: route, up, down, sum";
    bool general =
        kernels.up->family == PROJECTION_general || kernels.down->family == PROJECTION_general;
    return (assessment){
        .note = layout != NULL ? layout : launches,
        .general = general,
        .discouraged = general ? layout == NULL : cuts_few_rows(layer.up.m, layer.tile_rows),
        .workspace_bytes = layer.workspace.bytes,
        .microseconds = layer_microseconds(device, request, &layer, kernels),
    };
}

/* A general kernel goes with a fast one only where its own projection needs it. */
static bool go_together(const moe_layer *layer, moe_config kernels)
{
    bool general_up = kernels.up->family == PROJECTION_general;
    bool general_down = kernels.down->family == PROJECTION_general;
    return projection_uses(&layer->up, kernels.up) && projection_uses(&layer->down, kernels.down) &&
           (general_up == general_down ||
            projection_needs_general(general_up ? &layer->up : &layer->down) != NULL);
}

static void list_pairs(const gemmrt_moe_desc *desc, pair_table *table)
{
    moe_layer layer = pose_layer(desc);
    int count = 0;
    for (int i = 0; i < PROJECTION_KERNEL_COUNT * PROJECTION_KERNEL_COUNT && count < MOST_PAIRS;
         i++) {
        cdna3_kernel row = {.name = table->names[count], .family = i};
        moe_config kernels = pair_of(&row);
        if (go_together(&layer, kernels)) {
            (void)snprintf(table->names[count], NAME_BYTES, "%s+%s", kernels.up->name,
                           kernels.down->name);
            table->rows[count++] = row;
        }
    }
    table->planner =
        (cdna3_planner){.kernels = table->rows, .kernel_count = count, .assess = assess};
}

static int cheapest_row(const kit_query *query, const pair_table *table)
{
    int cheapest = -1;
    double least = INFINITY;
    for (int i = 0; i < table->planner.kernel_count; i++) {
        assessment found = assess(query->device, query->request, (config){&table->rows[i], 1});
        if (found.refusal == NULL && !found.discouraged && found.microseconds < least &&
            found.workspace_bytes <= query->request->options->workspace_limit) {
            cheapest = i;
            least = found.microseconds;
        }
    }
    return cheapest;
}

/* Keeps the cheapest pair, and as few others as have each kernel in each of its places: first the
 * pairs of two kernels that are new, and then those of one. */
static void thin_out(const kit_query *query, pair_table *table)
{
    bool ups[PROJECTION_KERNEL_COUNT] = {false};
    bool downs[PROJECTION_KERNEL_COUNT] = {false};
    cdna3_kernel kept[MOST_PAIRS];
    int cheapest = cheapest_row(query, table);
    int count = 0;
    for (int wanted = 3; wanted > 0; wanted--) {
        for (int i = 0; i < table->planner.kernel_count; i++) {
            moe_config kernels = pair_of(&table->rows[i]);
            bool *up = &ups[kernels.up - projection_kernels];
            bool *down = &downs[kernels.down - projection_kernels];
            if (!*up + !*down + (i == cheapest) >= wanted && !(*up && *down)) {
                *up = *down = true;
                kept[count++] = table->rows[i];
            }
        }
    }
    memcpy(table->rows, kept, (size_t)count * sizeof *kept);
    table->planner.kernel_count = count;
}

gemmrt_status moe_candidates(const kit_query *query, gemmrt_search search)
{
    pair_table table;
    list_pairs(query->request->desc, &table);
    if (search != GEMMRT_SEARCH_ALL) {
        thin_out(query, &table);
    }
    return cdna3_search(&table.planner, query, search);
}

gemmrt_status moe_choose(const kit_query *query, const char *name, moe_config *chosen)
{
    pair_table table;
    config found;
    list_pairs(query->request->desc, &table);
    KIT_TRY(cdna3_choose(&table.planner, query, name, &found));
    *chosen = pair_of(found.kernel);
    return GEMMRT_OK;
}
