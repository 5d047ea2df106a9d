/* All of a node's entities. Every change to what scripts can read of one goes through journal.h. */
#pragma once

#include "base/limits.h"
#include "base/slabs.h"
#include "base/vec.h"
#include "world/commits.h"
#include "world/tree.h"

typedef struct mw_undo mw_undo;
typedef MW_VEC(uint64_t) mw_ids;

static inline bool mw_ids_have(const mw_ids *ids, uint64_t id) {
    for (size_t i = 0; i < ids->count; i++) {
        if (ids->items[i] == id) return true;
    }
    return false;
}

#define MW_FREE_COUNTS 1024

/* Remembers where an id was last found, because in a large world a search of the map misses the processor's cache.
 * A zeroed one has found nothing yet. */
typedef struct {
    mw_entity *entity;
    uint32_t frees; /* the world's count for that id; once it differs, `entity` may have been freed */
} mw_lookup_cache;

/* See index.h. */
typedef struct {
    mw_table *table;
    uint32_t field;
    double cell_side; /* of the grid, for a `position` field; 0 for any other */
    mw_tree *tree;
} mw_index;

/* A place in a walk over the saved entities that lasts many ticks. It moves on when its entity is freed. */
typedef struct {
    uint32_t table;  /* 0 between two laps */
    mw_entity *next; /* in that table, or NULL at its end */
    uint64_t laps;   /* that are complete */
} mw_cursor;

/* How the store hears that an entity is about to change, while it takes snapshots of the saved rows. */
typedef struct {
    uint32_t newest;                                         /* how many have been begun */
    void (*before_change)(void *context, mw_entity *entity); /* NULL while none is being taken */
    void *context;
} mw_snapshot_hook;

typedef struct {
    bool is_server;
    uint8_t hash_key[16]; /* players may choose keys, so they must not be able to predict collisions */
    mw_table *tables[MW_MAX_TABLES];
    uint32_t last_table; /* the highest id in use */
    MW_VEC(mw_table *) occupant_tables;
    mw_map entities;
    mw_map tracks;  /* see track.h */
    mw_slabs slabs; /* hold the entities, their streams and the nodes of indexes */
    uint64_t last_id;
    size_t bytes[MW_MAX_MODS]; /* what each mod's entities and their indexes take */
    MW_VEC(mw_index) indexes;
    mw_tree *spare_nodes; /* linked by `child[1]`; enough to undo every despawn in the journal */
    MW_VEC(mw_undo) journal;
    MW_VEC(mw_entity *) changed; /* committed since the last reap, oldest first */
    size_t spawns;               /* no more of those are `fresh` than this */
    mw_ids unsaved;              /* those that became MW_SAVE_NOW since the last save */
    mw_commits commits;
    uint64_t despawn_commit;       /* what the last despawn depends on */
    mw_cursor sweep, copying;      /* for rows.h and snapshots.h in core/store */
    mw_cursor shipping, recording; /* for its shipping.h */
    mw_snapshot_hook snapshots;
    uint32_t frees[MW_FREE_COUNTS]; /* how many entities were freed, by their id modulo the number of counts */
    uint64_t player_moves;          /* goes up whenever some player may have come to be in another room */
    bool positions_reshaped;        /* a table with a `position` has a new layout since the last tick */
    bool has_rooms;                 /* some table has `has_placed` */
    bool uncoupled;                 /* some entity has left its parent since the last reap */
    bool regrouped;                 /* some entity with children has a new parent or audience since the last save */
    bool answering; /* the next commit is a request's or a restore's, so it saves stream fields at once */
} mw_world;

void mw_world_init(mw_world *world);
/* No transaction may be open. */
void mw_world_free(mw_world *world);
/* NULL when the id is taken or out of range, or memory runs out. */
mw_table *mw_world_add_table(mw_world *world, uint32_t id, uint32_t mod);
/* Reaps: forgets what changed, and frees the despawned entities. No transaction may be open. */
void mw_world_reap(mw_world *world);

/* Frees the table's indexes on the fields in this mask. The next query that needs one builds it again. */
void mw_world_drop_indexes(mw_world *world, mw_table *table, uint64_t fields);

/* A table that has a layout, or NULL. */
static inline mw_table *mw_world_table(const mw_world *world, uint64_t id) {
    mw_table *table = id < MW_MAX_TABLES ? world->tables[id] : NULL;
    return table && table->layout ? table : NULL;
}

/* An entity that exists, or NULL. */
static inline mw_entity *mw_world_find(const mw_world *world, uint64_t id) {
    mw_entity *entity = mw_map_get(&world->entities, id);
    return mw_entity_exists(entity) ? entity : NULL;
}

