/* The records of who has what, and their queues. */
#include <stdlib.h>

#include "sync/flights.h"
#include "sync/parts.h"

void mw_replica_fail(const mw_replica *replica) {
    mw_peer_close(replica->peer, "memory", mw_bytes_of(""));
}

size_t mw_replica_compact(mw_replica *replica, mw_queue_kind kind) {
    mw_queue *queue = &replica->queues[kind];
    size_t kept = 0;
    for (size_t i = 0; i < queue->count; i++) {
        mw_seen *seen = queue->items[i].seen;
        if (!seen) continue;
        queue->items[kept++] = queue->items[i];
        *mw_seen_place(seen, kind) = (uint32_t)kept;
    }
    queue->count = kept;
    return kept;
}

static mw_queue_kind second_queue(const mw_seen *seen) {
    return seen->introduced ? MW_STREAMS : MW_ARRIVALS;
}

/* Tells a record's replica where it lies now. */
static void announce_move(mw_seen *seen) {
    mw_replica *replica = seen->replica;
    mw_map_put(&replica->seen, mw_seen_entity(seen)->id, seen);
    if (seen->queued_at[0]) replica->queues[MW_CHANGES].items[seen->queued_at[0] - 1].seen = seen;
    if (seen->queued_at[1]) replica->queues[second_queue(seen)].items[seen->queued_at[1] - 1].seen = seen;
}

static mw_watchers *watchers_of(const mw_entity *entity) {
    return entity->watchers ? mw_watchers_around(entity->watchers, 0) : NULL;
}

static bool make_room(mw_entity *entity) {
    if (entity->watcher_count < entity->watcher_capacity) return true;
    uint32_t capacity = entity->watcher_count + entity->watcher_count / 4 + 2;
    mw_watchers *all =
        capacity > UINT16_MAX ? NULL : realloc(watchers_of(entity), sizeof *all + capacity * sizeof(mw_seen));
    if (!all) return false;
    uint32_t moved = entity->watchers ? entity->watcher_count : 0;
    all->entity = entity;
    entity->watchers = all->records;
    entity->watcher_capacity = capacity;
    for (uint32_t i = 0; i < moved; i++) announce_move(&all->records[i]);
    return true;
}

void mw_replica_watch(mw_replica *replica, mw_entity *entity, mw_queue_kind queue) {
    if (entity->dead || !replica->subscribed[entity->table->id] || mw_replica_find(replica, entity)) return;
    uint8_t view_count = (uint8_t)__builtin_popcountll(entity->table->layout->viewer_mask);
    mw_cell *views = view_count ? calloc(view_count, sizeof *views) : NULL;
    if ((view_count && (!views || !mw_map_put(&replica->views, entity->id, views))) || !make_room(entity) ||
        !mw_map_put(&replica->seen, entity->id, &entity->watchers[entity->watcher_count])) {
        mw_map_remove(&replica->views, entity->id);
        free(views);
        mw_replica_fail(replica);
        return;
    }
    mw_seen *seen = &entity->watchers[entity->watcher_count];
    *seen = (mw_seen){.replica = replica, .index = (uint16_t)entity->watcher_count++, .view_count = view_count};
    mw_seen_enqueue(seen, queue);
}

/* The entity's last record takes its place. */
static void free_seen(mw_seen *seen) {
    mw_entity *entity = mw_seen_entity(seen);
    const mw_seen *last = &entity->watchers[--entity->watcher_count];
    if (seen->view_count) {
        mw_cells_free(mw_map_get(&seen->replica->views, entity->id), seen->view_count);
        mw_map_remove(&seen->replica->views, entity->id);
    }
    if (seen != last) {
        *seen = *last;
        seen->index = (uint16_t)(seen - entity->watchers);
        announce_move(seen);
    }
    if (entity->watcher_count) return;
    free(watchers_of(entity));
    entity->watchers = NULL;
    entity->watcher_capacity = 0;
}

static void unwatch(mw_seen *seen) {
    mw_seen_dequeue(seen, MW_CHANGES);
    mw_seen_dequeue(seen, second_queue(seen));
    mw_map_remove(&seen->replica->seen, mw_seen_entity(seen)->id);
    free_seen(seen);
}

