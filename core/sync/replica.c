/* The records of who has what, and their queues. */
#include <stdlib.h>

#include "sync/parts.h"

void mw_replica_fail(const mw_replica *replica) {
    mw_peer_close(replica->peer, "memory", mw_bytes_of(""));
}

size_t mw_replica_compact(mw_replica *replica, mw_queue_kind kind) {
    mw_queue *queue = &replica->queues[kind];
    size_t kept = 0;
    for (size_t i = 0; i < queue->count; i++) {
        mw_seen *seen = queue->items[i];
        if (!seen) continue;
        queue->items[kept++] = seen;
        seen->queued_at[kind] = (uint32_t)kept;
    }
    queue->count = kept;
    return kept;
}

void mw_seen_enqueue(mw_seen *seen, mw_queue_kind kind) {
    mw_queue *queue = &seen->replica->queues[kind];
    if (seen->queued_at[kind]) return;
    if (MW_PUSH(*queue, seen)) seen->queued_at[kind] = (uint32_t)queue->count;
    else mw_replica_fail(seen->replica);
}

void mw_seen_dequeue(mw_seen *seen, mw_queue_kind kind) {
    if (seen->queued_at[kind]) seen->replica->queues[kind].items[seen->queued_at[kind] - 1] = NULL;
    seen->queued_at[kind] = 0;
}

void mw_replica_watch(mw_replica *replica, mw_entity *entity, mw_queue_kind queue) {
    if (entity->dead || !replica->subscribed[entity->table->id] || mw_replica_find(replica, entity)) return;
    uint8_t view_count = (uint8_t)__builtin_popcountll(entity->table->layout->viewer_mask);
    mw_seen *seen = calloc(1, sizeof *seen);
    mw_cell *views = view_count ? calloc(view_count, sizeof *views) : NULL;
    if (!seen || (view_count && !views) || !mw_map_put(&replica->seen, entity->id, seen)) {
        free(seen);
        free(views);
        mw_replica_fail(replica);
        return;
    }
    *seen = (mw_seen){.entity = entity, .replica = replica, .next = entity->watchers, .views = views};
    seen->view_count = view_count;
    if (seen->next) seen->next->previous = seen;
    entity->watchers = seen;
    mw_seen_enqueue(seen, queue);
}

static void free_seen(mw_seen *seen) {
    *(seen->previous ? &seen->previous->next : &seen->entity->watchers) = seen->next;
    if (seen->next) seen->next->previous = seen->previous;
    mw_cells_free(seen->views, seen->view_count);
    free(seen);
}

static void unwatch(mw_seen *seen) {
    for (mw_queue_kind kind = 0; kind < MW_QUEUE_COUNT; kind++) mw_seen_dequeue(seen, kind);
    mw_map_remove(&seen->replica->seen, seen->entity->id);
    free_seen(seen);
}

void mw_seen_hide(mw_seen *seen) {
    if (seen->introduced && !MW_PUSH(seen->replica->gone, seen->entity->id)) mw_replica_fail(seen->replica);
    unwatch(seen);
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
    for (mw_queue_kind kind = 0; kind < MW_QUEUE_COUNT; kind++) free(replica->queues[kind].items);
    free(replica->gone.items);
    free(replica->doubts.items);
    free(replica->in_flight.items);
    free(replica);
    peer->replica = NULL;
}

void mw_sync_subscribe(mw_replica *replica, const mw_table *table) {
    if (replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = replica->catching_up = true;
    bool doubted = false;
    for (size_t i = 0; i < replica->doubts.count; i++) doubted = doubted || replica->doubts.items[i] == table->id;
    if (!doubted && !MW_PUSH(replica->doubts, table->id)) mw_replica_fail(replica);
    for (mw_entity *entity = table->first; entity; entity = entity->next) {
        if (mw_sync_visible(replica, entity)) mw_replica_watch(replica, entity, MW_ARRIVALS);
    }
}

void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table) {
    if (!replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = false;
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_seen *seen = mw_replica_find(replica, entity);
        if (seen) unwatch(seen);
    }
}

static void refresh_table(const mw_table *table, const mw_replica *only) {
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_seen *seen = only ? mw_replica_find(only, entity) : entity->watchers;
        for (; seen; seen = only ? NULL : seen->next) {
            seen->view_stale = true;
            if (seen->introduced) mw_seen_enqueue(seen, MW_CHANGES);
        }
    }
}

void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica) {
    for (uint32_t id = 1; id < MW_MAX_TABLES; id++) {
        const mw_table *table = mw_world_table(sync->world, id);
        if (table && table->mod == mod && table->layout->viewer_mask) refresh_table(table, replica);
    }
}

void mw_sync_resample(const mw_replica *replica, const mw_entity *entity) {
    const mw_entity *root = mw_family_root(entity);
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_seen *seen = member->dead ? NULL : mw_replica_find(replica, member);
        if (!seen || !seen->introduced || !member->table->layout->stream_mask) continue;
        seen->resample = true;
        mw_seen_enqueue(seen, MW_CHANGES);
        return; /* one member brings the rest */
    }
}
