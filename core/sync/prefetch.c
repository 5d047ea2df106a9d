#include "sync/prefetch.h"

#define LINE_BYTES 64
#define FEW_WATCHERS 8

static void prefetch(const void *start, size_t size) {
    if (!start || !size) return;
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += LINE_BYTES) __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + size - 1);
    __asm__ volatile(""); /* otherwise GCC takes a function that only prefetches for one that does nothing */
}

/* Following a pointer needs the block that holds it. So a far entity is asked for, then what a nearer one points to,
 * and then what the next one's watchers point to. */
void mw_prefetch_changes(const mw_world *world, size_t index) {
    if (index + 16 >= world->changed.count) return;
    mw_entity *const *ahead = world->changed.items + index;
    prefetch(ahead[16], offsetof(mw_entity, sampled_s));
    prefetch(&ahead[16]->first_cells[MW_FIELD_AUDIENCE], 2 * sizeof(mw_cell));

    size_t watchers = ahead[4]->watcher_count;
    prefetch(ahead[4]->stream, offsetof(mw_stream, items));
    prefetch(ahead[4]->watchers, (watchers < 2 * FEW_WATCHERS ? watchers : 2 * FEW_WATCHERS) * sizeof(mw_watcher));

    for (size_t i = 0; ahead[1]->watcher_count <= FEW_WATCHERS && i < ahead[1]->watcher_count; i++) {
        size_t size = offsetof(mw_replica, focus.previous) - offsetof(mw_replica, in_flight.samples);
        prefetch(&ahead[1]->watchers[i].replica->in_flight.samples, size);
    }
}

void mw_prefetch_focus(const mw_sync *sync, size_t index) {
    if (index + 12 < sync->replicas.count) prefetch(&sync->replicas.items[index + 12]->focus, sizeof(mw_focus));
}

void mw_prefetch_replica(const mw_sync *sync, size_t index) {
    if (index + 3 < sync->replicas.count) prefetch(sync->replicas.items[index + 3], offsetof(mw_replica, draft));
}

void mw_prefetch_peers(const mw_hub *hub, size_t index) {
    const mw_peer *third = hub->peers.items[(index + 3) % hub->peers.count];
    const mw_replica *second = hub->peers.items[(index + 2) % hub->peers.count]->replica;
    const mw_replica *next = hub->peers.items[(index + 1) % hub->peers.count]->replica;
    prefetch(third, offsetof(mw_peer, gates));
    prefetch(&third->preface, offsetof(mw_peer, reason) - offsetof(mw_peer, preface));
    prefetch(second, offsetof(mw_replica, draft) + 2 * LINE_BYTES);
    if (next) prefetch(next->in_flight.ends.items, 1);
}
