#include "store/snapshots.h"

#include <stdlib.h>
#include <string.h>

static bool is_saved(const mw_table *table) {
    return table->layout->saved;
}

/* This can run inside a script's transaction, which would undo a write to the database. So the copy waits in memory. */
static void copy_once(void *context, mw_entity *entity) {
    mw_snapshots *self = context;
    uint32_t newest = self->world->snapshots.newest;
    if (entity->snapshot == newest || entity->dead || !is_saved(entity->table)) return;
    mw_row row = mw_row_of(entity, &self->fields);
    mw_write_uint(&self->copies, entity->snapshot + 1);
    mw_write_uint(&self->copies, newest);
    mw_write_uint(&self->copies, row.id);
    mw_write_uint(&self->copies, row.version);
    mw_write_blob(&self->copies, row.type);
    mw_write_blob(&self->copies, row.key);
    mw_write_blob(&self->copies, row.fields);
    self->copies.failed = self->copies.failed || self->fields.failed;
    entity->snapshot = newest;
}

bool mw_snapshot_begin(mw_snapshots *self, mw_world *world, const char *slot) {
    mw_snapshot snapshot = {world->snapshots.newest + 1};
    (void)snprintf(snapshot.slot, sizeof snapshot.slot, "%s", slot);
    if (!MW_PUSH(self->open, snapshot)) return false;
    self->world = world;
    self->has_walked = false;
    world->copying = (mw_cursor){0};
    world->snapshots = (mw_snapshot_hook){snapshot.number, copy_once, self};
    return true;
}

/* Returns what it cost, in bytes. */
static size_t write_copy(const mw_snapshots *self, mw_db *db, mw_reader *copy) {
    uint64_t first = mw_read_uint(copy, UINT32_MAX), last = mw_read_uint(copy, UINT32_MAX);
    mw_row row = {mw_read_uint(copy, UINT64_MAX)};
    row.version = (uint32_t)mw_read_uint(copy, UINT32_MAX);
    row.type = mw_read_blob(copy, SIZE_MAX);
    row.key = mw_read_blob(copy, SIZE_MAX);
    row.fields = mw_read_blob(copy, SIZE_MAX);
    size_t cost = 0;
    for (size_t i = 0; i < self->open.count; i++) {
        const mw_snapshot *snapshot = &self->open.items[i];
        if (snapshot->number < first || snapshot->number > last) continue;
        mw_rows_put(db, snapshot->slot, row);
        cost += MW_ROW_COST_BYTES + row.fields.size;
    }
    return cost;
}

/* Walks on until there is a copy to write. False if there will be no more. */
static bool find_copy(mw_snapshots *self) {
    mw_cursor *cursor = &self->world->copying;
    if (self->written < self->copies.size) return true;
    mw_buf_clear(&self->copies);
    self->written = 0;
    while (!self->has_walked && !self->copies.size && !self->copies.failed) {
        self->has_walked = !mw_cursor_find(cursor, self->world, is_saved);
        mw_entity *entity = cursor->next;
        if (!entity) break;
        cursor->next = entity->next;
        copy_once(self, entity);
    }
    return self->copies.size || self->copies.failed;
}

bool mw_snapshots_write(mw_snapshots *self, mw_db *db, size_t bytes) {
    for (size_t cost = 0; self->copies.failed || find_copy(self);) {
        if (cost >= bytes || self->copies.failed) return true;
        mw_reader rest = mw_reader_of((mw_bytes){self->copies.data + self->written, self->copies.size - self->written});
        cost += write_copy(self, db, &rest);
        self->written = self->copies.size - rest.left;
    }
    return false;
}

void mw_snapshot_end(mw_snapshots *self, const char *slot) {
    size_t kept = 0;
    for (size_t i = 0; i < self->open.count; i++) {
        if (strcmp(self->open.items[i].slot, slot) != 0) self->open.items[kept++] = self->open.items[i];
    }
    self->open.count = kept;
    if (kept || !self->world) return;
    self->world->snapshots.before_change = NULL;
    mw_snapshots_free(self);
}

void mw_snapshots_free(mw_snapshots *self) {
    free(self->open.items);
    mw_buf_free(&self->copies);
    mw_buf_free(&self->fields);
    *self = (mw_snapshots){0};
}
