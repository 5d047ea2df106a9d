/* Writes each peer's batch for a tick. wire/frame.h has the layout. */
#include "sync/sync.h"

static void start_batch(mw_sync *sync) {
    mw_buf_clear(&sync->batch);
    mw_write_byte(&sync->batch, MW_FRAME_TIME);
    mw_write_uint(&sync->batch, sync->time_us);
}

static void send_batch(mw_sync *sync, const mw_replica *replica) {
    if (sync->batch.failed) mw_sync_fail(replica);
    else mw_hub_send(sync->hub, replica->peer, MW_CHANNEL_ORDERED, mw_buf_bytes(&sync->batch));
}

/* Computes the `viewer` fields, and marks those that differ from what the peer has. */
static void compute_views(mw_sync *sync, mw_seen *seen) {
    const mw_type *layout = seen->entity->table->layout;
    mw_cell *cell = seen->views;
    for (uint64_t rest = layout->viewer_mask; rest; rest &= rest - 1, cell++) {
        uint32_t field = (uint32_t)__builtin_ctzll(rest);
        mw_buf_clear(&sync->view);
        sync->hooks.view(sync->hooks.context, seen->entity, field, seen->replica->peer->player, &sync->view);
        if (sync->views_left) sync->views_left--;
        mw_bytes value = sync->view.size ? mw_buf_bytes(&sync->view) : mw_cell_bytes(&layout->fields[field].initial);
        if (mw_bytes_equal(value, mw_cell_bytes(cell))) continue;
        mw_cell_free(cell);
        if (!mw_cell_init(cell, value)) sync->batch.failed = true;
        seen->pending |= 1ULL << field;
    }
    seen->view_stale = false;
}

static void write_fields(mw_buf *out, const mw_seen *seen, uint64_t mask) {
    uint64_t viewer_mask = seen->entity->table->layout->viewer_mask;
    for (; mask; mask &= mask - 1) {
        uint32_t field = (uint32_t)__builtin_ctzll(mask);
        uint64_t bit = 1ULL << field;
        if (!(viewer_mask & bit)) mw_write_raw(out, mw_entity_field(seen->entity, field));
        else mw_write_raw(out, mw_cell_bytes(&seen->views[__builtin_popcountll(viewer_mask & (bit - 1))]));
    }
}

static void write_entity(mw_sync *sync, mw_seen *seen) {
    const mw_entity *entity = seen->entity;
    mw_buf *out = &sync->batch;
    if (out->size > MW_DOWN_BATCH_BYTES) {
        send_batch(sync, seen->replica);
        start_batch(sync);
    }
    if (!seen->introduced || (seen->view_stale && sync->views_left)) compute_views(sync, seen);
    if (!seen->introduced) {
        mw_write_byte(out, MW_FRAME_SPAWN);
        mw_write_uint(out, entity->table->id);
        mw_write_uint(out, entity->id);
        mw_write_blob(out, mw_cell_bytes(&entity->key));
        write_fields(out, seen, entity->table->layout->sent_mask);
    } else if (seen->pending) {
        mw_write_byte(out, MW_FRAME_CHANGE);
        mw_write_uint(out, entity->id);
        mw_write_uint(out, seen->pending);
        write_fields(out, seen, seen->pending);
    }
    seen->introduced = true;
    seen->pending = 0;
}

/* Changes go out whole, outside any budget, so that a client never holds half a tick. */
static void write_changes(mw_sync *sync, mw_replica *replica) {
    for (size_t i = 0; i < replica->doubts.count; i++) {
        if (!replica->subscribed[replica->doubts.items[i]]) continue;
        mw_write_byte(&sync->batch, MW_FRAME_DOUBT);
        mw_write_uint(&sync->batch, replica->doubts.items[i]);
    }
    for (size_t i = 0; i < replica->gone.count; i++) {
        mw_write_byte(&sync->batch, MW_FRAME_DESPAWN);
        mw_write_uint(&sync->batch, replica->gone.items[i]);
    }
    replica->doubts.count = replica->gone.count = 0;

    size_t kept = 0;
    for (size_t i = 0; i < replica->queue.count; i++) {
        mw_seen *seen = replica->queue.items[i];
        if (!seen) continue;
        write_entity(sync, seen);
        if (seen->view_stale) replica->queue.items[kept++] = seen;
        seen->queued_at = seen->view_stale ? (uint32_t)kept : 0;
    }
    replica->queue.count = kept;
}

static void write_arrivals(mw_sync *sync, mw_replica *replica) {
    size_t budget = MW_ARRIVAL_BYTES_PER_PEER, spent = 0, taken = 0;
    if (budget > sync->arrival_bytes_left) budget = sync->arrival_bytes_left;
    while (taken < replica->arrivals.count && spent < budget) {
        mw_entity *entity = mw_world_find(sync->world, replica->arrivals.items[taken++]);
        if (!entity || !replica->subscribed[entity->table->id] || mw_map_get(&replica->seen, entity->id)) continue;
        mw_seen *seen = mw_sync_watch(replica, entity);
        if (!seen) return;
        size_t before = sync->batch.size;
        write_entity(sync, seen);
        spent += sync->batch.size > before ? sync->batch.size - before : budget;
    }
    MW_SHIFT(replica->arrivals, taken);
    sync->arrival_bytes_left -= spent < sync->arrival_bytes_left ? spent : sync->arrival_bytes_left;

    if (replica->arrivals.count || !replica->catching_up) return;
    replica->catching_up = false;
    mw_write_byte(&sync->batch, MW_FRAME_SWEEP);
    sync->hooks.caught_up(sync->hooks.context, replica->peer);
}

static void move_frames(mw_buf *from, mw_buf *to) {
    mw_write_raw(to, mw_buf_bytes(from));
    mw_buf_clear(from);
}

static void serve(mw_sync *sync, mw_replica *replica) {
    mw_peer *peer = replica->peer;
    if (!peer->conn || peer->conn->unacknowledged[MW_CHANNEL_ORDERED] > MW_LAGGING_BYTES) return;
    start_batch(sync);
    size_t empty = sync->batch.size;
    move_frames(&peer->preface, &sync->batch);
    write_changes(sync, replica);
    write_arrivals(sync, replica);
    move_frames(&peer->preface, &sync->batch); /* players whom a view has just mentioned */
    move_frames(&peer->outbox, &sync->batch);
    if (sync->batch.size > empty || sync->batch.failed) send_batch(sync, replica);
}

void mw_sync_send(mw_sync *sync, uint64_t time_us) {
    sync->time_us = time_us;
    sync->views_left = MW_MAX_VIEWS_PER_TICK;
    sync->arrival_bytes_left = MW_ARRIVAL_BYTES_PER_TICK;
    size_t count = sync->hub->peers.count, first = sync->first_served;
    for (size_t i = 0; i < count; i++) {
        mw_peer *peer = sync->hub->peers.items[(first + i) % count];
        if (sync->views_left && sync->arrival_bytes_left) sync->first_served = (first + i + 1) % count;
        if (peer->replica && peer->player) serve(sync, peer->replica);
    }
}
