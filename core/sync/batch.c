#include "sync/batch.h"

#include <stdlib.h>

#include "sync/delivery.h"
#include "sync/publish.h"
#include "sync/replica.h"
#include "sync/steering.h"

#define KEPT_BYTES \
    (4 * MW_KIB) /* a peer's buffer is freed if it has grown past this, as the roster makes it at a join */

static void start_batch(mw_sync *sync) {
    mw_buf_clear(&sync->batch);
    mw_write_byte(&sync->batch, MW_FRAME_TIME);
    mw_write_uint(&sync->batch, sync->tick.time_us);
}

static void finish_batch(mw_sync *sync, const mw_replica *replica) {
    if (sync->batch.failed) mw_replica_fail(replica);
    else mw_hub_send_batch(sync->hub, replica->peer, mw_buf_bytes(&sync->batch));
}

/* Sends the batch and starts another, if it has grown too large. */
static void make_room(mw_sync *sync, const mw_replica *replica) {
    if (sync->batch.size <= MW_DOWN_BATCH_BYTES) return;
    finish_batch(sync, replica);
    start_batch(sync);
}

static mw_cell *views_of(const mw_watcher *watcher) {
    return watcher->view_count ? mw_map_get(&watcher->replica->views, mw_watcher_entity(watcher)->id) : NULL;
}

/* Computes the `viewer` fields, and returns those that differ from what the peer has. */
static uint64_t compute_views(mw_sync *sync, mw_watcher *watcher) {
    const mw_entity *entity = mw_watcher_entity(watcher);
    const mw_type *layout = entity->table->layout;
    mw_cell *cell = views_of(watcher);
    uint64_t differing = 0;
    for (uint64_t rest = layout->viewer_mask; rest; rest &= rest - 1, cell++) {
        uint32_t field = mw_first_field(rest);
        mw_buf *view = &sync->scratch;
        mw_buf_clear(view);
        sync->view_ns += sync->hooks.view(sync->hooks.context, entity, field, watcher->replica->peer->player, view);
        sync->views++;
        mw_bytes value = view->size ? mw_buf_bytes(view) : mw_cell_bytes(&layout->fields[field].initial);
        if (mw_bytes_equal(value, mw_cell_bytes(cell))) continue;
        mw_cell_free(cell);
        if (!mw_cell_init(cell, value)) sync->batch.failed = true;
        differing |= 1ULL << field;
    }
    watcher->view_stale = false;
    return differing;
}

/* A reliable field as this watcher's peer sees it. */
static mw_bytes field_for(const mw_watcher *watcher, uint32_t field) {
    uint64_t viewer_mask = mw_watcher_entity(watcher)->table->layout->viewer_mask, bit = 1ULL << field;
    if (!(viewer_mask & bit)) return mw_entity_field(mw_watcher_entity(watcher), field);
    return mw_cell_bytes(&views_of(watcher)[__builtin_popcountll(viewer_mask & (bit - 1))]);
}

static void write_fields(mw_buf *out, const mw_watcher *watcher, uint64_t mask) {
    for (; mask; mask &= mask - 1) mw_write_raw(out, field_for(watcher, mw_first_field(mask)));
}

/* Writes the PLAYER frames that must come before these fields. */
static void write_mentions(mw_sync *sync, const mw_watcher *watcher, uint64_t mask) {
    const mw_type *layout = mw_watcher_entity(watcher)->table->layout;
    for (mask &= layout->mention_mask; mask; mask &= mask - 1) {
        uint32_t field = mw_first_field(mask);
        mw_roster_introduce(sync->roster, watcher->replica->peer, layout->fields[field].type, field_for(watcher, field),
                            &sync->batch);
        make_room(sync, watcher->replica);
    }
}

static void write_spawn(mw_sync *sync, mw_watcher *watcher) {
    const mw_entity *entity = mw_watcher_entity(watcher);
    mw_write_byte(&sync->batch, MW_FRAME_SPAWN);
    mw_write_uint(&sync->batch, entity->table->id);
    mw_write_uint(&sync->batch, entity->id);
    mw_write_blob(&sync->batch, mw_cell_bytes(&entity->key));
    write_fields(&sync->batch, watcher, entity->table->layout->reliable_mask);
    mw_watcher_dequeue(watcher, MW_ARRIVALS);
    watcher->introduced = true;
}

