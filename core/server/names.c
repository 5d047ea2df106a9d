#include "server/names.h"

#include <inttypes.h>
#include <stdio.h>

static const char query[] = "SELECT name FROM accounts WHERE id = ? AND checksum = checksum(id, key, name, roles)";

const char *mw_names_put(mw_names *names, uint32_t id, const char *name) {
    mw_cached_name *cached = &names->cache[id % MW_CACHED_NAMES];
    cached->id = id;
    (void)snprintf(cached->text, sizeof cached->text, "%s", name);
    return cached->text;
}

const char *mw_names_find(void *context, uint32_t id) {
    mw_names *names = context;
    mw_cached_name *cached = &names->cache[id % MW_CACHED_NAMES];
    if (cached->id == id) return cached->text;

    sqlite3 *handle = names->db->handle;
    sqlite3_stmt *statement = handle ? mw_db_prepare(names->db, query) : NULL;
    if (statement) sqlite3_bind_int64(statement, 1, id);
    const char *name = NULL;
    if (statement && sqlite3_step(statement) == SQLITE_ROW) name = (const char *)sqlite3_column_text(statement, 0);
    if (name) {
        name = mw_names_put(names, id, name);
    } else if (!handle || sqlite3_errcode(handle) != SQLITE_NOMEM) {
        cached->id = 0;
        (void)snprintf(cached->text, sizeof cached->text, "#%" PRIu32, id);
        name = cached->text;
    }
    /* A read that fails can end the open transaction, and so lose writes. */
    if (names->db->writing && sqlite3_get_autocommit(handle)) mw_db_fail(names->db);
    sqlite3_reset(statement);
    return name;
}
