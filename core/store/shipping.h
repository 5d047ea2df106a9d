/* Log shipping: encodes a server's rows for its standby, and applies them there. docs/internals/migration.md has the
 * whole.
 *
 * Rows travel as a run of *columns*, with nothing between two rows. A column is SQLite's code for its type, in one
 * byte, and then an int, an f64, a blob, or nothing for NULL. The statement that takes the rows says how many columns
 * each has, so a host can send a standby data, but never SQL. */
#pragma once

#include "store/db.h"
#include "world/world.h"

/* Appends the rows of a query, until they come to `bytes`. The first column is a cursor, such as the rowid: it is left
 * out, and `last` gets that of the last row. False means that SQLite failed. */
bool mw_ship_query(sqlite3_stmt *query, size_t bytes, mw_buf *out, int64_t *last);

typedef enum { MW_ROWS_APPLIED, MW_ROWS_MALFORMED, MW_ROWS_FAILED } mw_apply_result;

/* Runs the statement once for each row. Its parameters from `first` on take the row's columns. `types` has a
 * letter for each of those, which says what it must hold: i an integer, n a number, s a text or a blob, * anything. */
mw_apply_result mw_apply_rows(mw_db *db, sqlite3_stmt *statement, int first, mw_bytes types, mw_bytes rows);

/* One tick's news of the world. The standby applies the three in this order. */
typedef struct {
    mw_buf emptied; /* type: all its rows go */
    mw_buf deleted; /* type, id */
    mw_buf written; /* id, type, version, key, fields. Unlike a saved row, this has the transient fields too */
} mw_world_news;

typedef struct {
    const mw_type *layouts[MW_MAX_TABLES]; /* as the standby knows them */
    mw_world_news news;                    /* the functions below add to this, and the caller empties it */
} mw_shipping;

/* NULL means out of memory. */
mw_shipping *mw_shipping_begin(mw_world *world);
/* NULL is ignored. */
void mw_shipping_end(mw_shipping *self);
/* Adds the tick's committed changes, and all of each table whose layout has changed. It must come before the reap.
 * A change of stream fields that no answer depends on is only marked, and left to mw_ship_walk. */
void mw_ship_changes(mw_shipping *self, const mw_world *world);
/* Walks on through the world for at most `rows` entities and about `bytes`, or to the end of a lap. The first lap adds
 * every entity, and later ones those that are marked. Returns how many laps are complete. */
uint64_t mw_ship_walk(mw_shipping *self, mw_world *world, size_t rows, size_t bytes);

/* A recording needs the world only once, in the same encoding. It takes a slice in each tick until the walk ends, and
 * with each but the first that tick's changes, before the reap. Changes of only stream fields are left out. */

#define MW_COPY_ROW_BYTES 256 /* a slice ends early if its rows are larger than this on average */

void mw_copy_despawns(const mw_world *world, mw_buf *deleted);
void mw_copy_changes(const mw_world *world, mw_buf *written);
/* Walks on from the world's `recording` cursor, and returns whether the walk has ended. */
bool mw_copy_slice(mw_world *world, size_t rows, mw_buf *written);
