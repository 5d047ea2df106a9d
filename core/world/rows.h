/* The links between rows, for world.c and journal.c alone. */
#ifndef MW_WORLD_ROWS_H
#define MW_WORLD_ROWS_H

#include "world/world.h"

/* False means out of memory, which cannot happen for a key that was indexed before. */
bool mw_rows_index_key(mw_world *world, mw_entity *entity);
void mw_rows_unindex_key(mw_world *world, mw_entity *entity);
/* Brings the count of its mod's bytes up to date, after its cells have changed. */
void mw_rows_weigh(mw_world *world, mw_entity *entity, uint32_t cell_count);
/* Moves the entity under the parent that its field names. */
void mw_rows_follow_parent(mw_world *world, mw_entity *entity);
/* Frees cells that are or were the entity's. */
void mw_rows_free_cells(const mw_entity *entity, mw_cell *cells, uint32_t count);
/* Takes the entity out of its table, its family and the id map, and frees it. */
void mw_rows_free(mw_world *world, mw_entity *entity);

#endif
