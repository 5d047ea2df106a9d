/* Copies the world's saved entities to a named save.
 *
 * A named save shows one moment, though it is written over many ticks. So an entity that is about to change is copied
 * first, and a walk over the tables copies the rest. Snapshots that overlap share the walk. */
#pragma once

#include "store/rows.h"

#define MW_SLOT_BYTES 16

typedef struct {
    uint32_t number;
    char slot[MW_SLOT_BYTES]; /* what its rows have in their `save` column */
} mw_snapshot;

/* A zeroed one is taking none. */
typedef struct {
    mw_world *world;
    MW_VEC(mw_snapshot) open;
    mw_buf copies;   /* rows that are copied, each with the range of snapshots that it belongs to */
    size_t written;  /* how much of `copies` is in the database */
    bool has_walked; /* every entity has been copied for every open snapshot */
    mw_buf fields;
} mw_snapshots;

/* Begins a snapshot of the world as it is now. No transaction may be open. False means out of memory. */
bool mw_snapshot_begin(mw_snapshots *self, mw_world *world, const char *slot);
/* Writes about `bytes` of rows to their slots, and returns whether any are left. It writes none once memory has run
 * out, which `copies.failed` shows. */
bool mw_snapshots_write(mw_snapshots *self, mw_db *db, size_t bytes);
void mw_snapshot_end(mw_snapshots *self, const char *slot);
void mw_snapshots_free(mw_snapshots *self);
