#include "sync/prefetch.h"

#include "base/cache.h"
#include "sync/steering.h"

#define FEW_WATCHERS ((size_t)8)
#define FEW_MODS 16
#define FEW_CELLS 6

/* This works in stages, because a pointer can be followed only once the block that holds it has arrived: the entity 16
 * steps ahead, then its cube at 10 and that cube's arrays at 5, its watchers at 4, and their replicas at 1. */
void mw_prefetch_changes(const mw_sync *sync, size_t index) {
    const mw_world *world = sync->world;
    if (index + 16 >= world->changed.count) return;
    mw_entity *const *ahead = world->changed.items + index;
    mw_entity_prefetch(ahead[16]);
    mw_prefetch(&ahead[16]->watchers, 1);

    if (ahead[10]->cube) mw_prefetch(ahead[10]->cube, sizeof(mw_cube));
    const mw_cube *cube = ahead[5]->cube;
    if (cube) {
        mw_prefetch(&cube->positions.items[ahead[5]->place_in_cube / MW_LANES], sizeof(mw_positions));
        size_t moves = cube->round == sync->grid.round ? cube->moves.count : 0;
        if (cube->moves.items) mw_prefetch(cube->moves.items + moves / MW_LANES, sizeof(mw_moves));
    }

    size_t watchers = ahead[4]->watcher_count;
    if (ahead[4]->stream) mw_prefetch(ahead[4]->stream, offsetof(mw_stream, items));
    if (watchers > 2 * FEW_WATCHERS) watchers = 2 * FEW_WATCHERS;
    if (watchers) mw_prefetch(ahead[4]->watchers, watchers * sizeof(mw_watcher));

    for (size_t i = 0; ahead[1]->watcher_count <= FEW_WATCHERS && i < ahead[1]->watcher_count; i++) {
        size_t size = offsetof(mw_replica, focus.previous) - offsetof(mw_replica, in_flight.samples);
        mw_prefetch(&ahead[1]->watchers[i].replica->in_flight.samples, size);
    }
}

void mw_prefetch_focus(const mw_sync *sync, size_t index) {
    if (index + 12 >= sync->replicas.count) return;
    mw_prefetch(&sync->replicas.items[index + 12]->focus, sizeof(mw_focus));
    const mw_entity *entity = sync->replicas.items[index + 6]->focus.cache.entity;
    if (entity) mw_entity_prefetch(entity);
}

void mw_prefetch_replica(const mw_sync *sync, size_t index) {
    if (index + 3 < sync->replicas.count) mw_prefetch(sync->replicas.items[index + 3], offsetof(mw_replica, draft));
}

void mw_prefetch_peer(const mw_peer *peer) {
    mw_prefetch(peer, offsetof(mw_peer, gates) + FEW_MODS);
    mw_prefetch(&peer->preface, offsetof(mw_peer, reason) - offsetof(mw_peer, preface));
}

/* Returns the id of the first entity that the peer steers, or 0. */
static uint64_t steered_id(const mw_peer *peer) {
    const mw_steering *steering = peer->replica ? peer->replica->steering : NULL;
    return steering && steering->families.count ? steering->families.items->root_id : 0;
}

void mw_prefetch_steered(const mw_world *world, const mw_hub *hub, size_t index) {
    const mw_replica *third = mw_peer_ahead(hub, index + 3)->replica;
    if (third && third->steering) mw_prefetch_start(third->steering->families.items);

    const mw_peer *second = mw_peer_ahead(hub, index + 2), *next = mw_peer_ahead(hub, index + 1);
    uint64_t id = steered_id(second);
    if (id) mw_map_prefetch(&world->entities, id);
    if (id) mw_map_prefetch(&second->replica->watchers, id);

    id = steered_id(next);
    const mw_entity *entity = id ? mw_map_get(&world->entities, id) : NULL;
    if (!entity) return;
    mw_prefetch(entity, sizeof *entity + FEW_CELLS * sizeof(mw_cell));
    mw_prefetch_start(mw_map_get(&next->replica->watchers, id));
}

void mw_prefetch_peers(const mw_sync *sync, size_t index) {
    const mw_hub *hub = sync->hub;
    mw_prefetch_peer(mw_peer_ahead(hub, index + 6));

    const mw_peer *fifth = mw_peer_ahead(hub, index + 5);
    if (fifth->conn) mw_prefetch(&fifth->conn->link, 2 * MW_LINE_BYTES);
    if (fifth->replica) mw_prefetch(fifth->replica, offsetof(mw_replica, draft) + 2 * MW_LINE_BYTES);

    const mw_replica *fourth = mw_peer_ahead(hub, index + 4)->replica;
    if (fourth) mw_prefetch_start(fourth->in_flight.ends.items);
    if (!fourth || !fourth->steering) return;
    mw_prefetch(fourth->steering, sizeof(mw_steering));
    mw_prefetch_steered(sync->world, hub, index);
}
