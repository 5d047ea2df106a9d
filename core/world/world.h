/* Entities, in one table for each type. Tables outlive scripts: a reload changes at most a layout.
 * Every change to what scripts can read of an entity goes through journal.h. */
#ifndef MW_WORLD_WORLD_H
#define MW_WORLD_WORLD_H

#include "base/limits.h"
#include "base/map.h"
#include "base/prefetch.h"
#include "base/slabs.h"
#include "base/vec.h"
#include "world/stream.h"

/* Every layout starts with these fields. The audience is nil, or the list of players who see the entity. */
enum { MW_FIELD_OWNER, MW_FIELD_PARENT, MW_FIELD_AUDIENCE };

typedef struct mw_entity mw_entity;

/* How soon an entity of a `saved` type must be written. */
typedef enum { MW_SAVED, MW_SAVE_SOON, MW_SAVE_NOW, MW_URGENCY_COUNT } mw_urgency;

typedef MW_VEC(uint64_t) mw_ids;

typedef struct {
    double x, y, z;
} mw_point;

typedef struct {
    uint32_t id; /* the same on the server and its clients; never 0 */
    uint32_t mod;
    bool is_settings;      /* one row, whose empty cells follow the layout's defaults */
    const mw_type *layout; /* NULL until the first reshape */
    mw_entity *first, *last;
    size_t count;  /* of rows that are not dead */
    mw_map keys;   /* hash of a key to a chain of entities */
    mw_map locals; /* `local_key` to entity */
    uint64_t sent_bytes;
    bool views_stale; /* for sync/: its `viewer` fields are due for every peer */
    bool observed;    /* some script has listened for its changes */
} mw_table;

/* A large world is not in the processor's cache, so the members lie in its lines by who reads them. */
struct mw_entity {
    /* A write. */
    uint64_t id;
    mw_table *table;
    mw_cell *cells;                  /* one for each field of the table's layout */
    uint64_t changed;                /* fields committed since the last reap */
    uint64_t written;                /* fields that have a write in the journal */
    mw_stream *stream;               /* once it has a sample */
    uint32_t place_in_cube;          /* for sync/ */
    bool dead;                       /* despawned; still readable until it is reaped */
    bool unborn;                     /* spawned by a transaction that is still open */
    bool fresh;                      /* spawned since the last reap */
    bool listed;                     /* in the world's `changed` */
    mw_entity *parent, *first_child; /* on a server only */

    /* Its tick. sync/ keeps these. */
    struct mw_seen *watchers; /* an array */
    uint32_t watcher_count, watcher_capacity;
    struct mw_cube *cube;
    uint64_t moved; /* the grid's round when it last did */
    mw_point at;    /* while it is in a cube */

    /* Neither. */
    double sampled_s;      /* on a client */
    uint64_t known_parent; /* for sync/: its parent's id at the last tick */
    mw_cell key;           /* a plain value, or empty */
    mw_entity *previous, *next, *next_keyed, *previous_sibling, *next_sibling;
    uint64_t local_key; /* stands for this machine's own number for it; 0 if it has none */
    uint32_t size;      /* of its block */
    uint32_t bytes;     /* its share of the world's count */
    mw_urgency unsaved;
    bool doubted; /* on a client: gone unless the server sends it again */

    mw_cell first_cells[]; /* `cells`, until its layout changes. The audience starts a line */
};

_Static_assert(sizeof(void *) != 8 || (offsetof(mw_entity, sampled_s) == 2 * MW_LINE_BYTES &&
                                       offsetof(mw_entity, first_cells[MW_FIELD_AUDIENCE]) % MW_LINE_BYTES == 0),
               "the members no longer lie in the cache lines that their comments give");

/* Where an entity was last found, which spares a search. A zeroed one has found nothing yet. */
typedef struct __attribute__((packed, aligned(4))) {
    mw_entity *entity;
    uint32_t frees; /* the world's count for its id; once that differs, `entity` may be freed memory */
} mw_bookmark;

#define MW_FREE_COUNTS 1024

typedef struct mw_undo mw_undo;

