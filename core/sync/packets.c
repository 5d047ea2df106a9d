#include "sync/packets.h"

#include "sync/delivery.h"
#include "sync/replica.h"
#include "sync/steering.h"

typedef struct {
    mw_sync *sync;
    mw_replica *replica;
    mw_peer *peer;
    int packets_left;
    uint64_t last_id; /* in `sync->items`, which is written as if it began a packet */
} sender;

static void finish_packet(sender *self) {
    mw_sync *sync = self->sync;
    mw_buf *packet = &sync->packet;
    mw_buf_clear(packet);
    mw_write_uint(packet, mw_peer_batches(self->peer));
    mw_write_uint(packet, sync->tick.time_us);
    mw_write_uint(packet, self->peer->inputs.serial);
    mw_write_raw(packet, (mw_bytes){self->replica->draft, self->replica->drafted});
    if (packet->failed) mw_replica_fail(self->replica);
    else mw_hub_send(sync->hub, self->peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(packet));

    mw_in_flight_add(self->replica, sync->tick.number);
    sync->stream_bytes_left -= packet->size < sync->stream_bytes_left ? packet->size : sync->stream_bytes_left;
    self->peer->inputs.news = false;
    self->packets_left--;
    self->replica->drafted = 0;
    self->replica->drafted_id = 0;
}

static void begin_items(sender *self) {
    mw_buf_clear(&self->sync->items);
    self->last_id = 0;
}

/* Appends the items to the draft, if it has room. Their first id is written anew, as a step from the draft's last. */
static bool draft_items(const sender *self) {
    mw_replica *replica = self->replica;
    mw_reader items = mw_reader_of(mw_buf_bytes(&self->sync->items));
    uint8_t step[MW_MAX_UINT_BYTES];
    size_t step_size = 0;
    if (self->last_id)
        step_size = mw_put_uint(step, mw_id_step(replica->drafted_id, mw_read_item_id(&items, &(uint64_t){0})));
    if (replica->drafted + step_size + items.left > MW_ITEM_BYTES) return false;
    memcpy(replica->draft + replica->drafted, step, step_size);
    if (items.left) memcpy(replica->draft + replica->drafted + step_size, items.next, items.left);
    replica->drafted += (uint32_t)(step_size + items.left);
    if (self->last_id) replica->drafted_id = self->last_id;
    return true;
}

/* Moves `sync->items` into the packet, or into the next if there is no room. False once the budget is spent. */
static bool pack_items(sender *self) {
    if (self->sync->items.failed) mw_replica_fail(self->replica);
    if (self->sync->items.failed || self->packets_left <= 0) return false;
    if (draft_items(self)) return true;
    finish_packet(self);
    return self->packets_left > 0 && draft_items(self);
}

/* Whether the client may still lack this batch. Batch numbers are compared modulo 2^32. */
static bool may_lack(const mw_replica *replica, uint32_t batch) {
    return (int32_t)(batch - (uint32_t)replica->ack.batches) > 0;
}

/* Appends an item to `sync->items`, from its id, which is 0 for an event, and the rest. If the client may lack the
 * batch that it depends on, the item names that batch. */
static void write_item(sender *self, uint64_t id, mw_bytes item, uint32_t batch) {
    mw_buf *out = &self->sync->items;
    mw_write_uint(out, id ? mw_id_step(self->last_id, id) : 0);
    if (id) self->last_id = id;
    if (!may_lack(self->replica, batch)) {
        mw_write_raw(out, item);
        return;
    }
    mw_reader reader = mw_reader_of(item);
    uint8_t flags = mw_read_byte(&reader);
    mw_write_byte(out, flags | MW_ITEM_NEEDS_BATCH);
    if (flags & MW_ITEM_LATE) mw_write_uint(out, mw_read_uint(&reader, UINT64_MAX));
    mw_write_uint(out, (uint32_t)mw_peer_batches(self->peer) - batch);
    mw_write_blob(out, mw_read_raw(&reader, reader.left));
}

/* Encodes the entity's latest sample as an item without its id, whole or as a delta from `age` samples back, and
 * appends it to `sync->encoded`. At least MW_SHORT_BYTES can be read from its start. */
static mw_span encode_item(mw_sync *sync, const mw_entity *entity, uint32_t age) {
    const mw_stream *stream = entity->stream;
    mw_buf *out = &sync->encoded;
    uint64_t late_us = sync->tick.time_us - stream->time_us;
    size_t start = out->size;
    mw_write_byte(
        out, (uint8_t)(stream->version % MW_SAMPLE_HISTORY | age << MW_ITEM_AGE_SHIFT | (late_us ? MW_ITEM_LATE : 0)));
    if (late_us) mw_write_uint(out, late_us);
    mw_bytes sample = mw_stream_sample(stream, stream->version);
    if (age) mw_sample_write_delta(stream->layout, mw_stream_sample(stream, stream->version - age), sample, out);
    else mw_write_raw(out, sample);
    if (mw_buf_extend(out, MW_SHORT_BYTES)) out->size -= MW_SHORT_BYTES;
    return (mw_span){(uint32_t)start, (uint32_t)(out->size - start)};
}