/* A sample in the ordered batch counts as arrived at once, because the client skips later ones until it has the batch.
 */
static void write_sample(mw_sync *sync, mw_watcher *watcher) {
    const mw_stream *stream = mw_watcher_entity(watcher)->stream;
    mw_write_byte(&sync->batch, MW_FRAME_SAMPLE);
    mw_write_uint(&sync->batch, mw_watcher_entity(watcher)->id);
    mw_write_uint(&sync->batch, stream->version % MW_SAMPLE_HISTORY);
    mw_write_raw(&sync->batch, mw_stream_sample(stream, stream->version));
    watcher->packet_tags = MW_ARRIVED;
    mw_watcher_dequeue(watcher, MW_STREAMS);
}

/* Introduces the members that the peer lacks, and gives every member's current sample. */
static void write_family(mw_sync *sync, const mw_replica *replica, const mw_entity *entity) {
    mw_entity *root = mw_family_root(entity);
    for (mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_watcher *watcher = mw_replica_find(replica, member);
        bool streams = member->table->layout->stream_mask != 0;
        if (streams && member->watchers && !mw_stream_publish(sync, member)) sync->batch.failed = true;
        if (!watcher || sync->batch.failed) continue;
        if (!watcher->introduced) {
            compute_views(sync, watcher);
            write_mentions(sync, watcher, member->table->layout->reliable_mask);
        }
        make_room(sync, replica);
        mw_peer_await(replica->peer, member->commit);
        size_t before = sync->batch.size;
        if (!watcher->introduced) write_spawn(sync, watcher);
        if (streams) write_sample(sync, watcher);
        member->table->sent_bytes += sync->batch.size - before;
        watcher->batch = (uint32_t)mw_peer_batches(replica->peer) + 1;
        watcher->resample = false;
    }
}

static void write_teleport(mw_sync *sync, mw_watcher *watcher) {
    mw_write_byte(&sync->batch, MW_FRAME_TELEPORT);
    mw_write_uint(&sync->batch, mw_watcher_entity(watcher)->id);
    watcher->teleported = false;
}

static void write_change(mw_sync *sync, mw_watcher *watcher, uint64_t pending) {
    if (!watcher->introduced || watcher->resample) write_family(sync, watcher->replica, mw_watcher_entity(watcher));
    if (watcher->teleported) write_teleport(sync, watcher);
    if (watcher->view_stale && mw_sync_has_view_time(sync)) pending |= compute_views(sync, watcher);
    if (!pending) return;
    write_mentions(sync, watcher, pending);
    make_room(sync, watcher->replica);
    mw_peer_await(watcher->replica->peer, mw_watcher_entity(watcher)->commit);
    size_t before = sync->batch.size;
    mw_write_byte(&sync->batch, MW_FRAME_CHANGE);
    mw_write_uint(&sync->batch, mw_watcher_entity(watcher)->id);
    mw_write_uint(&sync->batch, pending);
    write_fields(&sync->batch, watcher, pending);
    mw_watcher_entity(watcher)->table->sent_bytes += sync->batch.size - before;
}

static bool are_changes_due(const mw_sync *sync, const mw_replica *replica) {
    return replica->queues[MW_CHANGES].count && (replica->has_changes || mw_sync_has_view_time(sync));
}

/* All changes are sent, outside any budget, so that a client never holds half of a tick. */
static void write_changes(mw_sync *sync, mw_replica *replica) {
    for (size_t i = 0; i < replica->resyncs.count; i++) {
        if (!replica->subscribed[replica->resyncs.items[i]]) continue;
        mw_write_byte(&sync->batch, MW_FRAME_RESYNC);
        mw_write_uint(&sync->batch, replica->resyncs.items[i]);
    }
    for (size_t i = 0; i < replica->gone.count; i++) {
        mw_write_byte(&sync->batch, MW_FRAME_DESPAWN);
        mw_write_uint(&sync->batch, replica->gone.items[i]);
    }
    replica->resyncs.count = replica->gone.count = 0;
    if (!are_changes_due(sync, replica)) return;

    const mw_queue *queue = &replica->queues[MW_CHANGES];
    replica->has_changes = false;
    for (size_t i = 0; i < queue->count; i++) {
        mw_watcher *watcher = queue->items[i].watcher;
        if (watcher) write_change(sync, watcher, queue->items[i].pending);
        queue->items[i].pending = 0;
        if (watcher && !watcher->view_stale) mw_watcher_dequeue(watcher, MW_CHANGES);
    }
    mw_replica_compact(replica, MW_CHANGES);
}

