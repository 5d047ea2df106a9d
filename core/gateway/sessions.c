#include "gateway/sessions.h"

#include <stdlib.h>
#include <unistd.h>

#include "gateway/limits.h"
#include "gateway/rtc.h"
#include "os/clock.h"

#define PING_MS 15000
#define HANDSHAKE_POLL_NS (4 * MW_NS_PER_MS)

/* After a stall, the user must get its turn to confirm the sessions before they are taken to have lapsed. */
#define MOST_ELAPSED_MS 1000

static void note_unsent(mw_session *session) {
    if (!session->has_unsent) session->has_unsent = MW_PUSH(session->gateway->unsent, session->route.call);
}

void mw_session_tell(mw_session *session, mw_bytes text) {
    mw_websocket_send(session->websocket, text, true);
    note_unsent(session);
}

/* The room in `ended` was reserved when the session began. */
void mw_session_end(mw_session *session, const char *reason) {
    mw_gateway *gateway = session->gateway;
    mw_rtc_forget(session);
    epoll_ctl(gateway->epoll, EPOLL_CTL_DEL, session->descriptor, NULL);
    mw_websocket_close(session->websocket, reason);
    mw_map_remove(&gateway->sessions, session->route.call);
    gateway->ended.items[gateway->ended.count++] = session->route.call;
    free(session);
}

static void take_message(void *context, mw_bytes message, bool is_text) {
    mw_session *session = context;
    if (is_text) session->wants_rtc = mw_bytes_equal(message, mw_bytes_of("rtc"));
    else mw_session_deliver(session, message);
}

mw_session *mw_gateway_adopt(mw_gateway *self, int descriptor, const mw_address *origin) {
    size_t most = self->sessions.count + 1;
    bool has_room = MW_RESERVE(self->ended, self->ended.count + most) && MW_RESERVE(self->ready, most + 2);
    mw_session *session = has_room ? malloc(sizeof *session) : NULL;
    if (!session) return NULL;
    if (!self->sessions.count) self->tended_ns = mw_monotonic_ns();
    *session = (mw_session){self, {{*origin}, ++self->last_id}, descriptor, .lease_ms = MW_WEB_LEASE_MS};
    session->websocket = mw_websocket_open(descriptor, take_message, session);
    if (!session->websocket) {
        free(session);
        return NULL;
    }
    struct epoll_event event = {EPOLLIN, {.u64 = session->route.call}};
    if (mw_rtc_prepare(session) && mw_map_put(&self->sessions, session->route.call, session) &&
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0)
        return session;
    mw_session_end(session, "crowded");
    return NULL;
}

void mw_gateway_count_pending(const mw_gateway *self, const mw_address *origin, size_t *all, size_t *own) {
    size_t cursor = 0;
    *all = *own = 0;
    for (const mw_session *session; (session = mw_map_next(&self->sessions, &cursor));) {
        *all += !session->is_confirmed;
        *own += !session->is_confirmed && mw_subscriber(&session->route.udp.remote) == mw_subscriber(origin);
    }
}

static void begin_poll(mw_gateway *self) {
    int count = epoll_wait(self->epoll, self->ready.items, (int)self->ready.capacity, 0);
    self->ready.count = count > 0 ? (size_t)count : 0;
    self->next_ready = self->udp_left = 0;
    self->is_polling = true;
}

/* Reads from one WebSocket, or takes one UDP datagram. Each WebSocket gets one turn in a poll. False at its end. */
static bool read_more(mw_gateway *self) {
    if (!self->is_polling) begin_poll(self);
    if (self->next_ready < self->ready.count) {
        uint64_t id = self->ready.items[self->next_ready++].data.u64;
        mw_session *session = id ? mw_map_get(&self->sessions, id) : NULL;
        if (!id) self->udp_left = MW_WEB_UDP_PER_POLL;
        if (session && mw_websocket_read(session->websocket)) note_unsent(session); /* such as a pong */
        else if (session) mw_session_end(session, "");
        return true;
    }
    self->is_polling = self->udp_left-- && mw_rtc_read(self);
    return self->is_polling;
}

