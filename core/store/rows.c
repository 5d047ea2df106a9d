#include "store/rows.h"

#include "wire/convert.h"

static void write_inherited_audiences(const mw_entity *entity, mw_buf *out) {
    uint64_t count = 0;
    for (const mw_entity *above = entity->parent; above; above = above->parent) count += mw_entity_has_audience(above);
    if (!count) return;
    mw_value_write_string(out, mw_bytes_of("$inherited"));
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
        mw_value_write_string(out, mw_bytes_of(layout->fields[i].name));
        mw_convert_to_plain(layout->fields[i].type, &value, NULL, out);
    }
    write_inherited_audiences(entity, out);
}

static void bind_bytes(sqlite3_stmt *statement, int index, mw_bytes bytes) {
    sqlite3_bind_blob64(statement, index, bytes.size ? (const void *)bytes.data : "", bytes.size, SQLITE_STATIC);
}

/* A row that is already on disk as it would be written is left alone, so that its page stays clean. */
static const char put_row[] = "INSERT INTO entities VALUES ('', ?1, ?2, ?3, ?4, ?5, checksum(?1, ?2, ?3, ?4, ?5)) "
                              "ON CONFLICT (save, type, id) DO UPDATE SET version = ?3, key = ?4, fields = ?5, "
                              "checksum = excluded.checksum WHERE checksum IS NOT excluded.checksum";
static const char delete_row[] = "DELETE FROM entities WHERE save = '' AND type = ?2 AND id = ?1";

static bool save_row(mw_db *db, const mw_entity *entity, mw_buf *fields) {
    mw_buf_clear(fields);
    if (!entity->dead) mw_rows_encode(entity, false, fields);
    if (fields->failed) mw_db_fail_for_memory(db);
    sqlite3_stmt *statement = mw_db_prepare(db, entity->dead ? delete_row : put_row);
    sqlite3_bind_int64(statement, 1, (int64_t)entity->id);
    sqlite3_bind_text(statement, 2, entity->table->layout->saved_as, -1, SQLITE_STATIC);
    if (!entity->dead) {
        sqlite3_bind_int64(statement, 3, entity->table->layout->version);
        bind_bytes(statement, 4, mw_cell_bytes(&entity->key));
        bind_bytes(statement, 5, mw_buf_bytes(fields));
    }
    return mw_db_begin_write(db, 0) && mw_db_step(db, statement);
}

/* A row holds its ancestors' lists, so it changes with them. */
static void save_regrouped(mw_db *db, const mw_world *world, mw_buf *fields) {
    for (size_t i = 0; i < world->changed.count; i++) {
        const mw_entity *top = world->changed.items[i];
        if (!(top->changed & (1U << MW_FIELD_PARENT | 1U << MW_FIELD_AUDIENCE))) continue;
        for (const mw_entity *member = top; (member = mw_family_next(top, member));) {
            if (member->table->layout->saved && member->unsaved != MW_SAVE_NOW) save_row(db, member, fields);
        }
    }
}

bool mw_rows_save(mw_db *db, mw_world *world, bool everything) {
    mw_buf fields = {0};
    if (world->regrouped) save_regrouped(db, world, &fields);
    world->regrouped = false;
    for (mw_urgency urgency = MW_SAVE_NOW; urgency >= (everything ? MW_SAVE_SOON : MW_SAVE_NOW); urgency--) {
        mw_ids *ids = &world->unsaved[urgency];
        for (size_t i = 0; i < ids->count; i++) {
            mw_entity *entity = mw_map_get(&world->entities, ids->items[i]);
            if (!entity || entity->unsaved == MW_SAVED) continue;
            entity->unsaved = MW_SAVED;
            if (entity->table->layout->saved) save_row(db, entity, &fields);
        }
        ids->count = 0;
    }
    mw_buf_free(&fields);
    return !db->error[0];
}
