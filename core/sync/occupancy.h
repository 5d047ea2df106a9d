/* Which replicas are in which room, so that a change in a room costs only as much as that room has players. */
#pragma once

#include "sync/state.h"

/* Whether each replica's `room` is where its player is now. */
static inline bool mw_occupancy_is_current(const mw_sync *sync) {
    return sync->are_replicas_sorted && sync->player_moves == sync->world->player_moves;
}

typedef struct {
    mw_replica *const *items;
    size_t count;
} mw_replica_span;

/* At the start of a tick: gives each replica its player's room, and `has_changed_room` if that is new. */
void mw_occupancy_update(mw_sync *sync);
/* The replicas that may see what is in this room. For no room, those are all. */
mw_replica_span mw_occupancy_viewers(const mw_sync *sync, uint64_t room);