/* Like mw_world_find, for a caller that goes through a table in order. `previous` is the last result, or NULL. */
static inline mw_entity *mw_world_find_next(const mw_world *world, const mw_entity *previous, uint64_t id) {
    mw_entity *next = previous ? previous->next : NULL;
    return next && next->id == id && mw_entity_exists(next) ? next : mw_world_find(world, id);
}

/* Returns the entity with this id, even a despawned one, or NULL. The caller is about to read its fields. */
static inline mw_entity *mw_world_find_cached(const mw_world *world, uint64_t id, mw_lookup_cache *cache) {
    uint32_t frees = world->frees[id % MW_FREE_COUNTS];
    if (cache->entity) mw_entity_prefetch(cache->entity);
    /* On a client, the id of a despawned entity may already belong to one that has come back into view. */
    if (!cache->entity || cache->frees != frees || cache->entity->dead)
        *cache = (mw_lookup_cache){mw_map_get(&world->entities, id), frees};
    return cache->entity;
}

/* Like mw_world_find, but NULL too if it is not of the type that the reference asks for. */
static inline mw_entity *mw_world_find_ref(const mw_world *world, mw_ref ref) {
    mw_entity *entity = mw_world_find(world, ref.id);
    return entity && (!ref.table || entity->table->id == ref.table) ? entity : NULL;
}

/* A script is reading the entity, so what it goes on to do may reveal the entity's last change. NULL is an entity that
 * is gone, which reveals its despawn. */
static inline void mw_world_reveal_entity(mw_world *world, const mw_entity *entity) {
    if (!entity) mw_depend_on(&world->commits, world->despawn_commit);
    else if (mw_is_unsynced(&world->commits, entity->table->commit)) mw_depend_on(&world->commits, entity->commit);
}

/* A script is asking which entities the table has, so it may reveal any change to them. */
static inline void mw_world_reveal_table(mw_world *world, const mw_table *table) {
    mw_depend_on(&world->commits, table->commit);
}

/* Moves the cursor on until its `next` is an entity of a table that `visits` accepts. False if that ends its lap. */
bool mw_cursor_find(mw_cursor *cursor, const mw_world *world, bool (*visits)(const mw_table *table));

/* Writes the ids of the table's entities in ascending order, and returns how many there are: at most its `count`. */
size_t mw_table_ids(const mw_table *table, uint64_t *ids);

/* Whether this side has the field's value. A server lacks the `viewer` fields, and a client the `server` ones. */
static inline bool mw_world_holds(const mw_world *world, const mw_type *layout, uint32_t field) {
    return (world->is_server ? ~layout->viewer_mask : layout->reliable_mask | layout->stream_mask) >> field & 1;
}

mw_entity *mw_world_find_key(const mw_world *world, const mw_table *table, mw_bytes key);

/* The id in a field that holds a reference. */
uint64_t mw_entity_ref(const mw_entity *entity, uint32_t field);

/* A client keeps no links between the members of a family, so code for both sides follows the `parent` field. */
static inline mw_entity *mw_world_find_parent(const mw_world *world, const mw_entity *entity) {
    return mw_world_find(world, mw_entity_ref(entity, MW_FIELD_PARENT));
}

/* The entity's stream, made if need be; NULL means out of memory. */
mw_stream *mw_entity_stream(mw_world *world, mw_entity *entity);
/* Gives the entity a `local_key`, taking it from any other; 0 takes its own away. False means out of memory. */
bool mw_entity_bind(mw_entity *entity, uint64_t key);

/* The rest keep the links and indexes right, and are for journal.c alone. */

/* False means out of memory, which cannot happen for a key that was indexed before. */
bool mw_entity_index_key(mw_world *world, mw_entity *entity);
void mw_entity_unindex_key(mw_world *world, mw_entity *entity);
/* Brings the count of its mod's bytes up to date, after its cells have changed. */
void mw_entity_count_bytes(mw_world *world, mw_entity *entity, uint32_t cell_count);
/* Links the entity under the parent that its field names. */
void mw_entity_follow_parent(mw_world *world, mw_entity *entity);
/* The journal must be empty. */
void mw_world_free_spare_nodes(mw_world *world);
/* Frees cells that are or were the entity's. */
void mw_entity_free_cells(const mw_entity *entity, mw_cell *cells, uint32_t count);
/* Takes the entity out of its table, its family and the map of ids, and frees it. */
void mw_entity_free(mw_world *world, mw_entity *entity);
