/* Writes a peer's unreliable packets for a tick. wire/datagram.h has the layout.
 *
 * The usual sample is copied into the next packet of each watcher as it is taken, while all that it needs is
 * in the processor's cache. Any other, and one that was lost, joins the back of the peer's queue. So when the
 * budget is short every family gets the same share, and none starves. */
#include <string.h>

#include "sync/flights.h"
#include "sync/parts.h"

typedef struct {
    mw_sync *sync;
    mw_replica *replica;
    mw_peer *peer;
    int packets_left;
} sender;

static void finish_packet(sender *self) {
    mw_sync *sync = self->sync;
    mw_buf *packet = &sync->packet;
    mw_buf_clear(packet);
    mw_write_uint(packet, self->peer->seal.sent[MW_CHANNEL_ORDERED]);
    mw_write_uint(packet, sync->tick.time_us);
    mw_write_uint(packet, self->peer->inputs.serial);
    mw_write_raw(packet, (mw_bytes){self->replica->draft, self->replica->drafted});
    if (packet->failed) mw_replica_fail(self->replica);
    else mw_hub_send(sync->hub, self->peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(packet));

    mw_flights_add(self->replica, sync->tick.number);
    sync->stream_bytes_left -= packet->size < sync->stream_bytes_left ? packet->size : sync->stream_bytes_left;
    self->peer->inputs.news = false;
    self->packets_left--;
    self->replica->drafted = 0;
}

/* Moves `sync->items` into the packet, or into the next if there is no room. False once the budget is spent. */
static bool pack_items(sender *self) {
    const mw_buf *items = &self->sync->items;
    mw_replica *replica = self->replica;
    if (items->failed) mw_replica_fail(replica);
    if (replica->drafted + items->size > MW_ITEM_BYTES) finish_packet(self);
    if (items->failed || self->packets_left <= 0) return false;
    if (items->size) memcpy(replica->draft + replica->drafted, items->data, items->size);
    replica->drafted += (uint32_t)items->size;
    return true;
}

/* Whether the client may still lack this batch. Batch numbers are compared modulo 2^32. */
static bool may_lack(const mw_replica *replica, uint32_t batch) {
    return (int32_t)(batch - (uint32_t)replica->ack.batches) > 0;
}

