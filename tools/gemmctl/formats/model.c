#include "model.h"

#include "checkpoint.h"
#include "common/formats.h"
#include "layers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct survey {
    const model_request *request;
    json_t *config;
    layer *layers;
    size_t count;
    shape_list shapes; /* distinct, with M = 1 */
} survey;

/* 0 unless it is an extent. */
static int64_t config_number(const survey *model, const char *key)
{
    int64_t value = json_integer_value(json_object_get(model->config, key));
    return value > 0 && value <= MAX_EXTENT ? value : 0;
}

static bool same_format(gemmrt_dtype a, gemmrt_dtype b)
{
    return a == b || (is_fp8(a) && is_fp8(b));
}

/* An MoE layer's sizes are those of its experts' down projection. */
static bool is_wanted(const survey *model, const layer *weight)
{
    return !model->request->moe_layers || (weight->experts > 0 && weight->how == SPLIT_K);
}

/* The largest weight of that format, or of the format that most elements have. NULL if none. */
static const layer *find_example(const survey *model, gemmrt_dtype format)
{
    double elements[FORMAT_COUNT] = {0};
    const layer *largest[FORMAT_COUNT] = {NULL};
    gemmrt_dtype most = GEMMRT_DTYPE_NONE;
    for (const layer *weight = model->layers; weight < model->layers + model->count; weight++) {
        gemmrt_dtype dtype = weight->dtype;
        if (is_wanted(model, weight) &&
            (format == GEMMRT_DTYPE_NONE || same_format(dtype, format))) {
            elements[dtype] += (double)(weight->n * weight->k);
            most = elements[dtype] > elements[most] ? dtype : most;
            if (largest[dtype] == NULL ||
                weight->n * weight->k > largest[dtype]->n * largest[dtype]->k) {
                largest[dtype] = weight;
            }
        }
    }
    return largest[most];
}

/* With more devices than key and value heads, engines give each device a whole head. Returns the
 * rows that all the devices then hold together. */
static int64_t with_replicated_heads(const survey *model, const layer *weight)
{
    int64_t ways = model->request->tensor_parallel;
    int64_t kv_heads = config_number(model, "num_key_value_heads");
    int64_t copies = weight->how == SPLIT_QKV ? 2 : 1;
    int64_t heads = copies * kv_heads + (copies - 1) * config_number(model, "num_attention_heads");
    if (kv_heads == 0 || kv_heads >= ways || weight->n % heads != 0 ||
        strstr(weight->name, "vis") != NULL) {
        return weight->n;
    }
    return weight->n + weight->n / heads * copies * (ways - kv_heads);
}

static outcome add_layer(survey *model, const layer *weight)
{
    int64_t ways = model->request->tensor_parallel;
    bool has_heads = weight->how == SPLIT_KV || weight->how == SPLIT_QKV;
    shape divided =
        dense_shape(1, has_heads ? with_replicated_heads(model, weight) : weight->n, weight->k);
    if (weight->how != REPLICATED) {
        int64_t *extent = weight->how == SPLIT_K ? &divided.k : &divided.n;
        if (*extent % ways != 0 && weight->how != SPLIT_HEAD) {
            return REFUSE("--tp %" PRId64 " does not divide %s = %" PRId64 " of '%.200s'", ways,
                          weight->how == SPLIT_K ? "K" : "N", *extent, weight->name);
        }
        *extent = ceil_div(*extent, ways);
    }
    if (has_shape(&model->shapes, &divided)) {
        return DONE;
    }
    if (has_heads && ways > 1 && config_number(model, "num_key_value_heads") == 0) {
        note("no config.json gives num_key_value_heads, so '%.200s' is divided evenly; an engine "
             "keeps each head whole",
             weight->name);
    }
    return add_shape(&model->shapes, divided);
}

static outcome survey_layers(survey *model, model_format *found)
{
    const model_request *request = model->request;
    const layer *example = find_example(model, request->format);
    bool only_its_format = example != NULL && dtype_bits(example->dtype) <= 8;
    if (example != NULL) {
        found->dtype = example->dtype;
        found->scale = example->scale;
    }
    size_t taken = 0;
    size_t others = 0;
    outcome result = DONE;
    for (size_t i = 0; i < model->count && result == DONE; i++) {
        const layer *weight = &model->layers[i];
        if (is_wanted(model, weight) && only_its_format &&
            !same_format(weight->dtype, found->dtype)) {
            others++;
        } else if (is_wanted(model, weight)) {
            taken++;
            result = add_layer(model, weight);
        }
    }
    if (result == DONE && taken == 0) {
        return REFUSE(
            request->moe_layers
                ? "%s has no MoE layers: no weight of experts is named down_proj or w2"
                : "%s has no linear layers: no matrix that gemmrt reads is named *.weight",
            request->path);
    }
    if (result == DONE) {
        note("%s: linear weights: %zu; distinct shapes: %zu", request->path, taken,
             model->shapes.count);
    }
    if (result == DONE && others > 0) {
        note("weights left out because they are not %s: %zu", format_name(found->dtype), others);
    }
    return result;
}

static outcome add_moe_layer(shape_list *list, const survey *model, const shape *down,
                             int64_t tokens)
{
    static const char *const keys[] = {"num_experts_per_tok",
                                       "num_experts_per_token",
                                       "experts_per_token",
                                       "n_activated_experts",
                                       "moe_topk",
                                       "top_k_experts"};
    int64_t top_k = model->request->top_k;
    for (size_t i = 0; i < COUNT_OF(keys) && top_k == 0; i++) {
        top_k = config_number(model, keys[i]);
    }
    if (top_k == 0) {
        return REFUSE("%s: no config.json gives num_experts_per_tok; add --top-k",
                      model->request->path);
    }
    int64_t experts = 0;
    for (size_t i = 0; i < model->count; i++) {
        experts = max(experts, model->layers[i].experts);
    }
    shape problem;
    return moe_shape((int64_t[]){experts, top_k, down->n, down->k, tokens}, &problem) == DONE
               ? add_shape(list, problem)
               : BAD_INPUT;
}

static void read_moe_form(const json_t *config, model_format *found)
{
    const char *type = json_string_value(json_object_get(config, "model_type"));
    found->is_gpt_oss = type != NULL && strcmp(type, "gpt_oss") == 0;
    found->activation = json_number_value(json_object_get(config, "activation_situ_beta")) > 0
                            ? GEMMRT_SITU
                            : GEMMRT_SILU;
}

outcome add_model_shapes(shape_list *list, const model_request *request, model_format *found)
{
    catalogue all;
    survey model = {.request = request};
    *found = (model_format){.dtype = GEMMRT_DTYPE_NONE};
    outcome result = catalogue_open(&all, request->path);
    if (result == DONE) {
        model.config = read_config(request->path);
        read_moe_form(model.config, found);
        model.layers = find_layers(&all, model.config, &model.count);
        result = survey_layers(&model, found);
    }
    for (size_t i = 0; i < request->m_count; i++) {
        for (size_t j = 0; j < model.shapes.count && result == DONE; j++) {
            const shape *weight = &model.shapes.items[j];
            int64_t m = request->m_values[i];
            result = request->moe_layers ? add_moe_layer(list, &model, weight, m)
                                         : add_shape(list, dense_shape(m, weight->n, weight->k));
        }
    }
    free(model.shapes.items);
    free(model.layers);
    json_decref(model.config);
    catalogue_close(&all);
    return result;
}
