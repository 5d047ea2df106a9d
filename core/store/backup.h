/* Writes a compact copy of a database, and gives it its name only once it is whole and on the disk. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

typedef struct mw_backup mw_backup;

typedef struct {
    const char *target;    /* the copy's name; a file that has it is never overwritten */
    const char *temporary; /* the copy's name while it is being written */
    const char *folder;    /* of both */
} mw_backup_paths;

/* Copies a database, which must have no transaction open. NULL means that there is no memory, or no room for a thread.
 *
 * With `on_thread`, a thread reads the database's own file and ignores its -wal file. That file must not change until
 * the backup is done. Otherwise the copy is made through `database` before this returns. */
mw_backup *mw_backup_start(sqlite3 *database, mw_backup_paths paths, bool on_thread);
bool mw_backup_is_done(const mw_backup *backup);
/* Waits for its end, and returns why it failed, or NULL. The text lasts as long as the backup. */
const char *mw_backup_wait(mw_backup *backup);
/* Waits for its end first. NULL is ignored. */
void mw_backup_destroy(mw_backup *backup);