/* Appends an item to `sync->items`, with a gate if it needs one. */
static void write_item(const sender *self, mw_bytes item, uint32_t batch) {
    mw_buf *out = &self->sync->items;
    if (!may_lack(self->replica, batch)) {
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

/* Appends it to `sync->encoded`, and leaves MW_SHORT_BYTES that can be read at its start. */
static mw_span encode_item(mw_sync *sync, const mw_entity *entity, uint32_t age) {
    const mw_stream *stream = entity->stream;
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
    if (mw_buf_extend(out, MW_SHORT_BYTES)) out->size -= MW_SHORT_BYTES;
    return (mw_span){(uint32_t)start, (uint32_t)(out->size - start)};
}

/* The latest sample, as a delta from the peer's base. Peers that have the same base share its encoding.
 * It has no data if memory ran out. */
static mw_bytes item_for(const sender *self, const mw_seen *seen) {
    mw_sync *sync = self->sync;
    const mw_entity *entity = mw_seen_entity(seen);
    mw_stream *stream = entity->stream;
    uint32_t age = mw_base_age(&self->replica->flights, seen->carriers);
    if (stream->items_tick != sync->tick.number) memset(stream->items, 0, sizeof stream->items);
    stream->items_tick = sync->tick.number;
    if (!stream->items[age].size) stream->items[age] = encode_item(sync, entity, age);
    if (!sync->encoded.failed)
        return (mw_bytes){sync->encoded.data + stream->items[age].start, stream->items[age].size};
    mw_replica_fail(self->replica);
    return (mw_bytes){0};
}

/* A new sample on its way to its watchers. */
typedef struct {
    uint8_t items[MW_SAMPLE_HISTORY][MW_SHORT_BYTES]; /* for each age of the base, once a watcher needs it */
    uint32_t sizes[MW_SAMPLE_HISTORY];
    mw_note note;
    size_t bytes; /* copied so far */
} offer;

/* Sizes for which no packet has room. */
enum { NOT_SHORT = MW_ITEM_BYTES + 1, NOT_ENCODED };

static void encode_short_item(mw_sync *sync, const mw_entity *entity, uint32_t age, offer *work) {
    mw_span span = encode_item(sync, entity, age);
    bool fits = !sync->encoded.failed && span.size <= MW_SHORT_BYTES;
    if (fits) memcpy(work->items[age], sync->encoded.data + span.start, MW_SHORT_BYTES);
    sync->encoded.size = span.start;
    work->sizes[age] = fits ? span.size : NOT_SHORT;
}

/* Copies the sample into each watcher's packet, up to the first for whom that is not all there is to do, and returns
 * that one. This is a busy server's innermost loop. Since it calls nothing, all that it needs stays in registers. */
__attribute__((noinline)) static mw_seen *copy_to_watchers(offer *work, mw_seen *seen, const mw_seen *end) {
    const mw_note note = work->note;
    size_t bytes = 0;
    for (; seen != end; seen++) {
        mw_replica *replica = seen->replica;
        mw_flights *flights = &replica->flights;
        uint64_t carriers = seen->carriers << 8;
        size_t age = mw_base_age(flights, carriers), size = work->sizes[age], drafted = replica->drafted;
        if (drafted + size > replica->room || !seen->introduced || seen->resample || *mw_seen_place(seen, MW_STREAMS) ||
            may_lack(replica, seen->batch) || !mw_flights_have_room(flights))
            break;
        seen->carriers = carriers | flights->next_tag;
        replica->drafted = (uint32_t)(drafted + size);
        bytes += size;
        mw_flights_note(flights, note);
        memcpy(replica->draft + drafted, work->items[age], MW_SHORT_BYTES);
    }
    work->bytes += bytes;
    return seen;
}

void mw_offer_sample(mw_sync *sync, mw_entity *entity, bool at_once) {
    if (!entity->watchers) return;
    offer work;
    work.note = mw_note_of(entity->id, false);
    work.bytes = 0;
    at_once = at_once && !entity->parent && !entity->first_child;
    for (size_t age = 0; age < MW_SAMPLE_HISTORY; age++) work.sizes[age] = at_once ? NOT_ENCODED : NOT_SHORT;
    size_t copies = entity->watcher_count;
    for (mw_seen *seen = entity->watchers, *end = seen + copies; seen != end;
         seen = copy_to_watchers(&work, seen, end)) {
        uint32_t age = mw_base_age(&seen->replica->flights, seen->carriers << 8);
        if (seen->introduced && work.sizes[age] == NOT_ENCODED) {
            encode_short_item(sync, entity, age, &work);
        } else {
            seen->carriers <<= 8;
            if (seen->introduced) mw_seen_enqueue(seen, MW_STREAMS);
            seen++;
            copies--;
        }
    }
    entity->table->sent_bytes += work.bytes;
    sync->samples += copies;
}

/* A sample that is already in flight keeps its first tag, or a still member of a moving family would never arrive. */
static void record_sent(const sender *self, mw_seen *seen) {
    mw_replica *replica = self->replica;
    mw_seen_entity(seen)->table->sent_bytes += item_for(self, seen).size;
    mw_seen_dequeue(seen, MW_STREAMS);
    if ((uint8_t)seen->carriers == MW_UNSENT) seen->carriers |= replica->flights.next_tag;
    self->sync->samples++;
    if (MW_RESERVE(replica->flights.samples, replica->flights.samples.count + MW_SHORT_BYTES))
        mw_flights_note(&replica->flights, mw_note_of(mw_seen_entity(seen)->id, may_lack(replica, seen->batch)));
    else mw_replica_fail(replica);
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
        if (seen && find_behind(self, member)) write_item(self, item_for(self, seen), seen->batch);
    }
    return true;
}

/* False once the budget is spent. */
static bool send_family(sender *self, const mw_seen *first) {
    const mw_entity *root = mw_family_root(mw_seen_entity(first));
    if (!write_family(self, root)) return true;
    bool oversized = self->sync->items.size > MW_ITEM_BYTES;
    if (oversized) mw_sync_resample(self->replica, root); /* no datagram holds it whole, so it goes reliably */
    else if (!pack_items(self)) return false;
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_seen *seen = find_behind(self, member);
        if (seen && oversized) mw_seen_dequeue(seen, MW_STREAMS);
        else if (seen) record_sent(self, seen);
    }
    return true;
}

/* What the player looks from goes first. */
static void send_samples(sender *self) {
    const mw_replica *replica = self->replica;
    const mw_queue *queue = &replica->queues[MW_STREAMS];
    mw_seen *eye = replica->focus.id && queue->count ? mw_map_get(&replica->seen, replica->focus.id) : NULL;
    bool room = !eye || !eye->introduced || !*mw_seen_place(eye, MW_STREAMS) || send_family(self, eye);
    for (size_t i = 0; room && i < queue->count; i++)
        room = !queue->items[i].seen || send_family(self, queue->items[i].seen);
}

/* The peer's queue for these is small enough to go out whole. */
static void send_events(sender *self) {
    mw_buf *item = &self->sync->scratch;
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&self->peer->unreliable)); events.left;) {
        mw_buf_clear(item);
        mw_write_uint(item, 0);
        mw_write_byte(item, 0);
        mw_write_raw(item, mw_read_blob(&events, SIZE_MAX));
        mw_buf_clear(&self->sync->items);
        self->sync->items.failed = item->failed;
        write_item(self, mw_buf_bytes(item), self->peer->gate_batch);
        pack_items(self);
    }
    mw_buf_clear(&self->peer->unreliable);
}

void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples) {
    mw_peer *peer = replica->peer;
    mw_flights_expire(replica, &sync->tick);
    sender self = {sync, replica, peer, .packets_left = INT32_MAX};
    if (peer->unreliable.size) send_events(&self);

    /* A peer that has stopped acknowledging gets a trickle, until it does again. */
    uint64_t unheard = peer->seal.sent[MW_CHANNEL_UNRELIABLE] - replica->ack.packets;
    self.packets_left = unheard > MW_MAX_FLIGHTS ? 1 : MW_STREAM_PACKETS_PER_PEER;
    if (with_samples && sync->stream_bytes_left) send_samples(&self);
    if (replica->drafted || peer->inputs.news) finish_packet(&self);
}
