/* Saves a table most of whose rows have changed, as after a restore or a migration, with one UPDATE. That walks the
 * table once, where a statement for each row would search it from the top each time, and is about twice as fast. */
#pragma once

#include "store/db.h"
#include "world/world.h"

/* Writes the rows of such tables that are due now and are on disk already, and marks their entities as saved. It leaves
 * every other row, and any deletion, to the caller. */
void mw_rewrite_tables(mw_db *db, mw_world *world);
