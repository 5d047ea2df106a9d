#include "store/db.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool mw_db_fail(mw_db *db) {
    if (db->error[0]) return false;
    mw_describe_sqlite_error(db->handle, db->error);
    db->error_code = sqlite3_errcode(db->handle);
    return false;
}

bool mw_db_fail_for_memory(mw_db *db) {
    if (db->error[0]) return false;
    (void)snprintf(db->error, sizeof db->error, "out of memory");
    db->error_code = SQLITE_NOMEM;
    return false;
}

/* Writes a number's decimal text so that it ends at `end`. snprintf would take as long as all the hashing of a row. */
static mw_bytes decimal_text(int64_t number, char *end) {
    char *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *--start = '-';
    return (mw_bytes){(const uint8_t *)start, (size_t)(end - start)};
}

/* SipHash-2-4 of each argument in turn, keyed with the hash so far. A whole number counts as its decimal text, so that
 * it has the same sum whichever type a column turns it into. */
static void checksum(sqlite3_context *call, int count, sqlite3_value **values) {
    uint8_t key[crypto_shorthash_KEYBYTES] = {0}, hash[crypto_shorthash_BYTES];
    for (int i = 0; i < count; i++) {
        uint64_t bits;
        char digits[24];
        mw_bytes bytes = {(const uint8_t *)digits, 0};
        int type = sqlite3_value_type(values[i]);
        double number = type == SQLITE_FLOAT ? sqlite3_value_double(values[i]) : 0;
        if (type == SQLITE_INTEGER || (type == SQLITE_FLOAT && number == (double)sqlite3_value_int64(values[i]))) {
            bytes = decimal_text(sqlite3_value_int64(values[i]), digits + sizeof digits);
        } else if (type == SQLITE_FLOAT) {
            memcpy(&bits, &number, sizeof bits);
            mw_store_u64((uint8_t *)digits, bits);
            bytes.size = sizeof bits;
        } else if (sqlite3_value_bytes(values[i])) {
            bytes = (mw_bytes){sqlite3_value_blob(values[i]), (size_t)sqlite3_value_bytes(values[i])};
        }
        if (!bytes.data) {
            sqlite3_result_error_nomem(call);
            return;
        }
        crypto_shorthash(hash, bytes.data, bytes.size, key);
        memcpy(key, hash, sizeof hash);
    }
    sqlite3_result_int64(call, (int64_t)mw_load_u64(key));
}

bool mw_db_open(mw_db *db, const char *path, bool is_exclusive) {
    if (is_exclusive && !mw_write_behind_register(&db->files)) return mw_db_fail_for_memory(db);
    const char *vfs = is_exclusive ? db->files.name : NULL;
    if (sqlite3_open_v2(path, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs) != SQLITE_OK ||
        (is_exclusive && sqlite3_exec(db->handle, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL) != SQLITE_OK) ||
        sqlite3_create_function(db->handle, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, checksum, NULL,
                                NULL) != SQLITE_OK)
        return mw_db_fail(db);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return true;
}

/* It reads through SQLite's own descriptor, since closing another would drop this process's locks on the file. */
bool mw_db_expects_wal(const mw_db *db) {
    enum { WRITE_VERSION_OFFSET = 18, WAL_VERSION = 2 };
    sqlite3_file *file = NULL;
    uint8_t version = 0;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (file && file->pMethods) file->pMethods->xRead(file, &version, 1, WRITE_VERSION_OFFSET);
    return version == WAL_VERSION;
}

void mw_db_trust(mw_db *db) {
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
}

void mw_db_close(mw_db *db) {
    mw_backup_destroy(db->backup);
    mw_db_stop_writer(db);
    for (size_t i = 0; i < db->statements.count; i++) sqlite3_finalize(db->statements.items[i]);
    free(db->statements.items);
    sqlite3_close(db->handle);
    mw_writer_destroy(db->files.writer);
    mw_write_behind_unregister(&db->files);
    *db = (mw_db){0};
}

sqlite3_stmt *mw_db_prepare(mw_db *db, const char *sql) {
    for (size_t tried = 0; tried < db->statements.count; tried++) {
        size_t i = (db->last_statement + tried) % db->statements.count;
        sqlite3_stmt *known = db->statements.items[i];
        if (strcmp(sqlite3_sql(known), sql) != 0) continue;
        db->last_statement = i;
        sqlite3_reset(known);
        sqlite3_clear_bindings(known);
        return known;
    }
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL) != SQLITE_OK) return NULL;
    if (MW_PUSH(db->statements, statement)) return statement;
    sqlite3_finalize(statement);
    mw_db_fail_for_memory(db);
    return NULL;
}

bool mw_db_step(mw_db *db, sqlite3_stmt *statement) {
    bool ok = !db->error[0] && statement && sqlite3_step(statement) == SQLITE_DONE;
    if (!ok) mw_db_fail(db);
    sqlite3_reset(statement);
    return ok;
}

static bool run(mw_db *db, const char *sql) {
    return mw_db_step(db, mw_db_prepare(db, sql));
}

bool mw_db_begin_write(mw_db *db, int depth) {
    if (!db->writing) db->writing = run(db, "BEGIN IMMEDIATE");
    while (db->savepoints < depth && run(db, "SAVEPOINT script")) db->savepoints++;
    return !db->error[0];
}

void mw_db_finish(mw_db *db, int depth, bool keep) {
    if (db->savepoints <= depth) return;
    db->savepoints--;
    if (!keep) run(db, "ROLLBACK TO script");
    run(db, "RELEASE script");
}

bool mw_db_commit(mw_db *db) {
    if (db->writing && run(db, "COMMIT")) db->writing = false;
    return !db->error[0];
}

static int count_wal_pages(void *db, sqlite3 *handle, const char *schema, int pages) {
    (void)handle, (void)schema;
    ((mw_db *)db)->wal_pages = pages;
    return SQLITE_OK;
}

bool mw_db_start_writer(mw_db *db, bool has_thread, FILE *marker) {
    db->files.writer = mw_writer_create(has_thread, marker);
    if (!db->files.writer) return mw_db_fail_for_memory(db);
    sqlite3_wal_hook(db->handle, count_wal_pages, db); /* which replaces SQLite's automatic checkpoints */
    return true;
}

mw_writer_status mw_db_poll_writer(mw_db *db) {
    mw_writer_status status = mw_writer_poll(db->files.writer);
    if (!status.failure) return status;
    mw_describe_db_error(sqlite3_errstr(status.failure), status.cause, db->error);
    db->error_code = status.failure;
    return status;
}

void mw_db_stop_writer(mw_db *db) {
    if (!db->files.writer) return;
    if (mw_writer_drain(db->files.writer)) {
        mw_writer_destroy(db->files.writer);
        db->files.writer = NULL;
        return;
    }
    /* SQLite may believe in a checkpoint that never reached the disk, and would then delete the -wal file. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

bool mw_db_copy_from(mw_db *db, const char *path) {
    sqlite3 *source = NULL;
    bool opened = sqlite3_open_v2(path, &source, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK;
    sqlite3_backup *copy = opened ? sqlite3_backup_init(db->handle, "main", source, "main") : NULL;
    bool ok = copy && sqlite3_backup_step(copy, -1) == SQLITE_DONE;
    sqlite3_backup_finish(copy);
    sqlite3_close(source);
    return ok || mw_db_fail(db);
}
