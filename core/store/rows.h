/* Writes the world's `saved` entities to the database.
 *
 * A row's fields are plain values (wire/value.h): each field's name, then its value. So a row can be
 * read without the schema that wrote it, and a schema can change while the server is stopped.
 * If its ancestors have lists from mw.show, they follow as `$inherited`, in case it comes back without them. */
#pragma once

#include "store/db.h"
#include "world/world.h"

/* Appends a row's fields. A setting that follows its default is left out. */
void mw_rows_encode(const mw_entity *entity, bool with_transient, mw_buf *out);

/* Writes or deletes each entity that changed. One of which only stream fields did, and not for a request,
 * waits for a call with `everything`. No transaction of the world may be open. */
bool mw_rows_save(mw_db *db, mw_world *world, bool everything);
