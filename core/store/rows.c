#include "store/rows.h"

#include "wire/convert.h"

/* A save that has written this many rows empties the cache from then on, as it goes. */
#define BULK_ROWS 8192
#define ROWS_PER_FLUSH 2048

void mw_rows_encode_inherited(const mw_entity *entity, mw_buf *out) {
    uint64_t count = 0;
    for (const mw_entity *above = entity->parent; above; above = above->parent) count += mw_entity_has_audience(above);
    if (!count) return;
    mw_value_write_string(out, mw_bytes_of(MW_INHERITED));
    mw_write_byte(out, MW_TAG_TABLE);
    mw_write_uint(out, count);
    for (const mw_entity *above = entity->parent; above; above = above->parent) {
        mw_reader list = mw_reader_of(mw_entity_field(above, MW_FIELD_AUDIENCE));
        if (mw_entity_has_audience(above))
            mw_convert_to_plain(above->table->layout->fields[MW_FIELD_AUDIENCE].type, &list, NULL, out);
    }
    mw_write_byte(out, MW_TAG_NIL);
}

void mw_rows_encode(const mw_entity *entity, bool with_transient, mw_buf *out) {
    const mw_type *layout = entity->table->layout;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        mw_reader value = mw_reader_of(mw_cell_bytes(&entity->cells[i]));
        if ((layout->fields[i].transient && !with_transient) || !value.left) continue;
        if (mw_field_is_vacant(&layout->fields[i], mw_cell_bytes(&entity->cells[i]))) continue;
        mw_value_write_string(out, mw_field_name(&layout->fields[i]));
        mw_convert_to_plain(layout->fields[i].type, &value, NULL, out);
    }
    mw_rows_encode_inherited(entity, out);
}

static void bind_bytes(sqlite3_stmt *statement, int index, mw_bytes bytes) {
    sqlite3_bind_blob64(statement, index, bytes.size ? (const void *)bytes.data : "", bytes.size, SQLITE_STATIC);
}

mw_row mw_row_of(const mw_entity *entity, mw_buf *fields) {
    const mw_type *layout = entity->table->layout;
    mw_buf_clear(fields);
    mw_rows_encode(entity, false, fields);
    return (mw_row){entity->id, mw_bytes_of(layout->saved_as), mw_cell_bytes(&entity->key), mw_buf_bytes(fields),
                    layout->version};
}

/* A row that is already on disk as it would be written is left alone, so that its page stays clean. */
bool mw_rows_put(mw_db *db, const char *save, mw_row row) {
    sqlite3_stmt *statement =
        mw_db_prepare(db, "INSERT INTO entities VALUES (?6, ?1, ?2, ?3, ?4, ?5, checksum(?1, ?2, ?3, ?4, ?5)) "
                          "ON CONFLICT (save, type, id) DO UPDATE SET version = ?3, key = ?4, fields = ?5, "
                          "checksum = excluded.checksum WHERE checksum IS NOT excluded.checksum");
    sqlite3_bind_int64(statement, 1, (int64_t)row.id);
    sqlite3_bind_text(statement, 2, (const char *)row.type.data, (int)row.type.size, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 3, row.version);
    bind_bytes(statement, 4, row.key);
    bind_bytes(statement, 5, row.fields);
    sqlite3_bind_text(statement, 6, save, -1, SQLITE_STATIC);
    return mw_db_begin_write(db, 0) && mw_db_step(db, statement);
}

static bool delete_row(mw_db *db, const mw_entity *entity) {
    sqlite3_stmt *statement = mw_db_prepare(db, "DELETE FROM entities WHERE save = '' AND id = ? AND type = ?");
    sqlite3_bind_int64(statement, 1, (int64_t)entity->id);
    sqlite3_bind_text(statement, 2, entity->table->layout->saved_as, -1, SQLITE_STATIC);
    return mw_db_begin_write(db, 0) && mw_db_step(db, statement);
}

static bool save_row(mw_db *db, const mw_entity *entity, mw_buf *fields) {
    if (entity->dead) return delete_row(db, entity);
    mw_row row = mw_row_of(entity, fields);
    return fields->failed ? mw_db_fail_for_memory(db) : mw_rows_put(db, "", row);
}

/* A row holds its ancestors' lists, so it changes with them. */
static void save_regrouped(mw_db *db, const mw_world *world, mw_buf *fields) {
    for (size_t i = 0; i < world->changed.count; i++) {
        const mw_entity *top = world->changed.items[i];
        /* An entity that has just been loaded has no record of which fields changed, and its children are on disk. */
        if (!top->fresh && !(top->changed & (1U << MW_FIELD_PARENT | 1U << MW_FIELD_AUDIENCE))) continue;
        for (const mw_entity *member = top; (member = mw_family_next(top, member));) {
            if (member->table->layout->saved && member->unsaved != MW_SAVE_NOW) save_row(db, member, fields);
        }
    }
}

/* Writes the changed pages out of SQLite's cache. Once they fill it, it keeps no other page, and every row then reads
 * the upper pages of the table and its index from the file again. */
static void flush_pages(mw_db *db) {
    int result = db->error[0] ? SQLITE_OK : sqlite3_db_cacheflush(db->handle);
    if (result == SQLITE_OK) return;
    mw_describe_db_error(sqlite3_errstr(result), 0, db->error);
    db->error_code = result;
}

void mw_rows_save(mw_db *db, mw_world *world) {
    mw_buf fields = {0};
    if (world->regrouped) save_regrouped(db, world, &fields);
    world->regrouped = false;
    for (size_t i = 0, written = 0; i < world->unsaved.count; i++) {
        mw_entity *entity = mw_map_get(&world->entities, world->unsaved.items[i]);
        if (!entity || entity->unsaved == MW_SAVED) continue;
        entity->unsaved = MW_SAVED;
        if (entity->table->layout->saved) save_row(db, entity, &fields);
        if (++written >= BULK_ROWS && written % ROWS_PER_FLUSH == 0) flush_pages(db);
    }
    world->unsaved.count = 0;
    mw_buf_free(&fields);
}

static bool is_swept(const mw_table *table) {
    return table->layout->saved && table->layout->stream_mask;
}

size_t mw_sweep_size(const mw_world *world) {
    size_t size = 0;
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        if (table && is_swept(table)) size += table->count;
    }
    return size;
}

void mw_sweep_on(mw_db *db, mw_world *world, size_t rows, size_t bytes) {
    mw_buf fields = {0};
    for (size_t written = 0; mw_cursor_find(&world->sweep, world, is_swept) && rows && written < bytes; rows--) {
        mw_entity *entity = world->sweep.next;
        world->sweep.next = entity->next;
        if (entity->unsaved != MW_SAVE_SOON || !entity->table->layout->saved) continue;
        entity->unsaved = MW_SAVED;
        save_row(db, entity, &fields);
        written += MW_ROW_COST_BYTES + fields.size;
    }
    mw_buf_free(&fields);
}
