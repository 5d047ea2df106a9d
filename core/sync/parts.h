/* What the server's files in this folder call in each other. */
#ifndef MW_SYNC_PARTS_H
#define MW_SYNC_PARTS_H

#include "sync/sync.h"

/* replica.c */

void mw_replica_fail(const mw_replica *replica);
/* Makes sure that there is a record, if the table is subscribed. A new one goes in that queue. */
void mw_replica_watch(mw_replica *replica, mw_entity *entity, mw_queue_kind queue);
/* Drops a record, and has the client drop the entity. */
void mw_seen_hide(mw_seen *seen);
/* Drops the records for which `keep` is false. The client drops those entities too if it is to be `told`. */
typedef bool mw_keep_fn(const mw_seen *seen, const void *context);
void mw_replica_prune(mw_replica *replica, mw_keep_fn *keep, const void *context, bool told);
/* Carries out the refreshes that were for all replicas. */
void mw_replicas_refresh(mw_sync *sync);
/* Closes a queue's gaps, and returns how many records it holds. */
size_t mw_replica_compact(mw_replica *replica, mw_queue_kind kind);

static inline mw_seen *mw_replica_find(const mw_replica *replica, const mw_entity *entity) {
    return mw_map_get(&replica->seen, entity->id);
}

static inline uint32_t *mw_seen_place(mw_seen *seen, mw_queue_kind kind) {
    return &seen->queued_at[kind != MW_CHANGES];
}

/* A record is in a queue at most once, so both can be repeated. */
static inline void mw_seen_enqueue(mw_seen *seen, mw_queue_kind kind) {
    mw_queue *queue = &seen->replica->queues[kind];
    if (kind == MW_CHANGES) seen->replica->has_changes = true;
    if (*mw_seen_place(seen, kind)) return;
    if (MW_PUSH(*queue, ((mw_queued){seen}))) *mw_seen_place(seen, kind) = (uint32_t)queue->count;
    else mw_replica_fail(seen->replica);
}

static inline void mw_seen_dequeue(mw_seen *seen, mw_queue_kind kind) {
    uint32_t *place = mw_seen_place(seen, kind);
    if (*place) seen->replica->queues[kind].items[*place - 1].seen = NULL;
    *place = 0;
}

/* A number of views always run, so that a small game never depends on a clock. */
static inline bool mw_sync_has_view_time(const mw_sync *sync) {
    return sync->views < sync->sure_views || sync->view_ns < sync->view_budget_ns;
}

/* interest.c: between them, these bring the records into line with the world's committed changes. */

void mw_interest_begin(mw_sync *sync);
/* For each entity that changed. True if it stands alone and only moved: then nothing but mw_interest_leave will take a
 * watcher from it, and it can leave the world's `changed` at once. */
bool mw_interest_follow(mw_sync *sync, mw_entity *entity);
void mw_interest_finish(mw_sync *sync);
/* For each of those entities, last: if it is a root that moved, those who no longer reach it lose it. */
void mw_interest_leave(const mw_sync *sync, mw_entity *entity);

/* publish.c */

/* Notes that stream fields changed, and takes a sample if it is their turn. */
void mw_stream_touch(mw_sync *sync, mw_entity *entity, uint64_t fields);
/* Takes a sample of each entity that has a changed field whose turn it is. */
void mw_stream_publish_due(mw_sync *sync);
/* Takes a sample now, unless the last one is current. False means out of memory. */
bool mw_stream_publish(mw_sync *sync, mw_entity *entity);

/* packets.c: passes a new sample to the entity's watchers. `at_once` if this tick will take no other. */
void mw_offer_sample(mw_sync *sync, mw_entity *entity, bool at_once);

/* batch.c and packets.c: a peer's share of the tick, on the ordered channel and then the unreliable one. */
void mw_send_batch(mw_sync *sync, mw_replica *replica);
void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples);

#endif
