#include "sync/replica.h"

#include <stdlib.h>

#include "world/rooms.h"

void mw_replica_fail(const mw_replica *replica) {
    mw_peer_close_for_memory(replica->peer);
}

size_t mw_replica_compact(mw_replica *replica, mw_queue_kind kind) {
    mw_queue *queue = &replica->queues[kind];
    size_t kept = 0;
    for (size_t i = 0; i < queue->count; i++) {
        mw_watcher *watcher = queue->items[i].watcher;
        if (!watcher) continue;
        queue->items[kept++] = queue->items[i];
        *mw_watcher_place(watcher, kind) = (uint32_t)kept;
    }
    queue->count = kept;
    return kept;
}

static mw_queue_kind second_queue(const mw_watcher *watcher) {
    return watcher->introduced ? MW_STREAMS : MW_ARRIVALS;
}

/* Updates the replica's pointers to a watcher that has moved in memory. */
static void relink(mw_watcher *watcher) {
    mw_replica *replica = watcher->replica;
    mw_map_put(&replica->watchers, mw_watcher_entity(watcher)->id, watcher);
    if (watcher->queued_at[0]) replica->queues[MW_CHANGES].items[watcher->queued_at[0] - 1].watcher = watcher;
    if (watcher->queued_at[1])
        replica->queues[second_queue(watcher)].items[watcher->queued_at[1] - 1].watcher = watcher;
}

static mw_watchers *watchers_of(const mw_entity *entity) {
    return entity->watchers ? mw_watchers_around(entity->watchers, 0) : NULL;
}

static bool make_room(mw_entity *entity) {
    if (entity->watcher_count < entity->watcher_capacity) return true;
    uint32_t capacity = entity->watcher_count + entity->watcher_count / 4 + 2;
    mw_watchers *all =
        capacity > UINT16_MAX ? NULL : realloc(watchers_of(entity), sizeof *all + capacity * sizeof(mw_watcher));
    if (!all) return false;
    uint32_t moved = entity->watchers ? entity->watcher_count : 0;
    all->entity = entity;
    entity->watchers = all->watchers;
    entity->watcher_capacity = capacity;
    for (uint32_t i = 0; i < moved; i++) relink(&all->watchers[i]);
    return true;
}

void mw_replica_watch(mw_replica *replica, mw_entity *entity, mw_queue_kind queue) {
    if (entity->dead || !replica->subscribed[entity->table->id] || mw_replica_find(replica, entity)) return;
    uint8_t view_count = (uint8_t)__builtin_popcountll(entity->table->layout->viewer_mask);
    mw_cell *views = view_count ? calloc(view_count, sizeof *views) : NULL;
    if ((view_count && (!views || !mw_map_put(&replica->views, entity->id, views))) || !make_room(entity) ||
        !mw_map_put(&replica->watchers, entity->id, &entity->watchers[entity->watcher_count])) {
        mw_map_remove(&replica->views, entity->id);
        free(views);
        mw_replica_fail(replica);
        return;
    }
    mw_watcher *watcher = &entity->watchers[entity->watcher_count];
    *watcher = (mw_watcher){.replica = replica, .index = (uint16_t)entity->watcher_count++, .view_count = view_count};
    mw_watcher_enqueue(watcher, queue);
}

/* The entity's last watcher moves into the gap. */
static void free_watcher(mw_watcher *watcher) {
    mw_entity *entity = mw_watcher_entity(watcher);
    const mw_watcher *last = &entity->watchers[--entity->watcher_count];
    if (watcher->view_count) {
        mw_cells_free(mw_map_get(&watcher->replica->views, entity->id), watcher->view_count);
        mw_map_remove(&watcher->replica->views, entity->id);
    }
    if (watcher != last) {
        *watcher = *last;
        watcher->index = (uint16_t)(watcher - entity->watchers);
        relink(watcher);
    }
    if (entity->watcher_count) return;
    free(watchers_of(entity));
    entity->watchers = NULL;
    entity->watcher_capacity = 0;
}

static void unwatch(mw_watcher *watcher) {
    mw_watcher_dequeue(watcher, MW_CHANGES);
    mw_watcher_dequeue(watcher, second_queue(watcher));
    mw_map_remove(&watcher->replica->watchers, mw_watcher_entity(watcher)->id);
    free_watcher(watcher);
}

/* Drops a watcher, and leaves its entity on the client. */
static void abandon(mw_watcher *watcher) {
    const mw_entity *entity = mw_watcher_entity(watcher);
    if (watcher->introduced && watcher->replica->room && entity->table->has_placed &&
        !MW_PUSH(watcher->replica->stranded, ((mw_stranded){entity->id, entity->table->id})))
        mw_replica_fail(watcher->replica);
    unwatch(watcher);
}