typedef struct {
    bool is_server;
    uint8_t hash_key[16]; /* players may choose keys, so they must not be able to predict collisions */
    mw_table *tables[MW_MAX_TABLES];
    mw_map entities;
    mw_slabs slabs; /* hold them and their streams; see slabs.h for their alignment */
    uint64_t last_id;
    size_t bytes[MW_MAX_MODS]; /* what each mod's entities take */
    MW_VEC(mw_undo) journal;
    MW_VEC(mw_entity *) changed; /* committed since the last reap, oldest first */
    mw_ids unsaved[MW_URGENCY_COUNT];
    uint32_t frees[MW_FREE_COUNTS]; /* how many entities were freed, by their ids modulo that */
    bool uncoupled;                 /* some entity has left its parent since the last reap */
    bool regrouped;                 /* some entity with children has a new parent or audience since the last save */
    bool answering;                 /* what is committed now is for a request, so stream fields are saved at once too */
} mw_world;

void mw_world_init(mw_world *world);
/* No transaction may be open. */
void mw_world_free(mw_world *world);
/* NULL when the id is taken or out of range, or memory runs out. */
mw_table *mw_world_add_table(mw_world *world, uint32_t id, uint32_t mod);
/* Forgets what changed and frees the dead. No transaction may be open. */
void mw_world_reap(mw_world *world);

/* What a reap does to one that lives. */
static inline void mw_entity_forget_changes(mw_entity *entity) {
    entity->listed = entity->fresh = false;
    entity->changed = 0;
}

/* A table that has a layout, or NULL. */
static inline mw_table *mw_world_table(const mw_world *world, uint64_t id) {
    mw_table *table = id < MW_MAX_TABLES ? world->tables[id] : NULL;
    return table && table->layout ? table : NULL;
}

static inline bool mw_entity_exists(const mw_entity *entity) {
    return entity && !entity->dead && !entity->table->layout->hidden;
}

/* An entity that exists, or NULL. */
static inline mw_entity *mw_world_find(const mw_world *world, uint64_t id) {
    mw_entity *entity = mw_map_get(&world->entities, id);
    return mw_entity_exists(entity) ? entity : NULL;
}

/* The entity with this id, whether or not it exists, or NULL. On a client, a dead one's id may be another's by now. */
static inline mw_entity *mw_world_revisit(const mw_world *world, uint64_t id, mw_bookmark *mark) {
    uint32_t frees = world->frees[id % MW_FREE_COUNTS];
    if (!mark->entity || mark->frees != frees || mark->entity->dead)
        *mark = (mw_bookmark){mw_map_get(&world->entities, id), frees};
    return mark->entity;
}

/* Asks for the first few fields of an entity whose layout is its first. */
static inline void mw_entity_prefetch_fields(const mw_entity *entity) {
    mw_prefetch_past(entity, offsetof(mw_entity, first_cells[MW_FIELD_AUDIENCE]));
}

/* Asks for all that reading the entity, or writing one of those fields, will load. */
static inline void mw_bookmark_prefetch(mw_bookmark mark) {
    if (!mark.entity) return;
    mw_prefetch_past(mark.entity, 0);
    mw_entity_prefetch_fields(mark.entity);
}

mw_entity *mw_world_find_key(const mw_world *world, const mw_table *table, mw_bytes key);

/* A field's encoded value. */
static inline mw_bytes mw_entity_field(const mw_entity *entity, uint32_t field) {
    const mw_cell *cell = &entity->cells[field];
    return mw_cell_bytes(cell->small.size ? cell : &entity->table->layout->fields[field].initial);
}

/* Whether mw.show gave it a list of players. */
static inline bool mw_entity_has_audience(const mw_entity *entity) {
    return mw_entity_field(entity, MW_FIELD_AUDIENCE).data[0];
}

/* The id in a field that holds a reference. */
uint64_t mw_entity_ref(const mw_entity *entity, uint32_t field);

/* The entity's stream, made if need be; NULL means out of memory. */
mw_stream *mw_entity_stream(mw_world *world, mw_entity *entity);
/* Gives the entity a `local_key`, taking it from any other; 0 takes its own away. False means out of memory. */
bool mw_entity_bind(mw_entity *entity, uint64_t key);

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

#endif
