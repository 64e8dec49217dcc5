#include "routing.h"

#include "formats.h"
#include "harness.h"
#include "support/random.h"

#include <math.h>
#include <string.h>

const char *routing_name(routing_kind kind)
{
    static const char *const names[] = {"uniform", "skewed", "same", "one", "wild", "nowhere"};
    return names[kind];
}

/* The 64-bit ones would be in range if they were cut to 32 bits, and some others if cut to 16. */
static int64_t wild_id(uint64_t *state, int64_t limit, bool wide)
{
    const int64_t ids[] = {-1,    limit,     INT32_MAX, INT32_MIN,        -2,
                           65536, limit + 1, -65536,    INT64_C(1) << 32, INT64_MIN};
    return ids[draw(state, 0, (int64_t)COUNT_OF(ids) - (wide ? 1 : 3))];
}

/* `chosen` holds the token's ids before `slot`. */
static int64_t draw_id(uint64_t *state, routing_kind kind, int64_t limit, const int64_t *chosen,
                       int64_t slot)
{
    int64_t id = draw(state, 0, limit - 1);
    if (kind == ROUTE_SKEWED) {
        return (limit / 2 + __builtin_ctzll(*state >> 8U | UINT64_C(1) << 56U)) % limit;
    }
    if (kind == ROUTE_SAME || kind == ROUTE_ONE_EXPERT) {
        return kind == ROUTE_SAME ? limit - 1 - (slot % limit) : limit / 2;
    }
    for (int64_t earlier = 0; earlier < slot && slot < limit; earlier++) {
        if (chosen[earlier] == id) {
            id = (id + 1) % limit;
            earlier = -1;
        }
    }
    return id;
}

/* Two in three ids have an expert here, so some share one. */
static const int32_t *create_map(routing *routes, const gemmrt_moe_desc *desc, uint64_t *state)
{
    int32_t *map = case_alloc((size_t)desc->mapped_experts, sizeof *map);
    routes->map = buffer_create("expert_map", desc->mapped_experts * (int64_t)sizeof *map,
                                sizeof *map, 0, (buffer_windows){0});
    for (int64_t id = 0; id < desc->mapped_experts; id++) {
        map[id] = (int32_t)(id % 3 == 1 ? wild_id(state, desc->experts, false)
                                        : draw(state, 0, desc->experts - 1));
    }
    memcpy(routes->map.expected, map, (size_t)routes->map.bytes);
    return map;
}

static buffer create_table(const char *name, const gemmrt_matrix *layout,
                           const gemmrt_moe_desc *desc, looseness loose, uint8_t poison)
{
    return buffer_create(name, gemmrt_matrix_bytes(layout, desc->tokens, desc->top_k, 0),
                         vector_misalignment(loose, layout->dtype), poison, (buffer_windows){0});
}

routing routing_create(const gemmrt_moe_desc *desc, routing_kind kind, looseness loose)
{
    /* Around the ids lies expert 0, so that an id that is read from there adds something. */
    routing routes = {
        .ids = create_table("topk_ids", &desc->topk_ids, desc, loose, 0),
        .weights = create_table("topk_weights", &desc->topk_weights, desc, loose, 0xFF),
        .experts = case_alloc((size_t)(desc->tokens * desc->top_k), sizeof(int32_t)),
    };
    uint64_t state = random_at(case_seed(), hash_text(routes.ids.name));
    const int32_t *map = create_map(&routes, desc, &state);
    int64_t limit = desc->mapped_experts > 0 ? desc->mapped_experts : desc->experts;
    gemmrt_dtype id_dtype = desc->topk_ids.dtype;
    for (int64_t token = 0; token < desc->tokens; token++) {
        int64_t ids[GEMMRT_MOE_MAX_TOP_K];
        for (int64_t slot = 0; slot < desc->top_k; slot++) {
            bool wild = kind == ROUTE_NOWHERE ||
                        (kind == ROUTE_WILD && (token % 5 == 1 || draw(&state, 0, 2) == 0));
            ids[slot] = wild ? wild_id(&state, limit, id_dtype == GEMMRT_I64)
                             : draw_id(&state, kind, limit, ids, slot);
            int64_t expert = !wild && desc->mapped_experts > 0 ? map[ids[slot]] : ids[slot];
            bool is_here = !wild && expert >= 0 && expert < desc->experts;
            routes.experts[(token * desc->top_k) + slot] = is_here ? (int32_t)expert : NO_EXPERT;
            /* Little-endian, as every supported host is. */
            memcpy(routes.ids.expected +
                       bytes_of(id_dtype, matrix_index(&desc->topk_ids, 0, token, slot)),
                   &ids[slot], (size_t)bytes_of(id_dtype, 1));
            double sign = draw(&state, 0, 7) == 0 ? -1.0 : 1.0;
            store_element(desc->topk_weights.dtype, routes.weights.expected,
                          matrix_index(&desc->topk_weights, 0, token, slot),
                          is_here ? sign * (0.25 + random_unit(state)) : NAN);
        }
    }
    buffer_upload(&routes.ids, NULL);
    buffer_upload(&routes.weights, NULL);
    buffer_upload(&routes.map, NULL);
    return routes;
}