/* A goodbye often arrives together with the end of its session, so the inbox holds its route too. */
static bool gateway_receive(mw_carrier *carrier, mw_datagram *datagram) {
    mw_gateway *self = (mw_gateway *)carrier;
    while (self->inbox_read == self->inbox.size || self->inbox.failed) {
        mw_buf_clear(&self->inbox);
        self->inbox_read = 0;
        if (!read_more(self)) return false;
    }
    mw_reader reader = mw_reader_of(mw_buf_bytes(&self->inbox));
    memcpy(&datagram->route, self->inbox.data + self->inbox_read, sizeof datagram->route);
    mw_read_raw(&reader, self->inbox_read + sizeof datagram->route);
    datagram->size = mw_read_blob(&reader, SIZE_MAX).size;
    self->inbox_read = self->inbox.size - reader.left;
    datagram->data = self->inbox.data + self->inbox_read - datagram->size;
    return true;
}

static void gateway_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    mw_session *session = mw_map_get(&((mw_gateway *)carrier)->sessions, route->call);
    mw_bytes datagram = {data, size};
    if (!session || (session->wants_rtc && mw_rtc_send(session, datagram))) return;
    mw_websocket_send(session->websocket, datagram, false);
    note_unsent(session);
}

static void gateway_flush(mw_carrier *carrier) {
    mw_gateway *self = (mw_gateway *)carrier;
    size_t kept = 0;
    for (size_t i = 0; i < self->unsent.count; i++) {
        mw_session *session = mw_map_get(&self->sessions, self->unsent.items[i]);
        if (!session) continue;
        session->has_unsent = !mw_websocket_flush(session->websocket);
        if (session->has_unsent) self->unsent.items[kept++] = session->route.call;
        else session->blocked_ms = 0;
    }
    self->unsent.count = kept;
    if (self->udp) self->udp->ops->flush(self->udp);
    carrier->wake_ns = self->handshakes ? HANDSHAKE_POLL_NS : 0;
}

static void confirm(mw_gateway_carrier *carrier, const mw_route *route) {
    mw_session *session = mw_map_get(&((mw_gateway *)carrier)->sessions, route->call);
    if (!session) return;
    session->is_confirmed = true;
    session->lease_ms = MW_WEB_LEASE_MS;
}

/* Runs a session's timers, and returns whether it must end. */
static bool has_expired(mw_session *session, uint32_t elapsed_ms) {
    if (session->lease_ms <= elapsed_ms) return true;
    session->lease_ms -= elapsed_ms;
    if (session->has_unsent && (session->blocked_ms += elapsed_ms) > MW_WEB_SLOW_READER_MS) return true;
    if ((session->ping_ms += elapsed_ms) >= PING_MS) {
        session->ping_ms = 0;
        mw_websocket_ping(session->websocket);
        note_unsent(session);
    }
    mw_rtc_tend(session, elapsed_ms);
    return false;
}

/* Ending a session may move a later one into its slot of the map, which is therefore looked at again. */
void mw_gateway_tend(mw_gateway *self) {
    uint64_t elapsed_ms = (mw_monotonic_ns() - self->tended_ns) / MW_NS_PER_MS;
    self->tended_ns += elapsed_ms * MW_NS_PER_MS;
    if (elapsed_ms > MOST_ELAPSED_MS) elapsed_ms = MOST_ELAPSED_MS;
    mw_data_channels_pass_time((uint32_t)elapsed_ms);
    size_t cursor = 0;
    for (mw_session *session; (session = mw_map_next(&self->sessions, &cursor));) {
        if (!has_expired(session, (uint32_t)elapsed_ms)) continue;
        mw_session_end(session, "");
        cursor--;
    }
    gateway_flush(&self->base.carrier);
}

/* The gateway outlives the link that is given its carrier, so closing that only flushes. */
bool mw_gateway_open(mw_gateway *self) {
    static const mw_carrier_ops ops = {gateway_receive, gateway_send, gateway_flush, gateway_flush};
    self->base = (mw_gateway_carrier){{&ops, mw_monotonic_ns, .capacity = MW_WEB_UDP_PER_POLL / 4}, confirm};
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    return self->epoll >= 0 && MW_RESERVE(self->ready, 2);
}

void mw_gateway_close(mw_gateway *self) {
    size_t cursor = 0;
    for (mw_session *session; (session = mw_map_next(&self->sessions, &cursor)); cursor = 0)
        mw_session_end(session, "");
    mw_rtc_stop(self);
    if (self->epoll >= 0) close(self->epoll);
    mw_map_free(&self->sessions);
    mw_buf_free(&self->inbox);
    free(self->ended.items);
    free(self->unsent.items);
    free(self->ready.items);
    *self = (mw_gateway){self->base, .epoll = -1}; /* its link may yet flush it */
}