/* Returns the latest sample as a delta from the peer's baseline, or no data if memory ran out. Peers that have the same
 * baseline share one encoding. */
static mw_bytes item_for(const sender *self, const mw_watcher *watcher) {
    mw_sync *sync = self->sync;
    const mw_entity *entity = mw_watcher_entity(watcher);
    mw_stream *stream = entity->stream;
    uint32_t age = mw_baseline_age(&self->replica->in_flight, watcher->packet_tags);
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
    uint8_t items[MW_SAMPLE_HISTORY][MW_SHORT_BYTES]; /* for each age of baseline, once a watcher needs it */
    uint32_t sizes[MW_SAMPLE_HISTORY];
    mw_sent_sample sent;
    uint64_t id;
    size_t bytes; /* copied so far */
} offer;

/* Stand-ins for a size. No packet has room for them, so they end copy_to_watchers like any item that does not fit. */
enum { NOT_SHORT = MW_ITEM_BYTES + 1, NOT_ENCODED };

static void encode_short_item(mw_sync *sync, const mw_entity *entity, uint32_t age, offer *work) {
    mw_span span = encode_item(sync, entity, age);
    bool fits = !sync->encoded.failed && span.size <= MW_SHORT_BYTES;
    if (fits) memcpy(work->items[age], sync->encoded.data + span.start, MW_SHORT_BYTES);
    sync->encoded.size = span.start;
    work->sizes[age] = fits ? span.size : NOT_SHORT;
}

/* Copies the sample into each watcher's packet, and stops at the first watcher who needs anything more, which it
 * returns. This is a busy server's innermost loop. It calls nothing, so that its variables stay in registers. */
__attribute__((noinline)) static mw_watcher *copy_to_watchers(offer *work, mw_watcher *watcher, const mw_watcher *end) {
    const mw_sent_sample sent = work->sent;
    size_t bytes = 0;
    uint64_t previous_id = UINT64_MAX; /* watchers who see the same things need the same step */
    mw_packed_uint step = {0};
    for (; watcher != end; watcher++) {
        mw_replica *replica = watcher->replica;
        mw_in_flight *in_flight = &replica->in_flight;
        uint64_t packet_tags = watcher->packet_tags << 8;
        size_t age = mw_baseline_age(in_flight, packet_tags), size = work->sizes[age], drafted = replica->drafted;
        if (replica->drafted_id != previous_id) {
            previous_id = replica->drafted_id;
            step = mw_pack_uint(mw_id_step(previous_id, work->id));
            if (!step.size) break;
        }
        if (drafted + step.size + size > replica->draft_limit || !watcher->introduced || watcher->resample ||
            watcher->steered || *mw_watcher_place(watcher, MW_STREAMS) || may_lack(replica, watcher->batch) ||
            !mw_in_flight_has_room(in_flight))
            break;
        watcher->packet_tags = packet_tags | mw_next_tag(in_flight);
        replica->drafted = (uint32_t)(drafted + step.size + size);
        replica->drafted_id = work->id;
        bytes += size;
        mw_in_flight_record(in_flight, sent);
        mw_store_u64(replica->draft + drafted, step.word);
        memcpy(replica->draft + drafted + step.size, work->items[age], MW_SHORT_BYTES);
    }
    work->bytes += bytes;
    return watcher;
}

void mw_offer_sample(mw_sync *sync, mw_entity *entity, bool is_final) {
    if (!entity->watchers) return;
    offer work;
    work.sent = mw_sent_sample_of(entity->id, false);
    work.id = entity->id;
    work.bytes = 0;
    is_final = is_final && !entity->parent && !entity->first_child;
    for (size_t age = 0; age < MW_SAMPLE_HISTORY; age++) work.sizes[age] = is_final ? NOT_ENCODED : NOT_SHORT;
    size_t copies = entity->watcher_count;
    for (mw_watcher *watcher = entity->watchers, *end = watcher + copies; watcher != end;
         watcher = copy_to_watchers(&work, watcher, end)) {
        uint32_t age = mw_baseline_age(&watcher->replica->in_flight, watcher->packet_tags << 8);
        if (watcher->introduced && !watcher->steered && work.sizes[age] == NOT_ENCODED) {
            encode_short_item(sync, entity, age, &work);
        } else {
            watcher->packet_tags <<= 8;
            if (watcher->introduced && !watcher->steered) mw_watcher_enqueue(watcher, MW_STREAMS);
            watcher++;
            copies--;
        }
    }
    entity->table->sent_bytes += work.bytes;
    sync->samples += copies;
}

/* A sample that is already in flight keeps its first tag. Otherwise a member at rest in a moving family would be sent
 * with each of the family's samples, and never count as arrived. */
static void record_sent(const sender *self, mw_watcher *watcher) {
    mw_replica *replica = self->replica;
    mw_watcher_entity(watcher)->table->sent_bytes += item_for(self, watcher).size;
    mw_watcher_dequeue(watcher, MW_STREAMS);
    if ((uint8_t)watcher->packet_tags == MW_UNSENT) watcher->packet_tags |= mw_next_tag(&replica->in_flight);
    self->sync->samples++;
    if (MW_RESERVE(replica->in_flight.samples, replica->in_flight.samples.count + MW_SHORT_BYTES))
        mw_in_flight_record(&replica->in_flight,
                            mw_sent_sample_of(mw_watcher_entity(watcher)->id, may_lack(replica, watcher->batch)));
    else mw_replica_fail(replica);
}

