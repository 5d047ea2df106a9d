/* A queue of lines for standard output and error, and the thread that writes them. A write to a pipe or terminal that
 * nobody reads blocks, and the descriptor cannot be made non-blocking, since other processes share it. */
#include <errno.h>
#include <lauxlib.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "app/app.h"
#include "os/thread.h"

#define MAX_QUEUED_BYTES (4UL << 20)

typedef struct line {
    struct line *next;
    int descriptor;
    size_t size;
    char text[];
} line;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static line *oldest; /* those before `unwritten` are done. The thread frees none, so it needs no heap of its own */
static line *unwritten, *newest;
static size_t queued_bytes;

static void write_line(const line *item) {
    for (size_t done = 0; done < item->size;) {
        ssize_t count = write(item->descriptor, item->text + done, item->size - done);
        if (count >= 0) done += (size_t)count;
        else if (errno == EAGAIN) poll(&(struct pollfd){item->descriptor, POLLOUT}, 1, -1);
        else if (errno != EINTR) return;
    }
}

static void *write_lines(void *unused) {
    pthread_mutex_lock(&lock);
    while (true) {
        while (!unwritten) pthread_cond_wait(&changed, &lock);
        const line *item = unwritten;
        pthread_mutex_unlock(&lock);
        write_line(item);
        pthread_mutex_lock(&lock);
        queued_bytes -= item->size;
        unwritten = item->next;
        pthread_cond_broadcast(&changed);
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
    pthread_mutex_lock(&lock);
    free_written();
    line *item = queued_bytes + size <= MAX_QUEUED_BYTES ? malloc(sizeof *item + size) : NULL;
    if (item) {
        *item = (line){.descriptor = descriptor, .size = size};
        memcpy(item->text, text, size);
        if (oldest) newest->next = item;
        else oldest = unwritten = item;
        newest = item;
        queued_bytes += size;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    lua_pushboolean(L, item != NULL);
    return 1;
}

/* Gives up once no line has left for a second. */
static int output_flush(lua_State *L) {
    (void)L;
    pthread_mutex_lock(&lock);
    for (int status = 0; unwritten && status == 0;) {
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec++;
        status = pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline);
    }
    free_written();
    pthread_mutex_unlock(&lock);
    return 0;
}

int luaopen_moonwire_output(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", output_write}, {"flush", output_flush}, {NULL, NULL}};
    mw_thread *thread = mw_thread_start(write_lines, NULL);
    if (!thread) return luaL_error(L, "cannot start a thread for the log");
    mw_thread_detach(thread);
    luaL_newlib(L, functions);
    return 1;
}
