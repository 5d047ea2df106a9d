/* A node's SQLite database. It only carries statements and keeps their transactions in step with the
 * scripts'; lua/moonwire/node/store has the tables and what they mean.
 *
 * Its statements can call checksum(...), which gives a 64-bit hash of its arguments.
 *
 * Writes gather in one open transaction until mw_db_commit. A write that fails, for whatever reason,
 * sticks in `error` and nothing more is committed: SQLite may have rolled back more than that write. */
#pragma once

#include <sqlite3.h>

#include "base/vec.h"
#include "store/backup.h"
#include "store/errors.h"
#include "store/write_behind.h"

/* A zeroed one is closed, and every function but mw_db_prepare takes that. */
typedef struct {
    sqlite3 *handle;
    MW_VEC(sqlite3_stmt *) statements;
    size_t last_statement;         /* the one that was last asked for, and is likely to be next */
    bool can_rewrite;              /* the SQL functions of rewrite.c are defined */
    bool writing;                  /* the transaction is open */
    int savepoints;                /* inside it: one for each script transaction that was open at the last write */
    char error[MW_DB_ERROR_BYTES]; /* empty while all is well */
    int error_code;                /* SQLite's, for `error` */

    mw_write_behind files; /* registered if the database is exclusive */
    int wal_pages;         /* in the -wal file, counted while there is a writer */
    mw_backup *backup;     /* the latest */
} mw_db;

/* Opens a file, which must exist, or ":memory:". Until mw_db_trust, closing it changes nothing on disk.
 * An exclusive database keeps every other process out, and can have a writer. */
bool mw_db_open(mw_db *db, const char *path, bool is_exclusive);
void mw_db_trust(mw_db *db);
/* Whether the file's own header, whatever lies beside it, says that it is written through a -wal file. */
bool mw_db_expects_wal(const mw_db *db);
/* Drops what is not committed, and forgets a failure. */
void mw_db_close(mw_db *db);

/* A statement that the database owns, reset and with nothing bound; NULL if SQLite refuses it. */
sqlite3_stmt *mw_db_prepare(mw_db *db, const char *sql);

/* Has SQLite's last failure stick, unless one does already. Returns false. */
bool mw_db_fail(mw_db *db);
bool mw_db_fail_for_memory(mw_db *db);

/* Comes before a write that is made with `depth` script transactions open. */
bool mw_db_begin_write(mw_db *db, int depth);
/* Runs a statement that writes. */
bool mw_db_step(mw_db *db, sqlite3_stmt *statement);
/* A script transaction has ended, leaving `depth` open. */
void mw_db_finish(mw_db *db, int depth, bool keep);
/* No script transaction may be open. After true, all that was written is synced to the disk, or else is in the
 * writer's queue. */
bool mw_db_commit(mw_db *db);

/* From now on a writer (writer.h) performs the writes and syncs, and the caller must make the checkpoints. */
bool mw_db_start_writer(mw_db *db, bool has_thread, FILE *marker);
/* Says how far the writer has got. If it has failed, that failure sticks in `error`. */
mw_writer_status mw_db_poll_writer(mw_db *db);
/* Waits for the writer and ends it. One that has failed is kept, so that nothing more reaches the disk. */
void mw_db_stop_writer(mw_db *db);

/* Replaces the contents with those of another file. */
bool mw_db_copy_from(mw_db *db, const char *path);
