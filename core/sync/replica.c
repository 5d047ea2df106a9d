/* Keeps track of who has what. send.c turns that into frames. */
#include <stdlib.h>

#include "sync/sync.h"

void mw_sync_fail(const mw_replica *replica) {
    mw_peer_close(replica->peer, "memory", mw_bytes_of(""));
}

mw_seen *mw_sync_watch(mw_replica *replica, mw_entity *entity) {
    uint8_t view_count = (uint8_t)__builtin_popcountll(entity->table->layout->viewer_mask);
    mw_seen *seen = calloc(1, sizeof *seen);
    mw_cell *views = view_count ? calloc(view_count, sizeof *views) : NULL;
    if (!seen || (view_count && !views) || !mw_map_put(&replica->seen, entity->id, seen)) {
        free(seen);
        free(views);
        mw_sync_fail(replica);
        return NULL;
    }
    *seen = (mw_seen){.entity = entity, .replica = replica, .next = entity->watchers, .views = views};
    seen->view_count = view_count;
    if (seen->next) seen->next->previous = seen;
    entity->watchers = seen;
    return seen;
}

static void free_seen(mw_seen *seen) {
    *(seen->previous ? &seen->previous->next : &seen->entity->watchers) = seen->next;
    if (seen->next) seen->next->previous = seen->previous;
    mw_cells_free(seen->views, seen->view_count);
    free(seen);
}

static void unwatch(mw_seen *seen) {
    mw_replica *replica = seen->replica;
    if (seen->queued_at) replica->queue.items[seen->queued_at - 1] = NULL;
    mw_map_remove(&replica->seen, seen->entity->id);
    free_seen(seen);
}

/* A peer that lags for long may see many entities come and go, each leaving a gap in its queue. */
static void close_gaps(mw_replica *replica) {
    size_t kept = 0;
    for (size_t i = 0; i < replica->queue.count; i++) {
        mw_seen *seen = replica->queue.items[i];
        if (!seen) continue;
        replica->queue.items[kept++] = seen;
        seen->queued_at = (uint32_t)kept;
    }
    replica->queue.count = kept;
}

static void enqueue(mw_seen *seen) {
    mw_replica *replica = seen->replica;
    if (seen->queued_at) return;
    if (replica->queue.count > 2 * replica->seen.count + 64) close_gaps(replica);
    if (MW_PUSH(replica->queue, seen)) seen->queued_at = (uint32_t)replica->queue.count;
    else mw_sync_fail(replica);
}

void mw_sync_attach(mw_peer *peer) {
    peer->replica = calloc(1, sizeof *peer->replica);
    if (peer->replica) peer->replica->peer = peer;
    else mw_peer_close(peer, "memory", mw_bytes_of(""));
}

void mw_sync_detach(mw_peer *peer) {
    mw_replica *replica = peer->replica;
    if (!replica) return;
    size_t cursor = 0;
    for (mw_seen *seen; (seen = mw_map_next(&replica->seen, &cursor));) free_seen(seen);
    mw_map_free(&replica->seen);
    free(replica->queue.items);
    free(replica->gone.items);
    free(replica->arrivals.items);
    free(replica->doubts.items);
    free(replica);
    peer->replica = NULL;
}

void mw_sync_free(mw_sync *sync) {
    for (size_t i = 0; i < sync->hub->peers.count; i++) mw_sync_detach(sync->hub->peers.items[i]);
    mw_buf_free(&sync->batch);
    mw_buf_free(&sync->view);
}

void mw_sync_subscribe(mw_replica *replica, const mw_table *table) {
    if (replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = replica->catching_up = true;
    bool ok = MW_PUSH(replica->doubts, table->id);
    for (const mw_entity *entity = table->first; ok && entity; entity = entity->next) {
        ok = MW_PUSH(replica->arrivals, entity->id);
    }
    if (!ok) mw_sync_fail(replica);
}

void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table) {
    if (!replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = false;
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_seen *seen = mw_map_get(&replica->seen, entity->id);
        if (seen) unwatch(seen);
    }
}

static void refresh_table(const mw_table *table, const mw_replica *only) {
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_seen *seen = only ? mw_map_get(&only->seen, entity->id) : entity->watchers;
        for (; seen; seen = only ? NULL : seen->next) {
            seen->view_stale = true;
            enqueue(seen);
        }
    }
}

void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica) {
    for (uint32_t id = 1; id < MW_MAX_TABLES; id++) {
        const mw_table *table = mw_world_table(sync->world, id);
        if (table && table->mod == mod && table->layout->viewer_mask) refresh_table(table, replica);
    }
}

static void collect_spawn(const mw_sync *sync, mw_entity *entity) {
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        mw_replica *replica = sync->hub->peers.items[i]->replica;
        if (!replica || !replica->subscribed[entity->table->id]) continue;
        mw_seen *seen = mw_sync_watch(replica, entity);
        if (seen) enqueue(seen);
    }
}

static void collect_despawn(const mw_entity *entity) {
    for (mw_seen *seen = entity->watchers, *next; seen; seen = next) {
        next = seen->next;
        if (seen->introduced && !MW_PUSH(seen->replica->gone, entity->id)) mw_sync_fail(seen->replica);
        unwatch(seen);
    }
}

static void collect_change(mw_sync *sync, const mw_entity *entity) {
    const mw_type *layout = entity->table->layout;
    uint64_t sent = entity->changed & layout->sent_mask;
    if (entity->table->is_settings) mw_sync_refresh(sync, entity->table->mod, NULL);
    if (!sent && !layout->viewer_mask) return;
    for (mw_seen *seen = entity->watchers; seen; seen = seen->next) {
        seen->pending |= sent;
        seen->view_stale = layout->viewer_mask != 0;
        enqueue(seen);
    }
}

void mw_sync_collect(mw_sync *sync) {
    mw_world *world = sync->world;
    for (size_t i = 0; i < world->changed.count; i++) {
        mw_entity *entity = world->changed.items[i];
        if (entity->dead) collect_despawn(entity);
        else if (entity->fresh) collect_spawn(sync, entity);
        else if (entity->changed) collect_change(sync, entity);
    }
    mw_world_reap(world);
}
