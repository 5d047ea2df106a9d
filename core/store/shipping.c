#include "store/shipping.h"

#include <math.h>
#include <stdlib.h>

#include "store/rows.h"

static void write_integer(mw_buf *out, int64_t value) {
    mw_write_byte(out, SQLITE_INTEGER);
    mw_write_int(out, value);
}

static void write_bytes(mw_buf *out, int type, mw_bytes value) {
    mw_write_byte(out, (uint8_t)type);
    mw_write_blob(out, value);
}

static void write_column(mw_buf *out, sqlite3_stmt *query, int column) {
    int type = sqlite3_column_type(query, column);
    if (type == SQLITE_INTEGER) {
        write_integer(out, sqlite3_column_int64(query, column));
    } else if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        const uint8_t *data = sqlite3_column_blob(query, column);
        size_t size = (size_t)sqlite3_column_bytes(query, column);
        if (!data && sqlite3_errcode(sqlite3_db_handle(query)) == SQLITE_NOMEM) out->failed = true;
        else write_bytes(out, type, (mw_bytes){data, size});
    } else {
        mw_write_byte(out, (uint8_t)type);
        if (type == SQLITE_FLOAT) mw_write_f64(out, sqlite3_column_double(query, column));
    }
}

bool mw_ship_query(sqlite3_stmt *query, size_t bytes, mw_buf *out, int64_t *last) {
    int result = SQLITE_DONE;
    while (out->size < bytes && (result = sqlite3_step(query)) == SQLITE_ROW) {
        *last = sqlite3_column_int64(query, 0);
        for (int column = 1; column < sqlite3_column_count(query); column++) write_column(out, query, column);
    }
    return result == SQLITE_DONE || result == SQLITE_ROW;
}

static bool is_expected(int type, uint8_t letter) {
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) return letter == 's' || letter == '*';
    return letter == '*' || (letter == 'n' && type != SQLITE_NULL) || (letter == 'i' && type == SQLITE_INTEGER);
}

static void bind_column(sqlite3_stmt *statement, int index, uint8_t letter, mw_reader *rows) {
    int type = mw_read_byte(rows);
    if (!is_expected(type, letter)) mw_reader_fail(rows);
    if (type == SQLITE_INTEGER) {
        sqlite3_bind_int64(statement, index, mw_read_int(rows));
    } else if (type == SQLITE_FLOAT) {
        double value = mw_read_f64(rows);
        if (isnan(value)) mw_reader_fail(rows); /* SQLite would store NULL */
        sqlite3_bind_double(statement, index, value);
    } else if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        mw_bytes value = mw_read_blob(rows, INT32_MAX);
        const char *data = value.size ? (const char *)value.data : "";
        if (type == SQLITE_TEXT) sqlite3_bind_text(statement, index, data, (int)value.size, SQLITE_STATIC);
        else sqlite3_bind_blob(statement, index, data, (int)value.size, SQLITE_STATIC);
    } else if (type == SQLITE_NULL) {
        sqlite3_bind_null(statement, index);
    } else {
        mw_reader_fail(rows);
    }
}

mw_apply_result mw_apply_rows(mw_db *db, sqlite3_stmt *statement, int first, mw_bytes types, mw_bytes rows) {
    for (mw_reader reader = mw_reader_of(rows); reader.left;) {
        for (size_t i = 0; i < types.size; i++) bind_column(statement, first + (int)i, types.data[i], &reader);
        if (reader.failed || !types.size) return MW_ROWS_MALFORMED;
        if (!mw_db_begin_write(db, 0) || !mw_db_step(db, statement)) return MW_ROWS_FAILED;
    }
    return MW_ROWS_APPLIED;
}

/* The world */

static bool is_shipped(const mw_table *table) {
    return !table->layout->hidden;
}

static void write_entity(const mw_entity *entity, mw_buf *fields, mw_buf *out) {
    const mw_type *layout = entity->table->layout;
    mw_buf_clear(fields);
    mw_rows_encode(entity, true, fields);
    out->failed |= fields->failed;
    write_integer(out, (int64_t)entity->id);
    write_bytes(out, SQLITE_TEXT, mw_bytes_of(layout->saved_as));
    write_integer(out, layout->version);
    write_bytes(out, SQLITE_BLOB, mw_cell_bytes(&entity->key));
    write_bytes(out, SQLITE_BLOB, mw_buf_bytes(fields));
}

