#include "store/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "os/thread.h"

/* SQLite writes a page at a time. Adjacent pages are joined into writes of up to this size. */
#define MAX_WRITE_BYTES (64 * MW_KIB)

typedef struct operation {
    enum { WRITE, TRUNCATE, SYNC, FINISH_COMMIT } kind;
    sqlite3_file *file;
    int64_t number; /* in the order of the kinds: the offset, the new size, SQLite's flags, or the commit */
    mw_buf data;
    struct operation *next;
} operation;

struct mw_writer {
    mw_thread *thread;
    FILE *marker;

    /* Only the node's thread uses these. */
    operation *first, *last; /* all that were submitted and are not freed yet */
    operation *last_run;     /* it and all after it are on one file; NULL if the list is empty */
    operation *growing;      /* a write that is not submitted yet, because the next may continue it */
    size_t queued_bytes;
    uint64_t waited_ns;

    /* The monitor guards the rest, and each operation's `next`. */
    mw_monitor *monitor;
    operation *undone; /* the first that has not been performed, or NULL */
    uint64_t synced;
    int failure, cause;
    bool is_stopping;
};

/* The writer's side */

static int perform(const mw_writer *writer, const operation *op) {
    sqlite3_file *file = op->file;
    switch (op->kind) {
    case WRITE: return file->pMethods->xWrite(file, op->data.data, (int)op->data.size, op->number);
    case TRUNCATE: return file->pMethods->xTruncate(file, op->number);
    case SYNC: return file->pMethods->xSync(file, (int)op->number);
    case FINISH_COMMIT: break;
    }
    /* The marker is only a check, so the commit stands even if the marker cannot be written. */
    if (fseek(writer->marker, 0, SEEK_SET) == 0 && fwrite(op->data.data, op->data.size, 1, writer->marker))
        (void)fflush(writer->marker);
    return SQLITE_OK;
}

/* Call it with the lock, which it gives up while the disk works. False if there is nothing to perform. */
static bool perform_next(mw_writer *writer) {
    const operation *op = writer->undone;
    if (!op || writer->failure) return false;
    mw_monitor_unlock(writer->monitor);
    errno = 0;
    int result = perform(writer, op), cause = errno;
    mw_monitor_lock(writer->monitor);
    if (result != SQLITE_OK) {
        writer->failure = result;
        writer->cause = cause;
    } else {
        if (op->kind == FINISH_COMMIT) writer->synced = (uint64_t)op->number;
        writer->undone = op->next;
    }
    mw_monitor_notify(writer->monitor);
    return true;
}

static void *run(void *context) {
    mw_writer *writer = context;
    mw_monitor_lock(writer->monitor);
    while (!writer->is_stopping) {
        if (!perform_next(writer)) mw_monitor_wait(writer->monitor);
    }
    mw_monitor_unlock(writer->monitor);
    return NULL;
}

/* The node's side */

static void free_operation(mw_writer *writer, operation *op) {
    if (!op) return;
    if (op->kind == WRITE) writer->queued_bytes -= op->data.size;
    mw_buf_free(&op->data);
    free(op);
}

static void free_until(mw_writer *writer, const operation *end) {
    while (writer->first != end) {
        operation *op = writer->first;
        writer->first = op->next;
        if (writer->last_run == op) writer->last_run = op->next;
        free_operation(writer, op);
    }
}

mw_writer *mw_writer_create(bool has_thread, FILE *marker) {
    mw_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        (void)fclose(marker);
        return NULL;
    }
    writer->marker = marker;
    writer->monitor = mw_monitor_create();
    if (writer->monitor && has_thread) writer->thread = mw_thread_start(run, writer);
    if (writer->monitor && (writer->thread || !has_thread)) return writer;
    mw_writer_destroy(writer);
    return NULL;
}

void mw_writer_destroy(mw_writer *writer) {
    if (!writer) return;
    if (writer->thread) {
        mw_monitor_lock(writer->monitor);
        writer->is_stopping = true;
        mw_monitor_notify(writer->monitor);
        mw_monitor_unlock(writer->monitor);
        mw_thread_join(writer->thread);
    }
    free_until(writer, NULL);
    free_operation(writer, writer->growing);
    mw_monitor_destroy(writer->monitor);
    (void)fclose(writer->marker);
    free(writer);
}

mw_writer_status mw_writer_poll(mw_writer *writer) {
    mw_monitor_lock(writer->monitor);
    const operation *undone = writer->undone;
    mw_writer_status status = {writer->synced, 0, writer->waited_ns, writer->failure, writer->cause};
    mw_monitor_unlock(writer->monitor);
    free_until(writer, undone);
    status.queued_bytes = writer->queued_bytes;
    return status;
}

/* Hands the growing operation to the writer. False if the writer has failed. */
static bool submit(mw_writer *writer) {
    operation *op = writer->growing;
    writer->growing = NULL;
    mw_monitor_lock(writer->monitor);
    if (op) {
        if (!writer->last_run || writer->last_run->file != op->file) writer->last_run = op;
        *(writer->first ? &writer->last->next : &writer->first) = op;
        writer->last = op;
        if (!writer->undone) writer->undone = op;
        mw_monitor_notify(writer->monitor);
    }
    bool ok = !writer->failure;
    mw_monitor_unlock(writer->monitor);
    return ok;
}

