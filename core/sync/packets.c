/* Writes a peer's unreliable packets for a tick. wire/datagram.h has the layout.
 *
 * A record joins the back of the peer's queue when it has a new sample or its last one was lost. So when
 * the budget is short every family gets the same share, and none starves. */
#include <string.h>

#include "sync/flights.h"
#include "sync/parts.h"

#define HEADER_BYTES 40 /* the counter, the packet's own three numbers, and room to spare */
#define ITEM_BYTES (MW_MAX_UNRELIABLE_BYTES - MW_TAG_BYTES - HEADER_BYTES)
#define SHORT_BYTES 16 /* copying this many is two instructions, where copying fewer is a call */

typedef struct {
    mw_sync *sync;
    mw_replica *replica;
    mw_peer *peer;
    int packets_left;
    uint8_t tag;
    size_t samples_before; /* the count of `flights.samples` when this packet began */
    size_t size;
    uint8_t items[ITEM_BYTES + SHORT_BYTES];
} sender;

static void start_packet(sender *self) {
    self->tag = mw_packet_tag(self->peer->seal.sent[MW_CHANNEL_UNRELIABLE]);
    self->samples_before = self->replica->flights.samples.count;
    self->size = 0;
}

static void finish_packet(sender *self) {
    mw_sync *sync = self->sync;
    mw_buf *packet = &sync->packet;
    mw_buf_clear(packet);
    mw_write_uint(packet, self->peer->seal.sent[MW_CHANNEL_ORDERED]);
    mw_write_uint(packet, sync->tick.time_us);
    mw_write_uint(packet, self->peer->inputs.serial);
    mw_write_raw(packet, (mw_bytes){self->items, self->size});
    if (packet->failed) mw_replica_fail(self->replica);
    else mw_hub_send(sync->hub, self->peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(packet));

    size_t samples = self->replica->flights.samples.count - self->samples_before;
    mw_flights_add(self->replica, samples, sync->tick.number);
    sync->samples += samples;
    sync->stream_bytes_left -= packet->size < sync->stream_bytes_left ? packet->size : sync->stream_bytes_left;
    self->peer->inputs.news = false;
    self->packets_left--;
    start_packet(self);
}

/* Starts another packet if this one has no room. False once the budget is spent. */
static bool make_room(sender *self, size_t size) {
    if (self->size + size > ITEM_BYTES) finish_packet(self);
    return self->packets_left > 0;
}

static bool pack_items(sender *self) {
    const mw_buf *items = &self->sync->items;
    if (items->failed) mw_replica_fail(self->replica);
    if (items->failed || !make_room(self, items->size)) return false;
    if (items->size) memcpy(self->items + self->size, items->data, items->size);
    self->size += items->size;
    return true;
}

/* Whether the client may still lack this batch. Batch numbers are compared modulo 2^32. */
static bool may_lack(const sender *self, uint32_t batch) {
    return (int32_t)(batch - (uint32_t)self->replica->ack.batches) > 0;
}

/* Appends an item to `sync->items`, with a gate if it needs one. */
static void write_item(const sender *self, mw_bytes item, uint32_t batch) {
    mw_buf *out = &self->sync->items;
    if (!may_lack(self, batch)) {
        mw_write_raw(out, item);
        return;
    }
    mw_reader reader = mw_reader_of(item);
    mw_write_uint(out, mw_read_uint(&reader, UINT64_MAX));
    uint8_t flags = mw_read_byte(&reader);
    mw_write_byte(out, flags | MW_ITEM_GATED);
    if (flags & MW_ITEM_LATE) mw_write_uint(out, mw_read_uint(&reader, UINT64_MAX));
    mw_write_uint(out, (uint32_t)self->peer->seal.sent[MW_CHANNEL_ORDERED] - batch);
    mw_write_blob(out, mw_read_raw(&reader, reader.left));
}

static void encode_item(mw_sync *sync, const mw_entity *entity, uint32_t age) {
    mw_stream *stream = entity->stream;
    mw_buf *out = &sync->encoded;
    uint64_t late_us = sync->tick.time_us - stream->time_us;
    size_t start = out->size;
    mw_write_uint(out, entity->id);
    mw_write_byte(
        out, (uint8_t)(stream->version % MW_SAMPLE_HISTORY | age << MW_ITEM_AGE_SHIFT | (late_us ? MW_ITEM_LATE : 0)));
    if (late_us) mw_write_uint(out, late_us);
    mw_bytes sample = mw_stream_sample(stream, stream->version);
    if (age) mw_sample_write_delta(stream->layout, mw_stream_sample(stream, stream->version - age), sample, out);
    else mw_write_raw(out, sample);

    if (stream->items_tick != sync->tick.number) memset(stream->items, 0, sizeof stream->items);
    stream->items_tick = sync->tick.number;
    stream->items[age] = (mw_span){(uint32_t)start, (uint32_t)(out->size - start)};
    if (mw_buf_extend(out, SHORT_BYTES)) out->size -= SHORT_BYTES;
}

/* The latest sample, for this peer. Peers that have the same base share its encoding.
 * SHORT_BYTES can be read at its start. It has no data if memory ran out. */
