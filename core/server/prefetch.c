/* Both work in stages, because a pointer can be followed only once the block that holds it has arrived. */
#include "server/prefetch.h"

#include "server/input_state.h"
#include "sync/prefetch.h"

static void prefetch_parts(const mw_peer *peer) {
    if (peer->replica) mw_prefetch(peer->replica, offsetof(mw_replica, views));
    if (peer->input_buffer) mw_prefetch(peer->input_buffer, sizeof *peer->input_buffer);
}

static void prefetch_buffered(const mw_input_buffer *buffer) {
    if (buffer && buffer->inputs.items) mw_prefetch(buffer->inputs.items, 2 * sizeof(mw_buffered));
}

void mw_prefetch_senders(const mw_link *link) {
    const mw_peer *third = link->upcoming[2], *second = link->upcoming[1], *next = link->upcoming[0];
    if (third) mw_prefetch_peer(third);
    if (second) prefetch_parts(second);
    if (!next || !next->replica) return;
    mw_prefetch_start(next->replica->in_flight.ends.items);
    mw_prefetch_start(next->replica->in_flight.samples.items);
    prefetch_buffered(next->input_buffer);
}

void mw_prefetch_inputs(const mw_state *state, size_t index) {
    const mw_hub *hub = &state->hub;
    mw_prefetch_peer(mw_peer_ahead(hub, index + 5));
    prefetch_parts(mw_peer_ahead(hub, index + 4));
    const mw_peer *third = mw_peer_ahead(hub, index + 3);
    prefetch_buffered(third->input_buffer);
    if (third->conn) mw_prefetch_start(&third->conn->round_trip_ms);
    mw_prefetch_steered(&state->world, hub, index);
}
