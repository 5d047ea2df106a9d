/* A server handles requests as they arrive. Each tick it runs timers and `tick` listeners, and then
 * sends every peer one batch with all that happened since the last. */
#include "node/node.h"

static void read_request(mw_node *node, mw_peer *peer, mw_reader *reader) {
    const mw_message *message = mw_catalog_message(&node->state.catalog, mw_read_uint(reader, MW_MAX_MESSAGES));
    mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES);
    if (!message || message->kind != MW_REQUEST || !peer->player) mw_reader_fail(reader);
    if (!reader->failed) mw_script_request(node->script, peer, message, fields);
}

void mw_server_read(mw_node *node, mw_peer *peer, mw_bytes batch) {
    mw_reader reader = mw_reader_of(batch);
    while (reader.left && peer->state == MW_PEER_OPEN) {
        mw_frame frame = mw_read_byte(&reader);
        if (frame == MW_FRAME_REQUEST) read_request(node, peer, &reader);
        else if (!mw_node_read_common(node, peer, frame, &reader)) mw_reader_fail(&reader);
    }
    if (reader.failed) mw_peer_reject(peer, "a frame that makes no sense");
}

void mw_server_step(mw_node *node, uint32_t ticks) {
    mw_state *state = &node->state;
    if (!ticks) return;
    while (ticks--) {
        state->game_s = (double)++node->ticks / state->tick_hz;
        mw_node_notify(node, "tick", (int64_t)node->ticks, MW_NO_BYTES, MW_NO_BYTES);
        if (node->ticks % state->tick_hz == 0) mw_roster_share_pings(&state->roster);
    }
    mw_sync_collect(&state->sync);
    mw_sync_send(&state->sync, (uint64_t)(state->game_s * 1e6));
    mw_node_notify(node, "sent", 0, MW_NO_BYTES, MW_NO_BYTES);
}
