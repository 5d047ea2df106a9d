/* Puts SQLite's failures into words, with the system's reason if there is one. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MW_DB_ERROR_BYTES 160

/* `cause` is the system's error number, or 0. */
static inline void mw_describe_db_error(const char *message, int cause, char out[MW_DB_ERROR_BYTES]) {
    (void)snprintf(out, MW_DB_ERROR_BYTES, "%s%s%s", message, cause ? ": " : "", cause ? strerror(cause) : "");
}

/* Describes a connection's last failure. */
static inline void mw_describe_sqlite_error(sqlite3 *handle, char out[MW_DB_ERROR_BYTES]) {
    int code = sqlite3_errcode(handle);
    bool has_cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    mw_describe_db_error(sqlite3_errmsg(handle), has_cause ? sqlite3_system_errno(handle) : 0, out);
}
