#include "model.h"

#include "checkpoint.h"
#include "common/float_formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How tensor parallelism divides a layer's [N, K] weight. */
typedef enum split { SPLIT_N, SPLIT_N_PADDED, SPLIT_K, REPLICATED, NOT_A_GEMM } split;

/* By the last part of the layer's name; any other layer is split along N. */
static const struct {
    const char *layer;
    split how;
} splits[] = {
    {"o_proj", SPLIT_K},
    {"out_proj", SPLIT_K},
    {"down_proj", SPLIT_K},
    {"wo", SPLIT_K},
    {"w2", SPLIT_K},
    {"fc2", SPLIT_K},
    {"dense", SPLIT_K},
    {"dense_4h_to_h", SPLIT_K},
    {"c_proj", SPLIT_K},
    {"q_a_proj", REPLICATED},
    {"kv_a_proj", REPLICATED},
    {"kv_a_proj_with_mqa", REPLICATED},
    {"wq_a", REPLICATED},
    {"wkv_a", REPLICATED},
    {"gate", REPLICATED},
    {"router", REPLICATED},
    {"eh_proj", REPLICATED},
    {"shared_expert_gate", REPLICATED},
    {"lm_head", SPLIT_N_PADDED},
    {"head", SPLIT_N_PADDED},
    {"output", SPLIT_N_PADDED},
    {"embed_out", SPLIT_N_PADDED},
    {"wte", NOT_A_GEMM},
    {"wpe", NOT_A_GEMM},
};

typedef struct survey {
    const model_request *request;
    shape_list layers; /* distinct, with M = 1 */
    bool fp8_only;
    size_t weights;
    size_t unquantized_weights;
    size_t stacked_experts;
} survey;

static split split_of(const char *name)
{
    const char *end = strrchr(name, '.');
    const char *layer = end != NULL ? end : name;
    while (layer > name && layer[-1] != '.') {
        layer--;
    }
    size_t length = end != NULL ? (size_t)(end - layer) : 0;
    if (strstr(name, ".indexer.") != NULL) {
        return REPLICATED;
    }
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        if (strlen(splits[i].layer) == length && strncmp(splits[i].layer, layer, length) == 0) {
            return splits[i].how;
        }
    }
    return strstr(layer, "embed") != NULL ? NOT_A_GEMM : SPLIT_N;
}

static bool is_linear_weight(const tensor *entry)
{
    return entry->rank == 2 && entry->dtype != GEMMRT_DTYPE_NONE && entry->bytes > 0 &&
           entry->shape[0] <= MAX_EXTENT && entry->shape[1] <= MAX_EXTENT &&
           (ends_with(entry->name, ".weight") || strcmp(entry->name, "weight") == 0) &&
           split_of(entry->name) != NOT_A_GEMM;
}

static outcome add_layer(survey *found, const tensor *weight)
{
    int64_t ways = found->request->tensor_parallel;
    split how = split_of(weight->name);
    shape layer = dense_shape(1, weight->shape[0], weight->shape[1]);
    if (how != REPLICATED) {
        int64_t *extent = how == SPLIT_K ? &layer.k : &layer.n;
        if (*extent % ways != 0 && how != SPLIT_N_PADDED) {
            return REFUSE("--tp %" PRId64 " does not divide %s = %" PRId64 " of '%.200s'", ways,
                          how == SPLIT_K ? "K" : "N", *extent, weight->name);
        }
        *extent = ceil_div(*extent, ways);
    }
    found->weights++;
    return has_shape(&found->layers, &layer) ? DONE : add_shape(&found->layers, layer);
}

static outcome survey_shard(survey *found, const char *path)
{
    safetensors file;
    outcome result = safetensors_open(&file, path);
    for (size_t i = 0; result == DONE && i < file.count; i++) {
        const tensor *entry = &file.tensors[i];
        if (!is_linear_weight(entry)) {
            found->stacked_experts += entry->rank == 3 && strstr(entry->name, "experts") != NULL &&
                                      strstr(entry->name, "scale") == NULL;
        } else if (found->fp8_only && !is_fp8(entry->dtype)) {
            found->unquantized_weights++;
        } else {
            result = add_layer(found, entry);
        }
    }
    safetensors_close(&file);
    return result;
}

static outcome survey_model(survey *found, const model_request *request, bool fp8_only)
{
    *found = (survey){.request = request, .fp8_only = fp8_only};
    checkpoint model;
    outcome result = checkpoint_open(&model, request->path);
    for (size_t i = 0; result == DONE && i < model.shard_count; i++) {
        result = survey_shard(found, model.shards[i]);
    }
    checkpoint_close(&model);
    return result;
}

static void describe_survey(const survey *found)
{
    note("%s: linear weights: %zu; distinct shapes: %zu", found->request->path, found->weights,
         found->layers.count);
    if (found->unquantized_weights > 0) {
        note("weights left out because they are not fp8: %zu", found->unquantized_weights);
    }
    if (found->stacked_experts > 0) {
        note("stacked expert weights left out, because their axes differ by model: %zu; give "
             "them as --shape contiguous:GxMxNxK",
             found->stacked_experts);
    }
}

outcome add_model_shapes(shape_list *list, const model_request *request)
{
    survey found;
    outcome result = survey_model(&found, request, request->fp8);
    if (result == DONE && found.weights == 0 && request->fp8) {
        result = survey_model(&found, request, false);
    }
    if (result == DONE && found.weights == 0) {
        result = REFUSE("%s has no linear layers: no floating-point matrix is named *.weight",
                        request->path);
    }
    if (result == DONE) {
        describe_survey(&found);
    }
    for (size_t i = 0; i < request->m_count; i++) {
        for (size_t j = 0; j < found.layers.count && result == DONE; j++) {
            shape problem = found.layers.items[j];
            problem.m = request->m_values[i];
            result = add_shape(list, problem);
        }
    }
    free(found.layers.items);
    return result;
}
