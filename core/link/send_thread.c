#include "link/send_thread.h"

#include <stdlib.h>

#include "base/limits.h"
#include "os/thread.h"
#include "wire/bytes.h"

#define SMALL_LOAD_BYTES (32 * MW_KIB)

/* In a load, each datagram's bytes follow one of these, which is not aligned. */
typedef struct {
    mw_socket *socket;
    mw_endpoints to;
    size_t size;
} header;

/* The buffers change places, and keep their memory. */
struct mw_send_thread {
    mw_thread *thread;
    mw_buf added;        /* the owner's */
    mw_buf sending;      /* the thread's */
    mw_monitor *monitor; /* guards the rest */
    mw_buf waiting;
    bool is_sending, is_stopping;
};

static void exchange(mw_buf *full, mw_buf *spent) {
    mw_buf empty = {spent->data, 0, spent->capacity};
    *spent = *full;
    *full = empty;
}

static void send_all(mw_bytes load) {
    mw_socket *last = NULL;
    header next;
    for (size_t at = 0; at < load.size; at += sizeof next + next.size) {
        memcpy(&next, load.data + at, sizeof next);
        if (last && last != next.socket) mw_socket_flush(last);
        last = next.socket;
        mw_socket_send(next.socket, &next.to, load.data + at + sizeof next, next.size);
    }
    mw_socket_flush(last);
}

static void *run(void *context) {
    mw_send_thread *self = context;
    mw_monitor_lock(self->monitor);
    while (self->waiting.size || !self->is_stopping) {
        if (!self->waiting.size) {
            mw_monitor_wait(self->monitor);
            continue;
        }
        exchange(&self->waiting, &self->sending);
        self->is_sending = true;
        mw_monitor_unlock(self->monitor);
        mw_monitor_notify(self->monitor);
        send_all(mw_buf_bytes(&self->sending));
        mw_monitor_lock(self->monitor);
        self->is_sending = false;
    }
    mw_monitor_unlock(self->monitor);
    return NULL;
}

static void destroy(mw_send_thread *self) {
    mw_monitor_destroy(self->monitor);
    mw_buf_free(&self->added);
    mw_buf_free(&self->waiting);
    mw_buf_free(&self->sending);
    free(self);
}

mw_send_thread *mw_send_thread_start(void) {
    mw_send_thread *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->monitor = mw_monitor_create();
    self->thread = self->monitor ? mw_thread_start(run, self) : NULL;
    if (self->thread) return self;
    destroy(self);
    return NULL;
}

void mw_send_thread_stop(mw_send_thread *self) {
    if (!self) return;
    mw_send_thread_hand_over(self);
    mw_monitor_lock(self->monitor);
    self->is_stopping = true;
    mw_monitor_notify(self->monitor);
    mw_monitor_unlock(self->monitor);
    mw_thread_join(self->thread);
    destroy(self);
}

void mw_send_thread_add(mw_send_thread *self, mw_socket *socket, const mw_endpoints *to, const void *data,
                        size_t size) {
    uint8_t *out = mw_buf_extend(&self->added, sizeof(header) + size);
    if (!out) return;
    memcpy(out, &(header){socket, *to, size}, sizeof(header));
    memcpy(out + sizeof(header), data, size);
}

void mw_send_thread_hand_over(mw_send_thread *self) {
    mw_monitor_lock(self->monitor);
    while (self->waiting.size > SMALL_LOAD_BYTES) mw_monitor_wait(self->monitor);
    if (self->waiting.size) mw_write_raw(&self->waiting, mw_buf_bytes(&self->added));
    else exchange(&self->added, &self->waiting);
    self->added = (mw_buf){self->added.data, 0, self->added.capacity};
    mw_monitor_unlock(self->monitor);
    mw_monitor_notify(self->monitor);
}

bool mw_send_thread_is_idle(mw_send_thread *self) {
    mw_monitor_lock(self->monitor);
    bool is_idle = !self->waiting.size && !self->is_sending;
    mw_monitor_unlock(self->monitor);
    return is_idle;
}
