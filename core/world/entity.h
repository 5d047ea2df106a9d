/* An entity, and the table that holds all those of one type. Tables outlive scripts: a reload changes at most a
 * table's layout, which is the record type of its entities. */
#pragma once

#include "base/cache.h"
#include "base/map.h"
#include "world/stream.h"

/* Every layout starts with these fields. The audience is nil, or the list of players who see the entity. */
enum { MW_FIELD_OWNER, MW_FIELD_PARENT, MW_FIELD_AUDIENCE };

typedef struct mw_entity mw_entity;

/* How soon an entity of a `saved` type must be written. */
typedef enum { MW_SAVED, MW_SAVE_SOON, MW_SAVE_NOW } mw_urgency;

typedef struct {
    double x, y, z;
} mw_point;

typedef enum {
    MW_ENTITIES,  /* of a type that a schema declares */
    MW_SETTINGS,  /* one row, whose empty cells follow the layout's defaults */
    MW_OCCUPANTS, /* a row for each player who is in one of the mod's rooms; see rooms.h */
} mw_table_use;

typedef struct {
    uint32_t id; /* the same on the server and its clients; never 0 */
    uint32_t mod;
    mw_table_use use;
    bool has_placed;       /* one of its entities is in a room, or has been */
    const mw_type *layout; /* NULL until the first reshape */
    uint64_t indexed;      /* a bit for each field whose index has been built */
    mw_entity *first, *last;
    bool unordered; /* that list may not be in the order of the ids */
    size_t count;   /* of rows that are not dead */
    mw_map keys;    /* hash of a key to a chain of entities */
    mw_map locals;  /* `local_key` to entity */
    uint64_t sent_bytes;
    bool views_stale; /* for replication: its `viewer` fields are due for every peer */
    uint8_t observed; /* a bit for each mw_change that some script has listened for */
    uint64_t commit;  /* the newest of its entities' commits, those of the despawned ones included */
} mw_table;

/* The order matters to a large world: a write reads only the first cache line of this, and a tick the first two. */
struct mw_entity {
    uint64_t id;
    mw_table *table;
    mw_cell *cells;                  /* one for each field of the table's layout */
    uint64_t changed;                /* a bit for each field that was committed since the last reap */
    uint64_t written;                /* likewise, for those that have a write in the journal */
    mw_stream *stream;               /* NULL until it has a sample */
    bool dead;                       /* despawned; still readable until it is reaped */
    bool unborn;                     /* spawned by a transaction that is still open */
    bool fresh;                      /* spawned since the last reap */
    bool listed;                     /* in the world's `changed` */
    uint32_t place_in_cube;          /* for the grid, like `cube` */
    mw_entity *parent, *first_child; /* on a server only */

    /* Only a server's replication uses these. */
    struct mw_watcher *watchers; /* an array, with a watcher for each peer that sees it */
    uint32_t watcher_count, watcher_capacity;
    struct mw_cube *cube; /* of the grid, or NULL */
    union {
        uint64_t moved;   /* the grid's round in which it last moved */
        uint64_t guessed; /* on a client instead: a bit for each field that prediction has written */
    };
    mw_point at;           /* its position, while it is in a cube */
    uint64_t known_parent; /* its parent's id at the last tick */

    union {
        uint64_t commit;  /* on a server: what its last change depends on; see commits.h */
        double sampled_s; /* on a client: when the server took its last sample */
    };
    bool dying : 1;       /* it existed when the journal began, and the journal has a despawn of it */
    bool unconfirmed : 1; /* on a client: its table is being sent again, and it has not come yet */
    bool provisional : 1; /* on a client: prediction spawned it, and the server has yet to */
    bool retained : 1;    /* on a client: prediction despawned it, so it must not be freed */

    bool kept;         /* the save that is being restored has it; only store/load.c sets this, and clears it again */
    bool unshipped;    /* the standby lacks a change to its stream fields; see store/shipping.h */
    uint8_t unsaved;   /* an mw_urgency */
    uint32_t snapshot; /* the last snapshot that no longer needs it; see store/snapshots.h */
    mw_cell key;       /* a plain value, or empty */
    mw_entity *previous, *next, *next_keyed, *previous_sibling, *next_sibling;
    uint64_t local_key; /* see mw_local_key; 0 if it is not bound */
    uint32_t size;      /* of its block */
    uint32_t bytes;     /* its share of the world's `bytes` */

    mw_cell first_cells[]; /* what `cells` points to, until its layout changes */
};

/* Asks for what reading or writing one of an entity's first few fields will load. It may have been freed. */
static inline void mw_entity_prefetch(const mw_entity *entity) {
    mw_prefetch(entity, 1);
    mw_prefetch(&entity->first_cells[MW_FIELD_AUDIENCE], 1);
}

static inline bool mw_entity_exists(const mw_entity *entity) {
    return entity && !entity->dead && !entity->table->layout->hidden;
}

/* What a reap does to an entity that is not dead. */
static inline void mw_entity_forget_changes(mw_entity *entity) {
    entity->listed = entity->fresh = false;
    entity->changed = 0;
}

/* A field's encoded value. */
static inline mw_bytes mw_entity_field(const mw_entity *entity, uint32_t field) {
    const mw_cell *cell = &entity->cells[field];
    return mw_cell_bytes(cell->small.size ? cell : &entity->table->layout->fields[field].initial);
}

/* Decodes a vector. One of two dimensions has a `z` of 0. */
static inline mw_point mw_point_of(const mw_type *type, mw_bytes value) {
    mw_reader reader = mw_reader_of(value);
    double x = mw_type_read_float(type, &reader), y = mw_type_read_float(type, &reader);
    return (mw_point){x, y, type->size == 3 ? mw_type_read_float(type, &reader) : 0};
}

/* Whether mw.show gave it a list of players. */
static inline bool mw_entity_has_audience(const mw_entity *entity) {
    return mw_entity_field(entity, MW_FIELD_AUDIENCE).data[0];
}

/* A local id is the game's own number for an entity. A map has no key 0, so the id's top bit is flipped to make its
 * key, and INT64_MIN cannot be one. */
static inline uint64_t mw_local_key(int64_t local_id) {
    return (uint64_t)local_id ^ 1ULL << 63;
}

static inline int64_t mw_local_id_of(const mw_entity *entity) {
    return (int64_t)(entity->local_key ^ 1ULL << 63);
}

static inline mw_entity *mw_family_root(const mw_entity *entity) {
    while (entity->parent) entity = entity->parent;
    return (mw_entity *)entity;
}

/* Walks `top` and its descendants, parents first, starting from `top`. On a server only. */
static inline mw_entity *mw_family_next(const mw_entity *top, const mw_entity *entity) {
    if (entity->first_child) return entity->first_child;
    while (entity != top && !entity->next_sibling) entity = entity->parent;
    return entity == top ? NULL : entity->next_sibling;
}
