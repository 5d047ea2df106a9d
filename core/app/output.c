/* A queue of lines for standard output and error, and the thread that writes them. A write to a pipe or terminal that
 * nobody reads blocks, and the descriptor cannot be made non-blocking, since other processes share it. */
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "app/app.h"
#include "os/process.h"
#include "os/thread.h"

#define MAX_QUEUED_BYTES (4UL << 20)
#define FLUSH_WAIT_MS 1000

typedef struct line {
    struct line *next;
    int descriptor;
    size_t size;
    char text[];
} line;

static mw_monitor *lock;
static line *oldest; /* those before `unwritten` are done. The thread frees none, so it needs no heap of its own */
static line *unwritten, *newest;
static size_t queued_bytes;

static void *write_lines(void *unused) {
    mw_monitor_lock(lock);
    while (true) {
        while (!unwritten) mw_monitor_wait(lock);
        const line *item = unwritten;
        mw_monitor_unlock(lock);
        mw_process_write(item->descriptor, item->text, item->size);
        mw_monitor_lock(lock);
        queued_bytes -= item->size;
        unwritten = item->next;
        mw_monitor_notify(lock);
    }
    return unused;
}

/* With the lock held. */
static void free_written(void) {
    for (line *next; oldest != unwritten; oldest = next) {
        next = oldest->next;
        free(oldest);
    }
}

static int output_write(lua_State *L) {
    int descriptor = (int)luaL_checkinteger(L, 1);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    mw_monitor_lock(lock);
    free_written();
    line *item = queued_bytes + size <= MAX_QUEUED_BYTES ? malloc(sizeof *item + size) : NULL;
    if (item) {
        *item = (line){.descriptor = descriptor, .size = size};
        memcpy(item->text, text, size);
        if (oldest) newest->next = item;
        else oldest = unwritten = item;
        newest = item;
        queued_bytes += size;
        mw_monitor_notify(lock);
    }
    mw_monitor_unlock(lock);
    lua_pushboolean(L, item != NULL);
    return 1;
}

/* Gives up once no line has left for a second. */
static int output_flush(lua_State *L) {
    (void)L;
    mw_monitor_lock(lock);
    while (unwritten && mw_monitor_wait_ms(lock, FLUSH_WAIT_MS)) continue;
    free_written();
    mw_monitor_unlock(lock);
    return 0;
}

int luaopen_moonwire_output(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", output_write}, {"flush", output_flush}, {NULL, NULL}};
    lock = mw_monitor_create();
    mw_thread *thread = lock ? mw_thread_start(write_lines, NULL) : NULL;
    if (!thread) return luaL_error(L, "cannot start a thread for the log");
    mw_thread_detach(thread);
    luaL_newlib(L, functions);
    return 1;
}
