/* An SQLite VFS that hands the writes and syncs of a database and its -wal file to a writer (writer.h), and returns at
 * once. Reads see those writes. So SQLite does its work on the node's thread, and never waits there for a write.
 *
 * It offers no shared memory, so its connection must use the exclusive locking mode. */
#pragma once

#include "store/writer.h"

typedef struct {
    sqlite3_vfs vfs; /* first, so that SQLite's pointer leads to the rest */
    sqlite3_vfs *real;
    char name[32];
    mw_writer *writer; /* while this is NULL, each operation is performed at once */
} mw_write_behind;

/* Registers it under `name`, over SQLite's default VFS. It must not move until it is unregistered. */
bool mw_write_behind_register(mw_write_behind *self);
/* No connection may still use it. One that is zeroed is ignored. */
void mw_write_behind_unregister(mw_write_behind *self);
