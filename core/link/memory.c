#include "link/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define RECEIVE_BUFFER_BYTES (256 * MW_KIB)

typedef struct queued_packet {
    struct queued_packet *next;
    uint64_t due_ns;
    mw_channel channel;
    size_t size;
    uint8_t data[];
} queued_packet;

typedef struct end {
    mw_link link;
    mw_conn conn;
    struct end *other; /* NULL once it is destroyed */
    queued_packet *first, *last, *delivered;
    uint64_t latency_ns;
    uint32_t code;
    bool announced, closed;
} end;

static bool memory_send(mw_conn *conn, mw_channel channel, mw_bytes packet) {
    end *self = (end *)conn->link, *other = self->other;
    if (!other || other->closed) return true;
    if (!mw_channel_is_reliable(channel) && conn->unacknowledged[channel] > RECEIVE_BUFFER_BYTES) return true;
    queued_packet *item = malloc(sizeof *item + packet.size);
    if (!item) return false;
    *item = (queued_packet){.due_ns = self->link.now_ns + self->latency_ns, .channel = channel, .size = packet.size};
    memcpy(item->data, packet.data, packet.size);
    *(other->first ? &other->last->next : &other->first) = item;
    other->last = item;
    conn->unacknowledged[channel] += packet.size;
    return true;
}

static bool memory_poll(mw_link *link, mw_link_event *event) {
    end *self = (end *)link;
    free(self->delivered);
    self->delivered = NULL;
    if (self->closed) return false;

    *event = (mw_link_event){.kind = MW_LINK_CONNECTED, .conn = &self->conn, .code = self->code};
    if (!self->announced) {
        self->announced = true;
        return true;
    }
    queued_packet *item = self->first;
    if (!item) {
        event->kind = MW_LINK_LOST;
        self->closed = !self->other || self->other->closed;
        event->code = self->other ? self->other->code : 0;
        return self->closed;
    }
    if (item->due_ns > link->now_ns) return false;
    self->first = item->next;
    self->delivered = item;
    if (self->other) self->other->conn.unacknowledged[item->channel] -= item->size;
    *event = (mw_link_event){MW_LINK_PACKET, &self->conn, NULL, 0, item->channel, item->data, item->size};
    return true;
}

static void memory_flush(mw_link *link, bool ticked) {
    (void)link;
    (void)ticked;
}

static void memory_close(mw_conn *conn, uint32_t code) {
    end *self = (end *)conn->link;
    self->closed = true;
    self->code = code;
}

static bool memory_busy(const mw_link *link) {
    return !((const end *)link)->closed;
}

static void memory_destroy(mw_link *link) {
    end *self = (end *)link;
    while (self->first) {
        queued_packet *next = self->first->next;
        free(self->first);
        self->first = next;
    }
    if (self->other) self->other->other = NULL;
    free(self->delivered);
    free(self);
}

bool mw_memory_link_pair(mw_link *ends[2], uint64_t latency_ns, uint32_t code) {
    static const mw_link_ops ops = {memory_poll, memory_send, memory_flush, memory_close, memory_busy, memory_destroy};
    end *pair[2] = {calloc(1, sizeof(end)), calloc(1, sizeof(end))};
    if (!pair[0] || !pair[1]) {
        free(pair[0]);
        free(pair[1]);
        return false;
    }
    for (int i = 0; i < 2; i++) {
        *pair[i] = (end){.link.ops = &ops, .other = pair[1 - i], .latency_ns = latency_ns, .code = code};
        pair[i]->conn = (mw_conn){
            .link = &pair[i]->link,
            .address = "memory",
            .round_trip_ms = (uint32_t)(2 * latency_ns / MW_NS_PER_MS),
        };
        ends[i] = &pair[i]->link;
    }
    return true;
}