static void write_arrivals(mw_sync *sync, mw_replica *replica) {
    const mw_queue *queue = &replica->queues[MW_ARRIVALS];
    size_t budget = MW_ARRIVAL_BYTES_PER_PEER, spent = 0;
    if (budget > sync->arrival_bytes_left) budget = sync->arrival_bytes_left;
    for (size_t i = 0; i < queue->count && spent < budget; i++) {
        size_t before = sync->batch.size;
        if (queue->items[i].watcher) write_family(sync, replica, mw_watcher_entity(queue->items[i].watcher));
        spent += sync->batch.size >= before ? sync->batch.size - before : budget;
    }
    sync->arrival_bytes_left -= spent < sync->arrival_bytes_left ? spent : sync->arrival_bytes_left;

    replica->has_backlog = mw_replica_compact(replica, MW_ARRIVALS) > 0;
    if (replica->has_backlog || replica->wanted.count || !replica->catching_up) return;
    replica->catching_up = false;
    free(queue->items); /* it grew to hold a whole view, and from now on holds few */
    replica->queues[MW_ARRIVALS] = (mw_queue){0};
    mw_write_byte(&sync->batch, MW_FRAME_SWEEP);
    mw_replica_forget_stranded(replica);
    sync->hooks.caught_up(sync->hooks.context, replica->peer);
}

static void write_progress(mw_sync *sync, const mw_replica *replica) {
    mw_steering_report(sync, replica, &sync->scratch);
    if (sync->scratch.failed) sync->batch.failed = true;
    mw_write_byte(&sync->batch, MW_FRAME_PROGRESS);
    mw_write_blob(&sync->batch, mw_buf_bytes(&sync->scratch));
    replica->steering->needs_batch = false;
}

static void move_frames(mw_buf *from, mw_buf *to) {
    if (!from->size) return;
    mw_write_raw(to, mw_buf_bytes(from));
    (from->capacity > KEPT_BYTES ? mw_buf_free : mw_buf_clear)(from);
}

/* A client that hears nothing for a second is told the time, so that it notices when the server has fallen behind. */
static bool is_time_due(const mw_sync *sync, const mw_replica *replica) {
    return sync->tick.number - replica->in_flight.last_tick >= sync->tick.hz &&
           sync->tick.number - replica->batch_tick >= sync->tick.hz;
}

void mw_send_batch(mw_sync *sync, mw_replica *replica) {
    mw_peer *peer = replica->peer;
    size_t waiting = peer->preface.size + peer->outbox.size + replica->resyncs.count + replica->gone.count;
    const mw_steering *steering = replica->steering;
    bool time_due = is_time_due(sync, replica), progress_due = steering && steering->needs_batch;
    if (!waiting && !time_due && !progress_due && !are_changes_due(sync, replica) &&
        !replica->queues[MW_ARRIVALS].count && !replica->catching_up)
        return;
    replica->has_answer = false;
    mw_roster_catch_up(sync->roster, peer);
    start_batch(sync);
    size_t empty = sync->batch.size;
    move_frames(&peer->preface, &sync->batch);
    write_changes(sync, replica);
    write_arrivals(sync, replica);
    move_frames(&peer->preface, &sync->batch); /* players whom the events that `caught_up` released mention */
    if (sync->batch.size == empty && !peer->outbox.size && !sync->batch.failed && !time_due && !progress_due) return;
    if (progress_due || (steering && steering->until_tick)) write_progress(sync, replica);
    move_frames(&peer->outbox, &sync->batch);
    finish_batch(sync, replica);
    replica->batch_tick = sync->tick.number;
}
