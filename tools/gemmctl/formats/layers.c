#include "layers.h"

#include "checkpoint.h"
#include "shapes.h"

#include <stdlib.h>
#include <string.h>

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
    {"lm_head", SPLIT_HEAD},
    {"head", SPLIT_HEAD},
    {"output", SPLIT_HEAD},
    {"embed_out", SPLIT_HEAD},
    {"k_proj", SPLIT_KV},
    {"v_proj", SPLIT_KV},
    {"wk", SPLIT_KV},
    {"wv", SPLIT_KV},
    {"qkv_proj", SPLIT_QKV},
    {"embed_tokens", TOKEN_EMBEDDING},
    {"tok_embeddings", TOKEN_EMBEDDING},
    {"word_embeddings", TOKEN_EMBEDDING},
    {"wte", TOKEN_EMBEDDING},
    {"wpe", NOT_A_GEMM},
};

/* The part of a tensor's name that says what the layer does, such as o_proj. */
typedef struct role {
    const char *text;
    size_t length;
} role;

/* Of NULL text if the name is not that of a weight. */
static role role_of(const tensor *entry)
{
    static const char *const endings[] = {".weight", ".weight_packed", ".qweight", "_blocks",
                                          ".blocks"};
    const char *end = strchr(entry->name, '\0');
    bool is_weight = strcmp(entry->name, "weight") == 0 ||
                     (entry->rank > 2 && strstr(entry->name, "scale") == NULL &&
                      strstr(entry->name, "bias") == NULL);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (ends_with(entry->name, endings[i])) {
            end -= strlen(endings[i]);
            is_weight = true;
        }
    }
    const char *dot = memrchr(entry->name, '.', (size_t)(end - entry->name));
    const char *start = dot != NULL ? dot + 1 : entry->name;
    return (role){is_weight && entry->rank >= 2 && entry->bytes > 0 ? start : NULL,
                  (size_t)(end - start)};
}

static bool is_role(role found, const char *name)
{
    return found.text != NULL && strlen(name) == found.length &&
           strncmp(name, found.text, found.length) == 0;
}

static split split_of(const char *name, role found)
{
    if (strstr(name, ".indexer.") != NULL) {
        return REPLICATED;
    }
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        if (is_role(found, splits[i].layer)) {
            return splits[i].how;
        }
    }
    return strstr(found.text, "embed") != NULL ? NOT_A_GEMM : SPLIT_N;
}

/* GPT-2 stores [K, N], under names that other models use for [N, K]. These two layers widen. */
static bool has_transposed_layers(const catalogue *all)
{
    for (const catalogue_entry *entry = all->entries; entry < all->entries + all->count; entry++) {
        role found = role_of(&entry->tensor);
        if (is_role(found, "c_attn") || is_role(found, "c_fc")) {
            return !is_packed(&entry->tensor) && entry->tensor.shape[0] < entry->tensor.shape[1];
        }
    }
    return false;
}

/* Models stack experts as [E, N, K] or as [E, K, N]; gate_up_proj and down_proj together tell. */
static const char *orient_stack(const catalogue *all, const tensor *entry, role found, bool *turned)
{
    const char *pair[] = {"gate_up_proj", "down_proj"};
    const tensor *stacks[2] = {NULL, NULL};
    for (size_t i = 0; i < 2 && (is_role(found, pair[0]) || is_role(found, pair[1])); i++) {
        char *ending = format_text("%s%s", pair[i], found.text + found.length);
        stacks[i] = find_sibling(all, entry->name, strlen(found.text), ending);
        free(ending);
    }
    if (stacks[0] != NULL && stacks[1] != NULL && stacks[0]->rank == 3 && stacks[1]->rank == 3) {
        const int64_t *up = stacks[0]->shape;
        const int64_t *down = stacks[1]->shape;
        *turned = up[2] / 2 == down[1] && up[1] == down[2];
        if (*turned || (up[1] / 2 == down[2] && up[2] == down[1])) {
            return NULL;
        }
    }
    return "the order of its axes is unknown; if it stacks experts, give them with --shape";
}

static int64_t count_experts(const char *name, const weight_form *form)
{
    const char *experts = strstr(name, ".experts.");
    if (form->stacked || experts == NULL) {
        return form->stacked ? form->extents.matrices : 0;
    }
    char *end = NULL;
    long index = strtol(experts + strlen(".experts."), &end, 10);
    return *end == '.' && index >= 0 && index < MAX_EXTENT ? index + 1 : 0;
}

static const char *read_layer(const catalogue *all, const tensor *entry, bool like_gpt2,
                              layer *made)
{
    role found = role_of(entry);
    weight_form form;
    bool turned = like_gpt2 && (strncmp(found.text, "c_", 2) == 0 || is_role(found, "q_attn"));
    const char *unknown_order =
        entry->rank == 3 && !is_packed(entry) ? orient_stack(all, entry, found, &turned) : NULL;
    const char *fault = identify_listed_weight(all, entry, turned, &form, &made->scale);
    made->dtype = form.dtype;
    made->n = form.extents.rows;
    made->k = form.extents.cols;
    made->experts = count_experts(entry->name, &form);
    return fault != NULL ? fault : unknown_order;
}

/* A checkpoint without an output head multiplies by its embedding. */
static size_t settle_embeddings(layer *layers, size_t count, const json_t *config)
{
    bool has_head = json_is_false(json_object_get(config, "tie_word_embeddings"));
    for (size_t i = 0; i < count; i++) {
        has_head = has_head || (layers[i].how == SPLIT_HEAD);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (layers[i].how == TOKEN_EMBEDDING && !has_head) {
            note("'%.200s' is taken as the output head too, as there is no other", layers[i].name);
            layers[i].how = SPLIT_HEAD;
            has_head = true;
        }
        if (layers[i].how != TOKEN_EMBEDDING) {
            layers[kept++] = layers[i];
        }
    }
    return kept;
}

layer *find_layers(const catalogue *all, const json_t *config, size_t *count)
{
    layer *layers = allocate(all->count, sizeof *layers);
    bool like_gpt2 = has_transposed_layers(all);
    if (like_gpt2) {
        note("c_attn, c_fc and c_proj are stored as [K, N], and are turned");
    }
    json_t *faults = json_object(); /* each is noted once */
    size_t left_out = 0;
    *count = 0;
    for (size_t i = 0; i < all->count; i++) {
        const tensor *entry = &all->entries[i].tensor;
        role found = role_of(entry);
        layer made = {.name = entry->name,
                      .how = found.text != NULL ? split_of(entry->name, found) : NOT_A_GEMM};
        if (made.how == NOT_A_GEMM) {
            continue;
        }
        const char *fault = read_layer(all, entry, like_gpt2, &made);
        left_out += fault != NULL;
        if (fault == NULL) {
            layers[(*count)++] = made;
        } else if (json_object_get(faults, fault) == NULL) {
            json_object_set_new(faults, fault, json_true());
            note("'%.200s', %s, is left out: %s", entry->name, type_of_tensor(entry).text, fault);
        }
    }
    if (left_out > json_object_size(faults)) {
        note("weights left out for such reasons: %zu", left_out);
    }
    json_decref(faults);
    *count = settle_embeddings(layers, *count, config);
    return layers;
}
