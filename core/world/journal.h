/* Every change to the world. A change takes effect at once and is recorded, until the journal is
 * committed or undone back to a mark. Only making a change can fail, and only for lack of memory;
 * undo and commit never do. Values must already fit their fields. */
#pragma once

#include "world/world.h"

/* The order matters: the kinds up to MW_UNDO_DESPAWN are changes that others hear of, and those up to MW_UNDO_ROW can
 * make a saved row out of date. */
typedef enum {
    MW_UNDO_SPAWN,
    MW_UNDO_WRITE,
    MW_UNDO_REVIVE,
    MW_UNDO_DESPAWN,
    MW_UNDO_TOUCH,
    MW_UNDO_ROW,
    MW_UNDO_LAYOUT,
    MW_UNDO_BIND,
} mw_undo_kind;

struct mw_undo {
    mw_undo_kind kind : 8;
    bool first;     /* it is the journal's first write to its field, so `old` is the committed value */
    bool stored;    /* the database has the result already, so this is no reason to write the entity's row */
    bool is_news;   /* a despawn that set `dying`, or a revival that set `unborn`; others may have to hear of it */
    uint32_t field; /* for MW_UNDO_ROW: how many cells the entity had */
    union {
        mw_entity *entity;
        mw_table *table;
    };
    union {
        mw_cell cell;
        mw_cell *cells;
        const mw_type *layout;
        uint64_t local_key;
    } old;
};

typedef enum { MW_SPAWNED, MW_CHANGED, MW_DESPAWNED } mw_change;

#define MW_ALL_CHANGES (1 << MW_SPAWNED | 1 << MW_CHANGED | 1 << MW_DESPAWNED)

static inline bool mw_is_observed(const mw_table *table, mw_change change) {
    return table->observed >> change & 1;
}

/* Hears a commit's net effect on observed tables: nothing about an entity that came and went, or a
 * field that ends as it began. `field` and `old` are for MW_CHANGED. It must not change the world. */
typedef void mw_change_fn(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old);

static inline size_t mw_journal_mark(const mw_world *world) {
    return world->journal.count;
}

void mw_journal_undo(mw_world *world, size_t mark);
void mw_journal_commit(mw_world *world, mw_change_fn *notice, void *context);
/* Frees the journal if it is empty. A load makes it as large as the world, and it never shrinks by itself. */
void mw_journal_release(mw_world *world);

/* A row of defaults. An `id` of 0 takes the next one; an undone spawn's id is not used again.
 * The key, if not empty, must be free. */
mw_entity *mw_journal_spawn(mw_world *world, mw_table *table, uint64_t id, mw_bytes key);
bool mw_journal_write(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value);
/* A write that only gives an old value a new name or form, after a reshape. No listener hears of it. */
bool mw_journal_convert(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value);
/* A write to an entity that the innermost transaction has spawned. It needs no record, since an undo frees the entity.
 */
bool mw_journal_fill(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value);
/* Changes nothing, but has the entity's row written. */
bool mw_journal_touch(mw_world *world, mw_entity *entity);
/* Despawns the entity and its descendants. */
bool mw_journal_despawn(mw_world *world, mw_entity *entity);
/* On a client, brings back a despawned entity that has not been freed, with its fields and its binding. Its id and its
 * key must be free. If the journal also has its despawn, nobody hears of either. */
bool mw_journal_revive(mw_world *world, mw_entity *entity);
/* On a client, spawns the entity with this id, which must not exist. If prediction had spawned it and then taken that
 * back, the same entity returns, with its defaults, so that scripts see one entity throughout. */
mw_entity *mw_journal_respawn(mw_world *world, mw_table *table, uint64_t id, mw_bytes key);

/* Gives the entity a `local_key`, taking it from any other; 0 takes its own away. */
bool mw_journal_bind(mw_world *world, mw_entity *entity, uint64_t key);

/* Whether `parent` may adopt `child`: no cycle, and no more than MW_MAX_FAMILY_DEPTH levels. */
bool mw_journal_may_adopt(const mw_world *world, const mw_entity *parent, const mw_entity *child);

/* Appends to `out` the value of a row's field `from`, of layout `old`, as a value for the field `to`.
 * Appending nothing stands for the default. False means that it does not fit. */
typedef bool mw_convert_fn(void *context, const mw_entity *entity, const mw_field *from, mw_bytes value,
                           const mw_field *to, mw_buf *out);

/* Gives a table another layout, matching fields by name. A new field takes its default, and one whose
 * type differs goes through `convert`. After false, the caller must undo. */
bool mw_journal_reshape(mw_world *world, mw_table *table, const mw_type *layout, mw_convert_fn *convert, void *context);
