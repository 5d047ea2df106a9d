/* Every type and message layout that a node has known.
 *
 * A message's id stands for its name and layout, and is never given to another. A reload that keeps
 * the layout keeps the id, so a request in flight reaches the new code; one that changes it retires
 * the id, so the request is answered `stale`. Nothing is freed before the node is. */
#pragma once

#include "base/vec.h"
#include "wire/type.h"

typedef enum { MW_REQUEST, MW_INPUT, MW_HOLD, MW_EVENT } mw_message_kind;

typedef struct {
    uint32_t id;
    uint32_t mod; /* the slot of the mod that declares it */
    mw_message_kind kind;
    char *name;
    const mw_type *fields;
    const mw_type *reply;     /* or NULL */
    bool current;             /* part of the running generation */
    bool unreliable;          /* an event */
    bool predicted;           /* a request or an input whose handler a client runs too */
    bool is_paced_by_subject; /* a predicted input whose guard vouches for its subject */
    uint64_t bytes;           /* of its fields and replies, to and from this node */
    double rate_per_s, burst;
} mw_message;

typedef struct {
    MW_VEC(mw_type *) types;
    MW_VEC(mw_message *) messages; /* by id; may have gaps */
    bool has_predicted;            /* some message is predicted, or has been */
} mw_catalog;

/* A zeroed type that the catalog owns, or NULL when memory or MW_MAX_TYPES runs out. */
mw_type *mw_catalog_add_type(mw_catalog *catalog);
/* A message with only its id and name set, or NULL when the id is taken or memory runs out. */
mw_message *mw_catalog_add_message(mw_catalog *catalog, uint32_t id, const char *name);
void mw_catalog_free(mw_catalog *catalog);

/* The id in the first field that holds an entity: what an input or hold is about. 0 if there is none. */
uint64_t mw_message_subject(const mw_message *message, mw_bytes fields);

/* A predicted input runs once in a tick for each value of this. Only a guard makes its subject count, or a client could
 * go faster by naming one entity after another. */
static inline uint64_t mw_message_lane(const mw_message *message, mw_bytes fields) {
    return message->is_paced_by_subject ? mw_message_subject(message, fields) : 0;
}

static inline mw_message *mw_catalog_message(const mw_catalog *catalog, uint64_t id) {
    return id < catalog->messages.capacity ? catalog->messages.items[id] : NULL;
}
