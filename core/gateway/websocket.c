#include "gateway/websocket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <wslay/wslay.h>

#include "gateway/limits.h"

#define REFUSED_STATUS 4000 /* the first that an application may use */

struct mw_websocket {
    int descriptor;
    wslay_event_context_ptr frames;
    mw_websocket_fn *on_message;
    void *context;
    mw_reader unread;  /* during a read */
    unsigned messages; /* in this read */
    mw_buf unsent;     /* whole frames, so that a flush is one system call */
};

static ssize_t give_unread(wslay_event_context_ptr frames, uint8_t *out, size_t size, int flags, void *context) {
    (void)flags;
    mw_reader *unread = &((mw_websocket *)context)->unread;
    if (!unread->left) {
        wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    mw_bytes part = mw_read_raw(unread, size < unread->left ? size : unread->left);
    memcpy(out, part.data, part.size);
    return (ssize_t)part.size;
}

static ssize_t take_unsent(wslay_event_context_ptr frames, const uint8_t *data, size_t size, int flags, void *context) {
    (void)frames, (void)flags;
    mw_write_raw(&((mw_websocket *)context)->unsent, (mw_bytes){data, size});
    return (ssize_t)size;
}

static void take_message(wslay_event_context_ptr frames, const struct wslay_event_on_msg_recv_arg *message,
                         void *context) {
    (void)frames;
    mw_websocket *self = context;
    if (++self->messages > MW_WEB_MESSAGES_PER_READ || wslay_is_ctrl_frame(message->opcode)) return;
    self->on_message(self->context, (mw_bytes){message->msg, message->msg_length}, message->opcode == WSLAY_TEXT_FRAME);
}

mw_websocket *mw_websocket_open(int descriptor, mw_websocket_fn *on_message, void *context) {
    static const struct wslay_event_callbacks callbacks = {give_unread, take_unsent,
                                                           .on_msg_recv_callback = take_message};
    mw_websocket *self = malloc(sizeof *self);
    if (self) *self = (mw_websocket){descriptor, .on_message = on_message, .context = context};
    if (!self || wslay_event_context_server_init(&self->frames, &callbacks, self) != 0) {
        free(self);
        return NULL;
    }
    wslay_event_config_set_max_recv_msg_length(self->frames, MW_MAX_DATAGRAM_BYTES);
    (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    (void)setsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &(int){MW_WEB_BACKLOG_BYTES}, sizeof(int));
    return self;
}

void mw_websocket_close(mw_websocket *self, const char *reason) {
    wslay_event_queue_close(self->frames, REFUSED_STATUS, (const uint8_t *)reason, strlen(reason));
    wslay_event_send(self->frames);
    mw_websocket_flush(self);
    wslay_event_context_free(self->frames);
    mw_buf_free(&self->unsent);
    free(self);
}

/* wslay answers each ping by itself, so one who pings and does not read could make `unsent` grow. */
bool mw_websocket_read(mw_websocket *self) {
    uint8_t data[MW_WEB_READ_BYTES];
    ssize_t size = recv(self->descriptor, data, sizeof data, MSG_DONTWAIT);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    self->unread = mw_reader_of((mw_bytes){data, (size_t)size});
    self->messages = 0;
    bool is_sound = wslay_event_recv(self->frames) == 0 && wslay_event_send(self->frames) == 0;
    self->unread = (mw_reader){0};
    return is_sound && wslay_event_want_read(self->frames) && self->messages <= MW_WEB_MESSAGES_PER_READ &&
           !self->unsent.failed && self->unsent.size < 2 * MW_WEB_BACKLOG_BYTES;
}

static void queue(mw_websocket *self, uint8_t opcode, mw_bytes message) {
    if (self->unsent.size >= MW_WEB_BACKLOG_BYTES) return;
    wslay_event_queue_msg(self->frames, &(struct wslay_event_msg){opcode, message.data, message.size});
    wslay_event_send(self->frames);
}

void mw_websocket_send(mw_websocket *self, mw_bytes message, bool is_text) {
    queue(self, is_text ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME, message);
}

void mw_websocket_ping(mw_websocket *self) {
    queue(self, WSLAY_PING, mw_bytes_of(""));
}

/* A frame that was cut short for lack of memory must not leave. The next read ends the connection. */
bool mw_websocket_flush(mw_websocket *self) {
    mw_buf *unsent = &self->unsent;
    if (!unsent->size || unsent->failed) return !unsent->failed;
    ssize_t sent = send(self->descriptor, unsent->data, unsent->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent <= 0) return false;
    unsent->size -= (size_t)sent;
    memmove(unsent->data, unsent->data + sent, unsent->size);
    return !unsent->size;
}