/* SQLite cannot be told which of its writes are lost, so a shortage of memory fails the whole writer. */
static bool fail_for_memory(mw_writer *writer) {
    mw_monitor_lock(writer->monitor);
    if (!writer->failure) writer->failure = SQLITE_NOMEM;
    mw_monitor_unlock(writer->monitor);
    return false;
}

/* It frees the operations that are done, because each read looks through the whole list, and a long transaction makes
 * thousands between two ticks. */
static bool begin_operation(mw_writer *writer, operation op) {
    if (!submit(writer) || mw_writer_poll(writer).failure) return false;
    writer->growing = malloc(sizeof op);
    if (!writer->growing) return fail_for_memory(writer);
    *writer->growing = op;
    return true;
}

/* Waits until one more operation is done. False if there is none, or the writer has failed. */
static bool await_next(mw_writer *writer) {
    mw_monitor_lock(writer->monitor);
    const operation *op = writer->undone;
    while (op && writer->undone == op && !writer->failure) {
        if (writer->thread) mw_monitor_wait(writer->monitor);
        else perform_next(writer);
    }
    bool is_done = writer->undone != op;
    mw_monitor_unlock(writer->monitor);
    return is_done;
}

static void await_room(mw_writer *writer) {
    if (writer->queued_bytes < MW_MAX_UNWRITTEN_BYTES) return;
    uint64_t started_ns = mw_monotonic_ns();
    while (mw_writer_poll(writer).queued_bytes >= MW_MAX_UNWRITTEN_BYTES && await_next(writer)) {}
    writer->waited_ns += mw_monotonic_ns() - started_ns;
}

/* A buffer that has nearly reached the limit is not enlarged, since that would copy all of it for a page or two. */
static bool has_room(const mw_buf *data, size_t more) {
    size_t most = data->capacity > MAX_WRITE_BYTES / 2 ? data->capacity : MAX_WRITE_BYTES;
    return data->size + more <= most && data->size + more <= MAX_WRITE_BYTES;
}

bool mw_writer_write(mw_writer *writer, sqlite3_file *file, mw_bytes data, int64_t offset) {
    await_room(writer);
    const operation *last = writer->growing;
    bool continues = last && last->file == file && last->number + (int64_t)last->data.size == offset &&
                     has_room(&last->data, data.size);
    if (!continues && !begin_operation(writer, (operation){WRITE, file, offset})) return false;
    mw_write_raw(&writer->growing->data, data);
    if (writer->growing->data.failed) return fail_for_memory(writer);
    writer->queued_bytes += data.size;
    return true;
}

bool mw_writer_truncate(mw_writer *writer, sqlite3_file *file, int64_t size) {
    return begin_operation(writer, (operation){TRUNCATE, file, size}) && submit(writer);
}

bool mw_writer_sync(mw_writer *writer, sqlite3_file *file, int flags) {
    return begin_operation(writer, (operation){SYNC, file, flags}) && submit(writer);
}

bool mw_writer_finish_commit(mw_writer *writer, uint64_t commit, mw_bytes text) {
    if (!begin_operation(writer, (operation){FINISH_COMMIT, NULL, (int64_t)commit})) return false;
    mw_write_raw(&writer->growing->data, text);
    return submit(writer);
}

static void overlay_one(const operation *op, const sqlite3_file *file, uint8_t *data, size_t size, int64_t offset) {
    if (op->file != file || (op->kind != WRITE && op->kind != TRUNCATE)) return;
    int64_t start = op->number > offset ? op->number : offset, end = offset + (int64_t)size;
    if (op->kind == WRITE && op->number + (int64_t)op->data.size < end) end = op->number + (int64_t)op->data.size;
    if (start >= end) return;
    if (op->kind == WRITE) memcpy(data + (start - offset), op->data.data + (start - op->number), (size_t)(end - start));
    else memset(data + (start - offset), 0, (size_t)(end - start));
}

/* An operation stays in the list until the node's thread frees it. So this also mends a read that the writer's write of
 * the same bytes has torn. */
void mw_writer_overlay(const mw_writer *writer, const sqlite3_file *file, uint8_t *data, size_t size, int64_t offset) {
    /* A checkpoint reads the -wal file while it queues thousands of writes to the other, which are skipped at once. */
    const operation *end = writer->last_run && writer->last_run->file != file ? writer->last_run : NULL;
    for (const operation *op = writer->first; op != end; op = op->next) overlay_one(op, file, data, size, offset);
    if (writer->growing) overlay_one(writer->growing, file, data, size, offset);
}

bool mw_writer_drain(mw_writer *writer) {
    submit(writer);
    while (await_next(writer)) {}
    return !mw_writer_poll(writer).failure;
}

void mw_writer_work(mw_writer *writer, size_t count) {
    while (count-- && await_next(writer)) {}
}
