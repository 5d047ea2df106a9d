#include "sync/occupancy.h"

#include <stdlib.h>

#include "world/rooms.h"

static int compare_rooms(const void *a, const void *b) {
    const mw_replica *first = *(mw_replica *const *)a, *second = *(mw_replica *const *)b;
    if (first->room != second->room) return first->room < second->room ? -1 : 1;
    return (first->peer->id > second->peer->id) - (first->peer->id < second->peer->id);
}

void mw_occupancy_update(mw_sync *sync) {
    mw_world *world = sync->world;
    if (mw_occupancy_is_current(sync) || !world->has_rooms || !sync->replicas.count) return;
    sync->are_replicas_sorted = true;
    sync->player_moves = world->player_moves;
    for (size_t i = 0; i < sync->replicas.count; i++) {
        mw_replica *replica = sync->replicas.items[i];
        uint64_t room = mw_player_room(world, replica->peer->player);
        replica->has_changed_room = room != replica->room;
        replica->room = room;
    }
    qsort((void *)sync->replicas.items, sync->replicas.count, sizeof(mw_replica *), compare_rooms);
}

mw_replica_span mw_occupancy_viewers(const mw_sync *sync, uint64_t room) {
    mw_replica *const *all = sync->replicas.items;
    size_t count = sync->replicas.count, low = 0, high = count;
    if (!room || !count) return (mw_replica_span){all, count};
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle]->room < room) low = middle + 1;
        else high = middle;
    }
    while (high < count && all[high]->room == room) high++;
    return (mw_replica_span){all + low, high - low};
}
