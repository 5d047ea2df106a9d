#include "store/rewrite.h"

#include "store/rows.h"

/* The UPDATE is used if this many rows of a table are due, and they are this share of it. */
#define FEWEST_ROWS 1024
#define SMALLEST_SHARE 4

#define JOB_TYPE "mw_rewrite"

typedef struct {
    const mw_world *world;
    const mw_table *table;
    mw_entity *entity;  /* the last that was looked up */
    uint64_t fields_of; /* the id of the entity that `fields` holds */
    mw_buf fields;
} rewriting;

/* Both SQL functions take the job and an id. */
static rewriting *find_entity(sqlite3_value **values) {
    rewriting *job = sqlite3_value_pointer(values[0], JOB_TYPE);
    uint64_t id = (uint64_t)sqlite3_value_int64(values[1]);
    if (job && !(job->entity && job->entity->id == id)) job->entity = mw_world_find_next(job->world, job->entity, id);
    return job && job->entity && job->entity->table == job->table ? job : NULL;
}

static void row_is_due(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    const rewriting *job = find_entity(values);
    sqlite3_result_int(call, job && job->entity->unsaved == MW_SAVE_NOW);
}

/* The statement asks twice for each row's fields, the second time for their checksum. */
static void row_fields(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    rewriting *job = find_entity(values);
    if (!job) return;
    if (job->fields_of != job->entity->id) {
        mw_buf_clear(&job->fields);
        mw_rows_encode(job->entity, false, &job->fields);
        job->fields_of = job->entity->id;
        job->entity->unsaved = MW_SAVED;
    }
    if (job->fields.failed) sqlite3_result_error_nomem(call);
    else
        sqlite3_result_blob64(call, job->fields.size ? job->fields.data : (const uint8_t *)"", job->fields.size,
                              SQLITE_STATIC);
}

static bool define_functions(mw_db *db) {
    db->can_rewrite =
        db->can_rewrite ||
        (sqlite3_create_function(db->handle, "row_is_due", 2, SQLITE_UTF8, NULL, row_is_due, NULL, NULL) == SQLITE_OK &&
         sqlite3_create_function(db->handle, "row_fields", 2, SQLITE_UTF8, NULL, row_fields, NULL, NULL) == SQLITE_OK);
    return db->can_rewrite || mw_db_fail(db);
}

static void rewrite(mw_db *db, const mw_world *world, const mw_table *table) {
    if (!define_functions(db) || !mw_db_begin_write(db, 0)) return;
    rewriting job = {world, table};
    /* OR FAIL spares SQLite a copy of each page for undoing the statement. After a failure nothing is committed. */
    sqlite3_stmt *statement =
        mw_db_prepare(db, "UPDATE OR FAIL entities SET version = ?3, fields = row_fields(?1, id), "
                          "checksum = checksum(id, type, ?3, key, row_fields(?1, id)) "
                          "WHERE save = '' AND type = ?2 AND row_is_due(?1, id)");
    sqlite3_bind_pointer(statement, 1, &job, JOB_TYPE, NULL);
    sqlite3_bind_text(statement, 2, table->layout->saved_as, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 3, table->layout->version);
    mw_db_step(db, statement);
    mw_buf_free(&job.fields);
}

static bool is_enough(size_t due, const mw_table *table) {
    return due >= FEWEST_ROWS && due >= table->count / SMALLEST_SHARE;
}

void mw_rewrite_tables(mw_db *db, mw_world *world) {
    if (world->unsaved.count < FEWEST_ROWS) return;
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        if (!table || !table->layout->saved || !is_enough(world->unsaved.count, table)) continue;
        size_t due = 0;
        for (const mw_entity *entity = table->first; entity; entity = entity->next)
            due += entity->unsaved == MW_SAVE_NOW;
        if (is_enough(due, table)) rewrite(db, world, table);
    }
}