void mw_seen_hide(mw_seen *seen) {
    if (seen->introduced && !MW_PUSH(seen->replica->gone, mw_seen_entity(seen)->id)) mw_replica_fail(seen->replica);
    unwatch(seen);
}

/* Dropping a record may move a later one into its slot of the map, which is therefore looked at again. */
void mw_replica_prune(mw_replica *replica, mw_keep_fn *keep, const void *context, bool told) {
    size_t cursor = 0;
    for (mw_seen *seen; (seen = mw_map_next(&replica->seen, &cursor));) {
        if (keep(seen, context)) continue;
        (told ? mw_seen_hide : unwatch)(seen);
        cursor--;
    }
}

void mw_sync_attach(mw_sync *sync, mw_peer *peer) {
    bool has_room = MW_RESERVE(sync->replicas, sync->replicas.count + 1);
    peer->replica = has_room ? malloc(sizeof(mw_replica)) : NULL;
    if (!peer->replica) {
        mw_peer_close(peer, "memory", mw_bytes_of(""));
        return;
    }
    *peer->replica = (mw_replica){.peer = peer};
    mw_flights_sum_up(&peer->replica->flights);
    sync->replicas.items[sync->replicas.count++] = peer->replica;
}

void mw_sync_detach(mw_sync *sync, mw_peer *peer) {
    mw_replica *replica = peer->replica;
    if (!replica) return;
    mw_replica **place = sync->replicas.items;
    while (*place != replica) place++;
    *place = sync->replicas.items[--sync->replicas.count];
    size_t cursor = 0;
    for (mw_seen *seen; (seen = mw_map_next(&replica->seen, &cursor));) free_seen(seen);
    mw_map_free(&replica->seen);
    mw_map_free(&replica->views);
    for (mw_queue_kind kind = 0; kind < MW_QUEUE_COUNT; kind++) free(replica->queues[kind].items);
    free(replica->gone.items);
    free(replica->resyncs.items);
    free(replica->wanted.items);
    free(replica->flights.ends.items);
    free(replica->flights.samples.items);
    free(replica);
    peer->replica = NULL;
}

static void stop_wanting(mw_replica *replica, const mw_table *table) {
    size_t kept = 0;
    for (size_t i = 0; i < replica->wanted.count; i++) {
        if (replica->wanted.items[i] != table->id) replica->wanted.items[kept++] = replica->wanted.items[i];
    }
    replica->wanted.count = kept;
}

void mw_sync_subscribe(mw_replica *replica, const mw_table *table) {
    if (replica->subscribed[table->id]) return;
    replica->catching_up = true;
    stop_wanting(replica, table);
    if (!MW_PUSH(replica->wanted, table->id)) mw_replica_fail(replica);
}

static bool is_of_another_table(const mw_seen *seen, const void *table) {
    return mw_seen_entity(seen)->table != table;
}

void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table) {
    stop_wanting(replica, table);
    if (!replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = false;
    if (table->count > replica->seen.count) {
        mw_replica_prune(replica, is_of_another_table, table, false);
        return;
    }
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_seen *seen = mw_replica_find(replica, entity);
        if (seen) unwatch(seen);
    }
}

static void refresh_seen(mw_seen *seen) {
    if (!seen) return;
    seen->view_stale = true;
    if (seen->introduced) mw_seen_enqueue(seen, MW_CHANGES);
}

static void refresh_table(const mw_table *table, const mw_replica *only) {
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        if (only) refresh_seen(mw_replica_find(only, entity));
        for (uint32_t i = 0; !only && i < entity->watcher_count; i++) refresh_seen(&entity->watchers[i]);
    }
}

void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica) {
    for (uint32_t id = 1; id < MW_MAX_TABLES; id++) {
        mw_table *table = mw_world_table(sync->world, id);
        if (!table || table->mod != mod || !table->layout->viewer_mask) continue;
        if (replica) refresh_table(table, replica);
        else table->views_stale = sync->views_stale = true;
    }
}

void mw_replicas_refresh(mw_sync *sync) {
    for (uint32_t id = 1; sync->views_stale && id < MW_MAX_TABLES; id++) {
        mw_table *table = mw_world_table(sync->world, id);
        if (table && table->views_stale) refresh_table(table, NULL);
        if (table) table->views_stale = false;
    }
    sync->views_stale = false;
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
