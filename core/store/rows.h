/* Writes the world's `saved` entities to the database.
 *
 * A row's fields are plain values (wire/value.h): each field's name, then its value. So a row can be
 * read without the schema that wrote it, and a schema can change while the server is stopped.
 * If its ancestors have lists from mw.show, they follow as `$inherited`, in case it comes back without them. */
#pragma once

#include "store/db.h"
#include "world/world.h"

#define MW_INHERITED "$inherited"

/* Whether a row on disk has a field whose cell holds this. */
static inline bool mw_rows_hold(const mw_field *field, mw_bytes cell) {
    return !field->transient && cell.size && !mw_field_is_vacant(field, cell);
}

/* Appends a row's fields. A setting that follows its default is left out. */
void mw_rows_encode(const mw_entity *entity, bool with_transient, mw_buf *out);
/* Appends only the name and value of `$inherited`, if the row has it. */
void mw_rows_encode_inherited(const mw_entity *entity, mw_buf *out);

/* Where work is measured in bytes, a row counts this much besides its fields. */
#define MW_ROW_COST_BYTES 1024

typedef struct {
    uint64_t id;
    mw_bytes type, key, fields;
    uint32_t version;
} mw_row;

/* Returns the entity's row, whose fields then lie in `fields`. */
mw_row mw_row_of(const mw_entity *entity, mw_buf *fields);
/* Adds or replaces a row. `save` is "" for the live data, and otherwise a named save's slot. */
bool mw_rows_put(mw_db *db, const char *save, mw_row row);

/* No transaction of the world may be open for the rest. */

/* Writes or deletes each entity that must be saved now. */
void mw_rows_save(mw_db *db, mw_world *world);

/* An entity of which only stream fields changed, and not for a request, is left to the sweep. That goes round and round
 * the tables that can have such entities, a few rows at a time, in the order in which the database keeps them. */

/* How many rows a lap has. */
size_t mw_sweep_size(const mw_world *world);
/* Goes on until it has visited `rows`, has written about `bytes`, or has finished its lap. */
void mw_sweep_on(mw_db *db, mw_world *world, size_t rows, size_t bytes);
