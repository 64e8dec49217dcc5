/* The router's choices in a moe case. */
#ifndef CONFORMANCE_ROUTING_H
#define CONFORMANCE_ROUTING_H

#include "layout.h"

typedef enum routing_kind {
    ROUTE_UNIFORM,    /* a token's experts differ */
    ROUTE_SKEWED,     /* each expert has half the tokens of the one before, and ids repeat */
    ROUTE_SAME,       /* every token chooses the last experts */
    ROUTE_ONE_EXPERT, /* every id is the same */
    ROUTE_WILD,       /* many ids, and all of some tokens', are out of range */
    ROUTE_NOWHERE,    /* all are */
} routing_kind;

enum { NO_EXPERT = -1 };

typedef struct routing {
    buffer ids;
    buffer weights; /* NaN where an id has no expert */
    buffer map;
    int32_t *experts; /* [tokens][top_k], after the map */
} routing;

/* Draws the choices, and uploads them. */
routing routing_create(const gemmrt_moe_desc *desc, routing_kind kind, looseness loose);

const char *routing_name(routing_kind kind);

#endif