/* Returns the member's watcher if the peer may lack its latest sample, and otherwise NULL. */
static mw_watcher *find_behind(const sender *self, const mw_entity *member) {
    mw_watcher *watcher = member->table->layout->stream_mask ? mw_replica_find(self->replica, member) : NULL;
    if (!watcher || !mw_has_arrived(&self->replica->in_flight, (uint8_t)watcher->packet_tags)) return watcher;
    watcher->packet_tags = (watcher->packet_tags & ~0xFFULL) | MW_ARRIVED;
    mw_watcher_dequeue(watcher, MW_STREAMS);
    return NULL;
}

/* Puts a family's items in `sync->items`. False while the client still lacks a member, as after a change of layout. */
static bool write_family(sender *self, const mw_entity *root) {
    begin_items(self);
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        const mw_watcher *watcher = mw_replica_find(self->replica, member);
        bool expected = member->table->layout->stream_mask && self->peer->gates[member->table->mod] < MW_GATE_OPEN;
        if (watcher ? !watcher->introduced : expected) return false;
        if (watcher && find_behind(self, member)) write_item(self, member->id, item_for(self, watcher), watcher->batch);
    }
    return true;
}

static bool is_steered(const mw_replica *replica, const mw_entity *root) {
    const mw_watcher *watcher = replica->steering ? mw_replica_find(replica, root) : NULL;
    return watcher && watcher->steered;
}

/* False once the budget is spent. */
static bool send_family(sender *self, mw_watcher *first) {
    const mw_entity *root = mw_family_root(mw_watcher_entity(first));
    if (is_steered(self->replica, root)) {
        mw_watcher_dequeue(first, MW_STREAMS);
        return true;
    }
    if (!write_family(self, root)) return true;
    bool oversized = self->sync->items.size > MW_ITEM_BYTES;
    if (oversized) mw_sync_resample(self->replica, root); /* no datagram holds it whole, so it goes reliably */
    else if (!pack_items(self)) return false;
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_watcher *watcher = find_behind(self, member);
        if (watcher && oversized) mw_watcher_dequeue(watcher, MW_STREAMS);
        else if (watcher) record_sent(self, watcher);
    }
    return true;
}

/* The entity of the player's focus goes first. */
static void send_samples(sender *self) {
    const mw_replica *replica = self->replica;
    const mw_queue *queue = &replica->queues[MW_STREAMS];
    mw_watcher *focused = replica->focus.id && queue->count ? mw_map_get(&replica->watchers, replica->focus.id) : NULL;
    bool room =
        !focused || !focused->introduced || !*mw_watcher_place(focused, MW_STREAMS) || send_family(self, focused);
    for (size_t i = 0; room && i < queue->count; i++)
        room = !queue->items[i].watcher || send_family(self, queue->items[i].watcher);
}

/* A peer's queue of unreliable events has a small limit, so all of it is sent. */
static void send_events(sender *self) {
    mw_buf *item = &self->sync->scratch;
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&self->peer->unreliable)); events.left;) {
        mw_buf_clear(item);
        mw_write_byte(item, 0);
        mw_write_raw(item, mw_read_blob(&events, SIZE_MAX));
        begin_items(self);
        self->sync->items.failed = item->failed;
        write_item(self, 0, mw_buf_bytes(item), self->peer->gate_batch);
        pack_items(self);
    }
    mw_buf_clear(&self->peer->unreliable);
}

/* A report that no datagram holds goes in the next batch. */
static void send_progress(sender *self) {
    mw_buf *report = &self->sync->scratch, *item = &self->sync->items;
    mw_steering_report(self->sync, self->replica, report);
    begin_items(self);
    item->failed = report->failed;
    mw_write_uint(item, 0);
    mw_write_byte(item, MW_ITEM_PROGRESS);
    mw_write_blob(item, mw_buf_bytes(report));
    if (item->size > MW_ITEM_BYTES) self->replica->steering->needs_batch = true;
    else pack_items(self);
}

void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples) {
    mw_peer *peer = replica->peer;
    mw_in_flight_expire(replica, &sync->tick);
    sender self = {sync, replica, peer, .packets_left = INT32_MAX};
    if (peer->unreliable.size) send_events(&self);
    if (with_samples && replica->steering && replica->steering->until_tick) send_progress(&self);

    /* A peer that has stopped acknowledging gets a trickle, until it does again. */
    uint64_t unheard = peer->seal.sent[MW_CHANNEL_UNRELIABLE] - replica->ack.packets;
    self.packets_left = unheard > MW_MAX_IN_FLIGHT ? 1 : MW_STREAM_PACKETS_PER_PEER;
    if (with_samples && sync->stream_bytes_left) send_samples(&self);
    if (replica->drafted || peer->inputs.news) finish_packet(&self);
}
