/* A replica's watchers, its queues of work, and the tables that it subscribes to. */
#pragma once

#include "sync/state.h"

/* Starts sending a table in a coming tick, beginning with all its visible entities. The client then drops those of its
 * own that were not among them. */
void mw_sync_subscribe(mw_replica *replica, const mw_table *table);
/* Stops sending a table; the client keeps what it has. A table whose layout changes needs this before the next send. */
void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table);
/* Has the `viewer` fields of a mod's entities computed again, for one replica or, with NULL, for all. */
void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica);
/* Carries out the refreshes that were for all replicas. */
void mw_replicas_refresh(mw_sync *sync);
/* Has the current samples of the entity's family sent reliably, ahead of this tick's answers. */
void mw_sync_resample(const mw_replica *replica, const mw_entity *entity);

/* Closes the peer for lack of memory. */
void mw_replica_fail(const mw_replica *replica);
/* Frees a replica and its watchers. */
void mw_replica_free(mw_replica *replica);

/* Makes sure that the replica sees the entity, if it subscribes to its table. A new watcher joins that queue. */
void mw_replica_watch(mw_replica *replica, mw_entity *entity, mw_queue_kind queue);
/* Drops a watcher, and has the client drop the entity. */
void mw_watcher_hide(mw_watcher *watcher);
/* Drops the watchers for which `keep` is false. With `tell_client`, the client drops those entities too. */
typedef bool mw_keep_fn(const mw_watcher *watcher, const void *context);
void mw_replica_prune(mw_replica *replica, mw_keep_fn *keep, const void *context, bool tell_client);
/* After a change of room: has the client drop the stranded entities that are not to be seen from the new one. */
void mw_replica_drop_stranded(mw_replica *replica, const mw_world *world);
/* At a SWEEP, after which nothing is stranded in the tables that the client subscribes to. */
void mw_replica_forget_stranded(mw_replica *replica);
/* Closes the gaps in a queue, and returns its length. */
size_t mw_replica_compact(mw_replica *replica, mw_queue_kind kind);

static inline mw_watcher *mw_replica_find(const mw_replica *replica, const mw_entity *entity) {
    return mw_map_get(&replica->watchers, entity->id);
}

static inline uint32_t *mw_watcher_place(mw_watcher *watcher, mw_queue_kind kind) {
    return &watcher->queued_at[kind != MW_CHANGES];
}

/* A watcher is in a queue at most once, so this and the next can be repeated safely. */
static inline void mw_watcher_enqueue(mw_watcher *watcher, mw_queue_kind kind) {
    mw_queue *queue = &watcher->replica->queues[kind];
    if (kind == MW_CHANGES) watcher->replica->has_changes = true;
    if (*mw_watcher_place(watcher, kind)) return;
    if (MW_PUSH(*queue, ((mw_queued){watcher}))) *mw_watcher_place(watcher, kind) = (uint32_t)queue->count;
    else mw_replica_fail(watcher->replica);
}

static inline void mw_watcher_dequeue(mw_watcher *watcher, mw_queue_kind kind) {
    uint32_t *place = mw_watcher_place(watcher, kind);
    if (*place) watcher->replica->queues[kind].items[*place - 1].watcher = NULL;
    *place = 0;
}
