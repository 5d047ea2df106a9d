/* The steps of putting saved rows into the world that need no Lua. lua/moonwire/node/store/rows.lua gives their order.
 *
 * They work on *heads*: pages (pages.h) whose rows have no fields but `parent` and `$inherited`. Those are small enough
 * to keep for a whole table. Each function needs an open transaction, and returns false if memory runs out. */
#pragma once

#include "store/pages.h"
#include "world/journal.h"

typedef struct {
    mw_table *table;
    mw_bytes heads;
} mw_table_heads;

/* Prepares tables for the restore of a named save, by despawning their entities that the save lacks. Those that it has
 * stay the same entities. They leave their parent if the save gives them another, or if an ancestor is despawned. */
bool mw_load_make_way(mw_world *world, const mw_table_heads *tables, size_t count);

/* Gives each entity that was loaded without its parent back to that parent, if it is now in the world. */
bool mw_load_rejoin_parents(mw_world *world);

/* Once all rows are in the world: appends to `stale` the heads whose `$inherited` is no longer what their ancestors
 * give them, and has their rows written. */
bool mw_load_check_ancestors(mw_world *world, mw_bytes heads, mw_buf *stale);

/* Follows a reshape that began at `mark`, and keeps each row that it left holding the same from being written. */
bool mw_load_spare_unchanged(mw_world *world, size_t mark);
