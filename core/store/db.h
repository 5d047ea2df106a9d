/* A node's SQLite database. It only carries statements and keeps their transactions in step with the
 * scripts'; lua/moonwire/store has the tables and what they mean.
 *
 * Its statements can call checksum(...), which gives a 64-bit hash of its arguments.
 *
 * Writes gather in one open transaction until mw_db_commit. A write that fails, for whatever reason,
 * sticks in `error` and nothing more is committed: SQLite may have rolled back more than that write. */
#pragma once

#include <sqlite3.h>

#include "base/vec.h"
#include "wire/bytes.h"

/* A zeroed one is closed, and every function but mw_db_prepare takes that. */
typedef struct {
    sqlite3 *handle;
    MW_VEC(sqlite3_stmt *) statements;
    bool writing;    /* the transaction is open */
    int savepoints;  /* inside it: one for each script transaction that was open at the last write */
    char error[160]; /* empty while all is well */
    int error_code;  /* SQLite's, for `error` */
} mw_db;

/* Opens a file, which must exist, or ":memory:". Until mw_db_trust, closing it changes nothing on disk. */
bool mw_db_open(mw_db *db, const char *path);
void mw_db_trust(mw_db *db);
/* Whether the file's own header, whatever lies beside it, says that it is written through a -wal file. */
bool mw_db_expects_wal(const mw_db *db);
/* Drops what is not committed, and forgets a failure. */
void mw_db_close(mw_db *db);

/* A statement that the database owns, reset and with nothing bound; NULL if SQLite refuses it. */
sqlite3_stmt *mw_db_prepare(mw_db *db, const char *sql);
/* SQLite's last complaint, with the system's reason if there is one. */
void mw_db_describe(const mw_db *db, char *out, size_t size);

/* Has SQLite's last failure stick, unless one does already. Returns false. */
bool mw_db_fail(mw_db *db);
bool mw_db_fail_for_memory(mw_db *db);
/* Undoes all that is not committed, and forgets a failure. No script transaction may be open. */
void mw_db_roll_back(mw_db *db);

/* Comes before a write that is made with `depth` script transactions open. */
bool mw_db_begin_write(mw_db *db, int depth);
/* Runs a statement that writes. */
bool mw_db_step(mw_db *db, sqlite3_stmt *statement);
/* A script transaction has ended, leaving `depth` open. */
void mw_db_finish(mw_db *db, int depth, bool keep);
/* No script transaction may be open. After true, all that was written is synced to the disk. */
bool mw_db_commit(mw_db *db);

/* Replaces the contents with those of another file. */
bool mw_db_copy_from(mw_db *db, const char *path);
