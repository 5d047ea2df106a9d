/* The writer: a queue of operations on a database's files, and the thread that performs them in order.
 *
 * Since the order is kept, the disk is always in a state that SQLite would have left after a crash. For the same reason
 * the writer performs nothing more once an operation has failed.
 *
 * Only the node's thread calls these functions, and only that thread changes or frees an operation. So it can read
 * the queue without a lock. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "wire/bytes.h"

typedef struct mw_writer mw_writer;

/* Without a thread, operations are performed only by mw_writer_work, and when the caller must wait for them.
 * The writer takes `marker`, which is the file for mw_writer_finish_commit, even on failure. */
mw_writer *mw_writer_create(bool has_thread, FILE *marker);
/* Drops what is still queued. NULL is ignored. */
void mw_writer_destroy(mw_writer *writer);

/* These queue an operation, and return false if the writer has failed. A write first waits until the queue has room. */
bool mw_writer_write(mw_writer *writer, sqlite3_file *file, mw_bytes data, int64_t offset);
bool mw_writer_truncate(mw_writer *writer, sqlite3_file *file, int64_t size);
bool mw_writer_sync(mw_writer *writer, sqlite3_file *file, int flags);
/* Once all that was queued before is done, overwrites the marker file with `text`, and counts the commit as synced. */
bool mw_writer_finish_commit(mw_writer *writer, uint64_t commit, mw_bytes text);

/* Brings bytes that were just read from a file up to date with the writes that are still queued for it. */
void mw_writer_overlay(const mw_writer *writer, const sqlite3_file *file, uint8_t *data, size_t size, int64_t offset);

typedef struct {
    uint64_t synced;     /* the last commit that is on the disk */
    size_t queued_bytes; /* of the writes that are not done */
    uint64_t waited_ns;  /* for room in the queue, since the start */
    int failure;         /* SQLite's code for the operation that failed, or 0 */
    int cause;           /* the system's error number for it, or 0 */
} mw_writer_status;

/* Frees the operations that are done, and says how far the writer has got. */
mw_writer_status mw_writer_poll(mw_writer *writer);
/* Waits until everything is done, and returns false if the writer fails instead. */
bool mw_writer_drain(mw_writer *writer);
/* For a writer without a thread: performs up to this many operations. */
void mw_writer_work(mw_writer *writer, size_t count);