static inline mw_bytes item_for(const sender *self, const mw_seen *seen) {
    mw_sync *sync = self->sync;
    const mw_stream *stream = seen->entity->stream;
    uint32_t age = mw_base_age(&self->replica->flights, seen->carriers);
    if (stream->items_tick != sync->tick.number || !stream->items[age].size) encode_item(sync, seen->entity, age);
    if (!sync->encoded.failed)
        return (mw_bytes){sync->encoded.data + stream->items[age].start, stream->items[age].size};
    mw_replica_fail(self->replica);
    return (mw_bytes){0};
}

/* A sample that is already in flight keeps its first tag, or a still member of a moving family would never arrive. */
static inline void note_sent(const sender *self, mw_seen *seen, size_t size) {
    mw_seen_dequeue(seen, MW_STREAMS);
    if ((uint8_t)seen->carriers == MW_UNSENT) seen->carriers |= self->tag;
    seen->entity->table->sent_bytes += size;
    if (!MW_PUSH(self->replica->flights.samples, seen->entity->id << 1 | may_lack(self, seen->batch)))
        mw_replica_fail(self->replica);
}

/* The member's record, if the peer may lack its latest sample. */
static mw_seen *find_behind(const sender *self, const mw_entity *member) {
    mw_seen *seen = member->table->layout->stream_mask ? mw_replica_find(self->replica, member) : NULL;
    if (!seen || !mw_has_arrived(&self->replica->flights, (uint8_t)seen->carriers)) return seen;
    seen->carriers = (seen->carriers & ~0xFFULL) | MW_ARRIVED;
    mw_seen_dequeue(seen, MW_STREAMS);
    return NULL;
}

/* False while a member is still on its way to the client, as after a change of layout. */
static bool write_family(const sender *self, const mw_entity *root) {
    mw_buf_clear(&self->sync->items);
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        const mw_seen *seen = mw_replica_find(self->replica, member);
        bool expected = member->table->layout->stream_mask && self->peer->gates[member->table->mod] < MW_GATE_OPEN;
        if (seen ? !seen->introduced : expected) return false;
        if (find_behind(self, member)) write_item(self, item_for(self, seen), seen->batch);
    }
    return true;
}

/* This and the next return false once the budget is spent. */
static bool send_family(sender *self, const mw_entity *root) {
    if (!write_family(self, root)) return true;
    bool oversized = self->sync->items.size > ITEM_BYTES;
    if (oversized) mw_sync_resample(self->replica, root); /* no datagram holds it whole, so it goes reliably */
    else if (!pack_items(self)) return false;
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_seen *seen = find_behind(self, member);
        if (seen && oversized) mw_seen_dequeue(seen, MW_STREAMS);
        else if (seen) note_sent(self, seen, item_for(self, seen).size);
    }
    return true;
}

static inline bool send_record(sender *self, mw_seen *seen) {
    const mw_entity *entity = seen->entity;
    bool plain = !entity->parent && !entity->first_child && !may_lack(self, seen->batch);
    mw_bytes item = plain ? item_for(self, seen) : (mw_bytes){0};
    if (!item.data || item.size > SHORT_BYTES) return send_family(self, mw_family_root(entity));
    if (!make_room(self, item.size)) return false;
    memcpy(self->items + self->size, item.data, SHORT_BYTES);
    self->size += item.size;
    note_sent(self, seen, item.size);
    return true;
}

/* What the player looks from goes first, when the budget may not reach it. */
static void send_samples(sender *self) {
    const mw_replica *replica = self->replica;
    const mw_queue *queue = &replica->queues[MW_STREAMS];
    mw_seen *eye = replica->focus.id && replica->short_of_room ? mw_map_get(&replica->seen, replica->focus.id) : NULL;
    bool room = !eye || !eye->introduced || !*mw_seen_place(eye, MW_STREAMS) || send_record(self, eye);
    for (size_t i = 0; room && i < queue->count; i++) room = !queue->items[i] || send_record(self, queue->items[i]);
    self->replica->short_of_room = !room;
}

/* The peer's queue for these is small enough to go out whole. */
static void send_events(sender *self) {
    mw_buf *item = &self->sync->scratch;
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&self->peer->loose)); events.left;) {
        mw_buf_clear(item);
        mw_write_uint(item, 0);
        mw_write_byte(item, 0);
        mw_write_raw(item, mw_read_blob(&events, SIZE_MAX));
        mw_buf_clear(&self->sync->items);
        self->sync->items.failed = item->failed;
        write_item(self, mw_buf_bytes(item), self->peer->gate_batch);
        pack_items(self);
    }
    mw_buf_clear(&self->peer->loose);
}

void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples) {
    mw_peer *peer = replica->peer;
    mw_flights_expire(replica, &sync->tick);
    if (!replica->queues[MW_STREAMS].count && !peer->loose.size && !peer->inputs.news) return;
    sender self; /* `items` is too large to zero for each peer */
    self.sync = sync;
    self.replica = replica;
    self.peer = peer;
    self.packets_left = INT32_MAX;
    start_packet(&self);
    if (peer->loose.size) send_events(&self);

    /* A peer that has stopped acknowledging gets a trickle, until it does again. */
    uint64_t unheard = peer->seal.sent[MW_CHANNEL_UNRELIABLE] - replica->ack.packets;
    self.packets_left = unheard > MW_MAX_FLIGHTS ? 1 : MW_STREAM_PACKETS_PER_PEER;
    if (with_samples && sync->stream_bytes_left) send_samples(&self);
    if (self.size || peer->inputs.news) finish_packet(&self);
}
