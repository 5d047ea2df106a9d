/* Writes a peer's unreliable packets for a tick, and reads its acknowledgements. wire/datagram.h has the layout.
 *
 * A family waits in the peer's queue until its latest samples are acknowledged. Sending it moves it to
 * the back, so when the budget is short every family gets the same share and none starves. */
#include <string.h>

#include "sync/parts.h"

#define HEADER_BYTES 40 /* the counter, the packet's own three numbers, and room to spare */
#define ITEM_BYTES (MW_MAX_UNRELIABLE_BYTES - MW_TAG_BYTES - HEADER_BYTES)
#define TRACKED_PACKETS 64

typedef struct {
    mw_sync *sync;
    mw_replica *replica;
    mw_peer *peer;
    size_t header_size;
    int packets_left;
    uint32_t patience; /* ticks until a sample that is not acknowledged goes again */
} sender;

static void start_packet(sender *self) {
    mw_buf *packet = &self->sync->packet;
    mw_buf_clear(packet);
    mw_write_uint(packet, self->peer->seal.sent[MW_CHANNEL_ORDERED]);
    mw_write_uint(packet, self->sync->tick.time_us);
    mw_write_uint(packet, self->peer->inputs.serial);
    self->header_size = packet->size;
}

static void finish_packet(sender *self) {
    mw_sync *sync = self->sync;
    if (sync->packet.failed) mw_replica_fail(self->replica);
    else mw_hub_send(sync->hub, self->peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(&sync->packet));
    sync->stream_bytes_left -=
        sync->packet.size < sync->stream_bytes_left ? sync->packet.size : sync->stream_bytes_left;
    self->peer->inputs.news = false;
    self->packets_left--;
    start_packet(self);
}

/* Moves `items` into the packet, or into the next if there is no room. False once the budget is spent. */
static bool pack_items(sender *self) {
    mw_sync *sync = self->sync;
    if (sync->packet.size - self->header_size + sync->items.size > ITEM_BYTES) finish_packet(self);
    if (self->packets_left <= 0) return false;
    mw_write_raw(&sync->packet, mw_buf_bytes(&sync->items));
    sync->packet.failed = sync->packet.failed || sync->items.failed;
    return true;
}

/* Whether the client may still lack this batch. Batch numbers are compared modulo 2^32. */
static bool may_lack(const sender *self, uint32_t batch) {
    return (int32_t)(batch - (uint32_t)self->replica->ack.batches) > 0;
}

static void write_item(const sender *self, uint64_t id, unsigned flags, uint64_t late_us, uint32_t batch,
                       mw_bytes body) {
    mw_buf *out = &self->sync->items;
    bool gated = may_lack(self, batch);
    mw_write_uint(out, id);
    mw_write_byte(out, (uint8_t)(flags | (late_us ? MW_ITEM_LATE : 0) | (gated ? MW_ITEM_GATED : 0)));
    if (late_us) mw_write_uint(out, late_us);
    if (gated) mw_write_uint(out, (uint32_t)self->peer->seal.sent[MW_CHANNEL_ORDERED] - batch);
    (gated ? mw_write_blob : mw_write_raw)(out, body);
}

/* Peers that acknowledged the same sample share one encoding of the delta. */
static mw_bytes delta_from(mw_sync *sync, mw_stream *stream, uint32_t age) {
    if (stream->deltas_tick != sync->tick.number) memset(stream->deltas, 0, sizeof stream->deltas);
    stream->deltas_tick = sync->tick.number;
    mw_span *span = &stream->deltas[age];
    if (!span->size) {
        span->start = (uint32_t)sync->deltas.size;
        mw_bytes base = mw_stream_sample(stream, stream->version - age),
                 next = mw_stream_sample(stream, stream->version);
        mw_sample_write_delta(stream->layout, base, next, &sync->deltas);
        span->size = (uint32_t)sync->deltas.size - span->start;
    }
    sync->items.failed = sync->items.failed || sync->deltas.failed;
    return sync->deltas.failed ? (mw_bytes){0} : (mw_bytes){sync->deltas.data + span->start, span->size};
}

static void write_sample(const sender *self, const mw_seen *seen) {
    mw_stream *stream = seen->entity->stream;
    uint32_t age = stream->version - seen->acked;
    if (age >= MW_SAMPLE_HISTORY) age = 0;
    mw_bytes body = age ? delta_from(self->sync, stream, age) : mw_stream_sample(stream, stream->version);
    unsigned flags = stream->version % MW_SAMPLE_HISTORY | age << MW_ITEM_AGE_SHIFT;
    size_t before = self->sync->items.size;
    write_item(self, seen->entity->id, flags, self->sync->tick.time_us - stream->time_us, seen->batch, body);
    seen->entity->table->sent_bytes += self->sync->items.size - before;
}

static bool is_behind(const mw_seen *seen) {
    return seen && seen->entity->table->layout->stream_mask && seen->acked != seen->entity->stream->version;
}

static mw_seen *record_of(const mw_seen *known, const mw_entity *member) {
    return member == known->entity ? (mw_seen *)known : mw_replica_find(known->replica, member);
}

