#include "sync/sync.h"

#include <stdlib.h>

#include "sync/batch.h"
#include "sync/delivery.h"
#include "sync/history.h"
#include "sync/interest.h"
#include "sync/packets.h"
#include "sync/prefetch.h"
#include "sync/publish.h"
#include "sync/replica.h"
#include "sync/steering.h"

static void collect_change(mw_sync *sync, mw_entity *entity) {
    const mw_type *layout = entity->table->layout;
    uint64_t reliable = entity->changed & layout->reliable_mask, streamed = entity->changed & layout->stream_mask;
    if (entity->table->use == MW_SETTINGS) mw_sync_refresh(sync, entity->table->mod, NULL);
    if (streamed) mw_stream_touch(sync, entity, streamed);
    if (!reliable && !layout->viewer_mask) return;
    for (uint32_t i = 0; i < entity->watcher_count; i++) {
        mw_watcher *watcher = &entity->watchers[i];
        if (!watcher->introduced) continue;
        watcher->view_stale = layout->viewer_mask != 0;
        mw_watcher_enqueue(watcher, MW_CHANGES);
        uint32_t place = *mw_watcher_place(watcher, MW_CHANGES);
        if (place) watcher->replica->queues[MW_CHANGES].items[place - 1].pending |= reliable;
    }
}

static void collect_entity(mw_sync *sync, mw_entity *entity) {
    mw_interest_leave(sync, entity);
    if (entity->changed) collect_change(sync, entity);
    mw_entity_forget_changes(entity);
}

/* The usual change is a plain move. That is finished in this first pass, so its entity is fetched from memory once. */
static void follow_changes(mw_sync *sync) {
    mw_world *world = sync->world;
    size_t kept = 0;
    for (size_t i = 0; i < world->changed.count; i++) {
        mw_entity *entity = world->changed.items[i];
        mw_prefetch_changes(sync, i);
        if (mw_interest_follow(sync, entity)) collect_entity(sync, entity);
        else world->changed.items[kept++] = entity;
    }
    world->changed.count = kept;
}

/* The second pass. It leaves only the despawned entities in `changed`, for the reap. */
static void collect_rest(mw_sync *sync) {
    mw_world *world = sync->world;
    size_t dead = 0;
    for (size_t i = 0; i < world->changed.count; i++) {
        mw_entity *entity = world->changed.items[i];
        mw_prefetch_changes(sync, i);
        if (entity->dead) world->changed.items[dead++] = entity;
        else collect_entity(sync, entity);
    }
    world->changed.count = dead;
}

static void collect(mw_sync *sync) {
    mw_interest_begin(sync);
    follow_changes(sync);
    mw_interest_finish(sync);
    collect_rest(sync);
    mw_world_reap(sync->world);
    mw_replicas_refresh(sync);
}

static bool is_lagging(const mw_replica *replica) {
    const mw_peer *peer = replica->peer;
    return peer->conn->unacknowledged[MW_CHANNEL_ORDERED] + peer->withheld.size > MW_LAGGING_BYTES;
}

/* Samples go only after a batch, which holds every change of family that they depend on. */
static void serve(mw_sync *sync, mw_replica *replica) {
    bool lagging = is_lagging(replica);
    if (replica->steering) mw_steering_expire(sync, replica);
    if (!lagging) mw_send_batch(sync, replica);
    mw_send_packets(sync, replica, !lagging && replica->peer->state == MW_PEER_OPEN);
    if (lagging) mw_replica_compact(replica, MW_CHANGES);
    replica->draft_limit = mw_replica_compact(replica, MW_STREAMS) || is_lagging(replica) ? 0 : MW_ITEM_BYTES;
    if (lagging) mw_replica_compact(replica, MW_ARRIVALS);
}

/* Views can wait, so they never take the last quarter of a tick. */
static uint64_t view_budget_ns(uint32_t hz, uint64_t other_work_ns) {
    uint64_t period_ns = MW_NS_PER_S / hz, share_ns = period_ns / MW_VIEW_SHARE, room_ns = period_ns / 4 * 3;
    if (other_work_ns >= room_ns) return 0;
    return room_ns - other_work_ns < share_ns ? room_ns - other_work_ns : share_ns;
}

