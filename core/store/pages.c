#include "store/pages.h"

#include <math.h>

static int64_t read_int(mw_reader *in) {
    if (mw_read_byte(in) != MW_TAG_INT) mw_reader_fail(in);
    return mw_read_int(in);
}

static mw_bytes read_string(mw_reader *in) {
    if (mw_read_byte(in) != MW_TAG_STRING) mw_reader_fail(in);
    return mw_read_blob(in, SIZE_MAX);
}

bool mw_page_read(mw_reader *page, mw_page_row *row) {
    if (!page->left) return false;
    row->id = read_int(page);
    row->version = read_int(page);
    row->rewritten = mw_read_byte(page) == MW_TAG_TRUE;
    row->key = read_string(page);
    row->fields = read_string(page);
    return !page->failed;
}

void mw_page_write_start(mw_buf *page, const mw_page_row *row, size_t field_bytes) {
    mw_value_write_int(page, row->id);
    mw_value_write_int(page, row->version);
    mw_write_byte(page, row->rewritten ? MW_TAG_TRUE : MW_TAG_FALSE);
    mw_value_write_string(page, row->key);
    mw_write_byte(page, MW_TAG_STRING);
    mw_write_uint(page, field_bytes);
}

void mw_page_write(mw_buf *page, const mw_page_row *row) {
    mw_page_write_start(page, row, row->fields.size);
    mw_write_raw(page, row->fields);
}

bool mw_page_read_field(mw_reader *fields, mw_bytes *name, mw_bytes *value) {
    if (!fields->left) return false;
    *name = read_string(fields);
    *value = mw_value_read(fields);
    return !fields->failed;
}

int mw_page_find_field(const mw_type *layout, mw_bytes name, uint32_t guess) {
    for (uint32_t left = layout->field_count, at = guess; left > 0; left--, at++) {
        if (at >= layout->field_count) at = 0;
        if (mw_bytes_equal(name, mw_field_name(&layout->fields[at]))) return (int)at;
    }
    return -1;
}

bool mw_page_split(const mw_page_row *row, const mw_type *layout, mw_bytes *values) {
    for (uint32_t i = 0; i < layout->field_count; i++) values[i] = (mw_bytes){0};
    mw_reader fields = mw_reader_of(row->fields);
    mw_bytes name, value;
    for (int found = -1; mw_page_read_field(&fields, &name, &value);) {
        found = mw_page_find_field(layout, name, (uint32_t)(found + 1));
        if (found >= 0) values[found] = value;
    }
    return !fields.failed;
}

static bool is_well_formed(const mw_page_row *row) {
    mw_reader key = mw_reader_of(row->key), fields = mw_reader_of(row->fields);
    if (key.left && *key.next == MW_TAG_INT) read_int(&key);
    else if (key.left) read_string(&key);
    mw_bytes name, value;
    while (mw_page_read_field(&fields, &name, &value)) continue;
    return mw_reader_done(&key) && !fields.failed;
}

static mw_bytes column_bytes(sqlite3_stmt *statement, int column) {
    const uint8_t *data = sqlite3_column_blob(statement, column);
    return (mw_bytes){data, data ? (size_t)sqlite3_column_bytes(statement, column) : 0};
}

static mw_page_result fetch_rows(sqlite3_stmt *statement, mw_page_query *query, mw_buf *page) {
    enum { ID, VERSION, KEY, FIELDS, IS_INTACT };
    for (int count = 0; count < MW_PAGE_ROWS && page->size < MW_PAGE_BYTES; count++) {
        int result = sqlite3_step(statement);
        if (result != SQLITE_ROW) return result == SQLITE_DONE ? MW_PAGE_READ : MW_PAGE_FAILED;
        mw_page_row row = {sqlite3_column_int64(statement, ID), sqlite3_column_int64(statement, VERSION), false,
                           column_bytes(statement, KEY), column_bytes(statement, FIELDS)};
        if (sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM) return MW_PAGE_FAILED;
        query->has_last = true;
        query->last = row.id;
        if (query->verifies && !(sqlite3_column_int(statement, IS_INTACT) && is_well_formed(&row)))
            return MW_PAGE_DAMAGED;
        mw_page_write(page, &row);
    }
    return MW_PAGE_READ;
}

mw_page_result mw_page_fetch(mw_db *db, mw_page_query *query, mw_buf *page) {
    sqlite3_stmt *statement =
        mw_db_prepare(db, "SELECT id, version, key, fields, CASE WHEN ?4 THEN typeof(id) = 'integer' AND "
                          "typeof(version) = 'integer' AND checksum IS checksum(id, type, version, key, fields) END "
                          "FROM entities WHERE save = ?1 AND type = ?2 AND id > ?3 ORDER BY id");
    if (!statement) return MW_PAGE_FAILED;
    sqlite3_bind_text(statement, 1, (const char *)query->save.data, (int)query->save.size, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, (const char *)query->type.data, (int)query->type.size, SQLITE_STATIC);
    if (query->has_last) sqlite3_bind_int64(statement, 3, query->last);
    else sqlite3_bind_double(statement, 3, -INFINITY);
    sqlite3_bind_int(statement, 4, query->verifies);
    mw_page_result result = fetch_rows(statement, query, page);
    sqlite3_reset(statement); /* which keeps the reason for a failure */
    return result;
}
