/* The prefetching of a tick's loops. A large world does not fit the processor's cache, so a loop over its changes or
 * its peers would wait for memory at every step. Each function is called at one step of such a loop, and asks for what
 * a later step will read. None changes anything. docs/internals/performance.md says what they are worth. */
#pragma once

#include "sync/state.h"

/* For a loop over the world's `changed`. */
void mw_prefetch_changes(const mw_sync *sync, size_t index);
/* For the loops over `replicas`: the one that reads only their focuses, and the one that updates what they see. */
void mw_prefetch_focus(const mw_sync *sync, size_t index);
void mw_prefetch_replica(const mw_sync *sync, size_t index);
/* For the loop that sends to each peer, whose index wraps round. */
void mw_prefetch_peers(const mw_sync *sync, size_t index);

/* The rest are the parts that other loops over the peers share with that one. */

static inline const mw_peer *mw_peer_ahead(const mw_hub *hub, size_t index) {
    return hub->peers.items[index % hub->peers.count];
}

void mw_prefetch_peer(const mw_peer *peer);
/* Asks for what the next three peers steer, which their inputs most likely move, and their reports hold. */
void mw_prefetch_steered(const mw_world *world, const mw_hub *hub, size_t index);