void mw_sync_tick(mw_sync *sync, uint64_t number, uint32_t hz, uint64_t time_us, uint64_t last_ns) {
    sync->tick = (mw_tick){number, sync->tick.number, hz, time_us};
    bool views_wait = sync->views && !mw_sync_has_view_time(sync);
    sync->view_budget_ns = view_budget_ns(hz, last_ns > sync->view_ns ? last_ns - sync->view_ns : 0);
    sync->sure_views = views_wait && !sync->view_budget_ns ? MW_BUSY_VIEWS_PER_TICK : MW_SURE_VIEWS_PER_TICK;
    sync->view_ns = sync->views = 0;
    sync->rows_left = MW_SUBSCRIBED_ROWS_PER_TICK;
    sync->arrival_bytes_left = MW_ARRIVAL_BYTES_PER_TICK;
    sync->stream_bytes_left = MW_STREAM_BYTES_PER_TICK;
    mw_buf_clear(&sync->encoded);
    collect(sync);
    mw_stream_publish_due(sync);

    size_t count = sync->hub->peers.count, first = sync->first_served;
    for (size_t i = 0; i < count; i++) {
        const mw_peer *peer = sync->hub->peers.items[(first + i) % count];
        mw_prefetch_peers(sync, first + i);
        if (mw_sync_has_view_time(sync) && sync->arrival_bytes_left && sync->stream_bytes_left)
            sync->first_served = (first + i + 1) % count;
        if (peer->replica && peer->player && peer->conn) serve(sync, peer->replica);
    }
    if (sync->world->tracks.count || sync->teleported.count) mw_history_trim(sync);
}

bool mw_sync_needs_tick(const mw_sync *sync) {
    const mw_world *world = sync->world;
    for (size_t i = 0; i < world->changed.count; i++) {
        const mw_entity *entity = world->changed.items[i];
        if (!entity->fresh && !entity->dead && entity->changed & entity->table->layout->stream_mask) return true;
    }
    return false;
}

/* A peer that is catching up, lagging or predicting is served at the pace of the ticks. So is one that was sent a
 * packet in the last tick: a batch so soon after it could overtake it, and the client would then ignore the packet. */
static bool may_answer_early(const mw_sync *sync, const mw_replica *replica) {
    const mw_peer *peer = replica->peer;
    const mw_steering *steering = replica->steering;
    return replica->has_answer && peer->player && peer->conn && !replica->catching_up && !replica->has_backlog &&
           !is_lagging(replica) && replica->in_flight.last_tick != sync->tick.number &&
           !(steering && (steering->until_tick || steering->needs_batch));
}

void mw_sync_answer_early(mw_sync *sync, uint64_t time_us) {
    sync->tick.time_us = time_us;
    collect(sync);
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        mw_replica *replica = sync->hub->peers.items[i]->replica;
        if (replica && may_answer_early(sync, replica)) mw_send_batch(sync, replica);
    }
}

void mw_sync_attach(mw_sync *sync, mw_peer *peer) {
    bool has_room = MW_RESERVE(sync->replicas, sync->replicas.count + 1);
    peer->replica = has_room ? malloc(sizeof(mw_replica)) : NULL;
    if (!peer->replica) {
        mw_peer_close_for_memory(peer);
        return;
    }
    *peer->replica = (mw_replica){.peer = peer};
    sync->replicas.items[sync->replicas.count++] = peer->replica;
    sync->are_replicas_sorted = false;
}

void mw_sync_detach(mw_sync *sync, mw_peer *peer) {
    mw_replica *replica = peer->replica;
    if (!replica) return;
    mw_replica **place = sync->replicas.items;
    while (*place != replica) place++;
    *place = sync->replicas.items[--sync->replicas.count];
    sync->are_replicas_sorted = false;
    mw_replica_free(replica);
    peer->replica = NULL;
}

void mw_sync_free(mw_sync *sync) {
    for (size_t i = 0; i < sync->hub->peers.count; i++) mw_sync_detach(sync, sync->hub->peers.items[i]);
    mw_grid_clear(&sync->grid);
    mw_map_free(&sync->unplaced);
    free(sync->unpublished.items);
    free(sync->teleported.items);
    free(sync->contents.items);
    free(sync->replicas.items);
    mw_buf *buffers[] = {&sync->batch, &sync->packet, &sync->items, &sync->scratch, &sync->encoded};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) mw_buf_free(buffers[i]);
}