/* False while a member is still on its way to the client, as after a change of layout. */
static bool write_family(const sender *self, const mw_seen *first, const mw_entity *root) {
    mw_buf_clear(&self->sync->items);
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        const mw_seen *seen = record_of(first, member);
        bool expected = member->table->layout->stream_mask && self->peer->gates[member->table->mod] < MW_GATE_OPEN;
        if (seen ? !seen->introduced : expected) return false;
        if (is_behind(seen)) write_sample(self, seen);
    }
    return true;
}

static void note_family_sent(const sender *self, const mw_seen *first, const mw_entity *root) {
    mw_replica *replica = self->replica;
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_seen *seen = record_of(first, member);
        if (!is_behind(seen)) continue;
        seen->sent = member->stream->version;
        seen->sent_tick = (uint32_t)self->sync->tick.number;
        mw_seen_dequeue(seen, MW_STREAMS);
        mw_seen_enqueue(seen, MW_STREAMS);
        uint64_t packet = self->peer->seal.sent[MW_CHANNEL_UNRELIABLE];
        mw_in_flight flight = {packet, member->id, seen->sent, may_lack(self, seen->batch)};
        if (!MW_PUSH(replica->in_flight, flight)) mw_replica_fail(replica);
    }
}

/* False once the budget is spent. */
static bool send_if_due(sender *self, mw_seen *seen) {
    if (!seen || !seen->introduced) return true;
    if (!is_behind(seen)) {
        mw_seen_dequeue(seen, MW_STREAMS);
        return true;
    }
    uint32_t waited = (uint32_t)self->sync->tick.number - seen->sent_tick;
    if (seen->sent == seen->entity->stream->version && waited < self->patience) return true;

    const mw_entity *root = mw_family_root(seen->entity);
    if (!write_family(self, seen, root)) return true;
    if (self->sync->items.size > ITEM_BYTES) { /* no datagram holds it whole, so it goes reliably */
        mw_sync_resample(self->replica, root);
        for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
            mw_seen *other = record_of(seen, member);
            if (other) mw_seen_dequeue(other, MW_STREAMS);
        }
        return true;
    }
    if (!pack_items(self)) return false;
    note_family_sent(self, seen, root);
    return true;
}

static void send_samples(sender *self) {
    mw_replica *replica = self->replica;
    const mw_queue *queue = &replica->queues[MW_STREAMS];
    size_t count = queue->count;
    bool room = !replica->focus.id || send_if_due(self, mw_map_get(&replica->seen, replica->focus.id));
    for (size_t i = 0; room && i < count; i++) room = send_if_due(self, queue->items[i]);
}

/* The peer's queue for these is small enough to go out whole. */
static void send_events(sender *self) {
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&self->peer->loose)); events.left;) {
        mw_buf_clear(&self->sync->items);
        write_item(self, 0, 0, 0, self->peer->gate_batch, mw_read_blob(&events, SIZE_MAX));
        pack_items(self);
    }
    mw_buf_clear(&self->peer->loose);
}

static void forget_before(mw_replica *replica, uint64_t packet) {
    size_t old = 0;
    while (old < replica->in_flight.count && replica->in_flight.items[old].packet < packet) old++;
    MW_SHIFT(replica->in_flight, old);
}

void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples) {
    mw_peer *peer = replica->peer;
    if (!replica->queues[MW_STREAMS].count && !peer->loose.size && !peer->inputs.news) return;
    sender self = {sync, replica, peer, .packets_left = INT32_MAX};
    self.patience = peer->conn->round_trip_ms * sync->tick.hz / 1000 + 3;
    start_packet(&self);
    send_events(&self);

    /* A peer that has stopped acknowledging gets a trickle, until it does again. */
    uint64_t sent = peer->seal.sent[MW_CHANNEL_UNRELIABLE];
    self.packets_left = sent - replica->ack.packets > TRACKED_PACKETS ? 1 : MW_STREAM_PACKETS_PER_PEER;
    if (sent > TRACKED_PACKETS) forget_before(replica, sent - TRACKED_PACKETS);
    if (with_samples && sync->stream_bytes_left) send_samples(&self);
    if (sync->packet.size > self.header_size || peer->inputs.news) finish_packet(&self);
}

static void settle_flight(const mw_replica *replica, const mw_in_flight *flight) {
    mw_seen *seen = mw_map_get(&replica->seen, flight->id);
    uint64_t back = replica->ack.packets - 1 - flight->packet;
    if (!seen || !seen->introduced || back >= 32 || (int32_t)(flight->version - seen->acked) <= 0) return;
    uint32_t lost = replica->ack.missed | (flight->gated ? replica->ack.partial : 0);
    if (!(lost >> back & 1)) seen->acked = flight->version;
    else if (seen->sent == flight->version) seen->sent = seen->acked; /* no need to wait for the time-out */
}

bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack) {
    const uint64_t *sent = replica->peer->seal.sent;
    if (ack.batches > sent[MW_CHANNEL_ORDERED] || ack.packets > sent[MW_CHANNEL_UNRELIABLE]) return false;
    replica->ack = ack;
    for (size_t i = 0; i < replica->in_flight.count && replica->in_flight.items[i].packet < ack.packets; i++) {
        settle_flight(replica, &replica->in_flight.items[i]);
    }
    forget_before(replica, ack.packets);
    return true;
}