static void write_despawn(const mw_entity *entity, mw_buf *out) {
    write_bytes(out, SQLITE_TEXT, mw_bytes_of(entity->table->layout->saved_as));
    write_integer(out, (int64_t)entity->id);
}

static void ship_entity(mw_entity *entity, mw_buf *fields, mw_buf *out) {
    write_entity(entity, fields, out);
    entity->unshipped = false;
}

mw_shipping *mw_shipping_begin(mw_world *world) {
    mw_shipping *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        self->layouts[id] = table ? table->layout : NULL;
    }
    world->shipping = (mw_cursor){0};
    return self;
}

void mw_shipping_end(mw_shipping *self) {
    if (!self) return;
    mw_buf_free(&self->news.emptied);
    mw_buf_free(&self->news.deleted);
    mw_buf_free(&self->news.written);
    free(self);
}

/* A new layout can rename or convert every row without any of them counting as changed. */
static void ship_reshaped(mw_shipping *self, const mw_world *world, mw_buf *fields, mw_world_news *news) {
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        if (!table || table->layout == self->layouts[id]) continue;
        if (self->layouts[id]) write_bytes(&news->emptied, SQLITE_TEXT, mw_bytes_of(self->layouts[id]->saved_as));
        self->layouts[id] = table->layout;
        for (mw_entity *entity = table->first; entity; entity = entity->next) {
            if (mw_entity_exists(entity)) ship_entity(entity, fields, &news->written);
        }
    }
}

static bool has_only_streamed(const mw_world *world, const mw_entity *entity) {
    return !entity->fresh && entity->changed && !(entity->changed & ~entity->table->layout->stream_mask) &&
           !mw_is_unsynced(&world->commits, entity->commit);
}

void mw_ship_changes(mw_shipping *self, const mw_world *world) {
    mw_world_news *news = &self->news;
    mw_buf fields = {0};
    ship_reshaped(self, world, &fields, news);
    for (size_t i = 0; i < world->changed.count; i++) {
        mw_entity *entity = world->changed.items[i];
        if (!is_shipped(entity->table)) continue;
        if (entity->dead) {
            write_despawn(entity, &news->deleted);
        } else if (has_only_streamed(world, entity)) {
            entity->unshipped = true;
        } else {
            ship_entity(entity, &fields, &news->written);
        }
    }
    mw_buf_free(&fields);
}

static bool streams(const mw_table *table) {
    return is_shipped(table) && table->layout->stream_mask;
}

uint64_t mw_ship_walk(mw_shipping *self, mw_world *world, size_t rows, size_t bytes) {
    mw_world_news *news = &self->news;
    mw_cursor *cursor = &world->shipping;
    bool is_first_lap = cursor->laps == 0;
    size_t before = news->written.size;
    mw_buf fields = {0};
    for (; mw_cursor_find(cursor, world, is_first_lap ? is_shipped : streams); rows--) {
        if (!rows || news->written.size - before >= bytes) break;
        mw_entity *entity = cursor->next;
        cursor->next = entity->next;
        if ((is_first_lap || entity->unshipped) && mw_entity_exists(entity))
            ship_entity(entity, &fields, &news->written);
    }
    mw_buf_free(&fields);
    return cursor->laps;
}

/* A single copy */

void mw_copy_despawns(const mw_world *world, mw_buf *deleted) {
    for (size_t i = 0; i < world->changed.count; i++) {
        const mw_entity *entity = world->changed.items[i];
        if (entity->dead && is_shipped(entity->table)) write_despawn(entity, deleted);
    }
}

void mw_copy_changes(const mw_world *world, mw_buf *written) {
    mw_buf fields = {0};
    for (size_t i = 0; i < world->changed.count; i++) {
        const mw_entity *entity = world->changed.items[i];
        if (!entity->dead && is_shipped(entity->table) && !has_only_streamed(world, entity))
            write_entity(entity, &fields, written);
    }
    mw_buf_free(&fields);
}

bool mw_copy_slice(mw_world *world, size_t rows, mw_buf *written) {
    mw_cursor *cursor = &world->recording;
    mw_buf fields = {0};
    for (size_t end = written->size + rows * MW_COPY_ROW_BYTES; mw_cursor_find(cursor, world, is_shipped); rows--) {
        if (!rows || written->size >= end) break;
        const mw_entity *entity = cursor->next;
        cursor->next = entity->next;
        if (mw_entity_exists(entity)) write_entity(entity, &fields, written);
    }
    mw_buf_free(&fields);
    return cursor->laps > 0;
}