void mw_replica_drop_stranded(mw_replica *replica, const mw_world *world) {
    for (size_t i = 0; i < replica->stranded.count; i++) {
        uint64_t id = replica->stranded.items[i].id;
        const mw_entity *entity = mw_world_find(world, id);
        bool stays = entity && (!mw_entity_room(entity) || mw_entity_room(entity) == replica->room);
        if (!stays && !MW_PUSH(replica->gone, id)) mw_replica_fail(replica);
    }
}

void mw_replica_forget_stranded(mw_replica *replica) {
    size_t kept = 0;
    for (size_t i = 0; i < replica->stranded.count; i++) {
        if (!replica->subscribed[replica->stranded.items[i].table])
            replica->stranded.items[kept++] = replica->stranded.items[i];
    }
    replica->stranded.count = kept;
}

void mw_watcher_hide(mw_watcher *watcher) {
    if (watcher->introduced) mw_peer_await(watcher->replica->peer, mw_watcher_entity(watcher)->commit);
    if (watcher->introduced && !MW_PUSH(watcher->replica->gone, mw_watcher_entity(watcher)->id))
        mw_replica_fail(watcher->replica);
    unwatch(watcher);
}

/* Dropping a watcher may move a later one into its slot of the map, which is therefore looked at again. */
void mw_replica_prune(mw_replica *replica, mw_keep_fn *keep, const void *context, bool tell_client) {
    size_t cursor = 0;
    for (mw_watcher *watcher; (watcher = mw_map_next(&replica->watchers, &cursor));) {
        if (keep(watcher, context)) continue;
        (tell_client ? mw_watcher_hide : abandon)(watcher);
        cursor--;
    }
}

void mw_replica_free(mw_replica *replica) {
    size_t cursor = 0;
    for (mw_watcher *watcher; (watcher = mw_map_next(&replica->watchers, &cursor));) free_watcher(watcher);
    mw_map_free(&replica->watchers);
    mw_map_free(&replica->views);
    for (mw_queue_kind kind = 0; kind < MW_QUEUE_COUNT; kind++) free(replica->queues[kind].items);
    free(replica->gone.items);
    free(replica->stranded.items);
    free(replica->resyncs.items);
    free(replica->wanted.items);
    free(replica->in_flight.ends.items);
    free(replica->in_flight.samples.items);
    free(replica);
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

static bool is_of_another_table(const mw_watcher *watcher, const void *table) {
    return mw_watcher_entity(watcher)->table != table;
}

void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table) {
    stop_wanting(replica, table);
    if (!replica->subscribed[table->id]) return;
    replica->subscribed[table->id] = false;
    if (table->count > replica->watchers.count) {
        mw_replica_prune(replica, is_of_another_table, table, false);
        return;
    }
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_watcher *watcher = mw_replica_find(replica, entity);
        if (watcher) abandon(watcher);
    }
}

static void refresh_watcher(mw_watcher *watcher) {
    if (!watcher) return;
    watcher->view_stale = true;
    if (watcher->introduced) mw_watcher_enqueue(watcher, MW_CHANGES);
}

static void refresh_table(const mw_table *table, const mw_replica *only) {
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        if (only) refresh_watcher(mw_replica_find(only, entity));
        for (uint32_t i = 0; !only && i < entity->watcher_count; i++) refresh_watcher(&entity->watchers[i]);
    }
}

void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica) {
    for (uint32_t id = 1; id <= sync->world->last_table; id++) {
        mw_table *table = mw_world_table(sync->world, id);
        if (!table || table->mod != mod || !table->layout->viewer_mask) continue;
        if (replica) refresh_table(table, replica);
        else table->views_stale = sync->views_stale = true;
    }
}

void mw_replicas_refresh(mw_sync *sync) {
    for (uint32_t id = 1; sync->views_stale && id <= sync->world->last_table; id++) {
        mw_table *table = mw_world_table(sync->world, id);
        if (table && table->views_stale) refresh_table(table, NULL);
        if (table) table->views_stale = false;
    }
    sync->views_stale = false;
}

void mw_sync_resample(const mw_replica *replica, const mw_entity *entity) {
    const mw_entity *root = mw_family_root(entity);
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        mw_watcher *watcher = member->dead ? NULL : mw_replica_find(replica, member);
        if (!watcher || !watcher->introduced || !member->table->layout->stream_mask) continue;
        watcher->resample = true;
        mw_watcher_enqueue(watcher, MW_CHANGES);
        return; /* one member brings the rest */
    }
}
