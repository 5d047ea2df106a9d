/* A server handles messages as they arrive. Each tick it runs timers and `tick` listeners, saves,
 * and only then sends every peer all that happened since the last. */
#include "node/node.h"

static void read_request(mw_node *node, mw_peer *peer, mw_reader *reader) {
    const mw_message *message = mw_node_read_message(node, reader);
    mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES + 1);
    if (reader->failed || (message->kind != MW_REQUEST && message->kind != MW_HOLD)) mw_reader_fail(reader);
    else mw_script_request(node->script, peer, message, fields);
}

static void read_batch(mw_node *node, mw_peer *peer, mw_reader *reader) {
    while (reader->left && peer->state == MW_PEER_OPEN) {
        mw_frame frame = mw_read_byte(reader);
        if (frame == MW_FRAME_REQUEST) read_request(node, peer, reader);
        else if (!mw_node_read_common(node, peer, frame, reader)) mw_reader_fail(reader);
    }
}

/* A packet repeats the inputs that are not acknowledged, oldest first, so one serial tells which are new. */
static void read_packet(mw_node *node, mw_peer *peer, mw_reader *reader) {
    mw_ack ack;
    ack.batches = mw_read_uint(reader, UINT64_MAX);
    ack.packets = mw_read_uint(reader, UINT64_MAX);
    ack.missed = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    ack.partial = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    if (reader->failed || !mw_sync_acknowledge(peer->replica, ack)) mw_reader_fail(reader);

    while (reader->left) {
        uint64_t serial = mw_read_uint(reader, UINT64_MAX);
        const mw_message *message = mw_node_read_message(node, reader);
        mw_bytes fields = mw_read_blob(reader, MW_MAX_LOOSE_BYTES);
        peer->inputs.news = true; /* a repeat means that the acknowledgement was lost */
        if (reader->failed || message->kind != MW_INPUT) mw_reader_fail(reader);
        else if (serial > peer->inputs.serial && !mw_inputs_put(&peer->inputs, serial, message, fields)) {
            mw_hub_count_refusal(&node->state.hub, peer);
            mw_node_notify(node, "refused", peer->id, mw_bytes_of(message->name), mw_bytes_of("rate"));
        }
    }
    mw_script_inputs(node->script, peer);
}

void mw_server_read(mw_node *node, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    if (!peer->player || channel == MW_CHANNEL_DOWNLOAD) mw_reader_fail(reader);
    else (channel == MW_CHANNEL_ORDERED ? read_batch : read_packet)(node, peer, reader);
}

void mw_server_step(mw_node *node, uint32_t ticks) {
    mw_state *state = &node->state;
    if (!ticks) return;
    for (size_t i = 0; i < state->hub.peers.count; i++) mw_script_inputs(node->script, state->hub.peers.items[i]);
    while (ticks--) {
        state->tick_s = (double)++node->ticks / state->tick_hz;
        state->game_s = mw_game_time(state, state->tick_s);
        mw_node_notify(node, "tick", (int64_t)node->ticks, MW_NO_BYTES, MW_NO_BYTES);
        if (node->ticks % state->tick_hz == 0) mw_roster_share_pings(&state->roster);
    }
    mw_node_commit(node);
    mw_sync_tick(&state->sync, node->ticks, state->tick_hz, node->ticks * 1000000 / state->tick_hz,
                 state->timing.last_ns);
    mw_node_notify(node, "sent", 0, MW_NO_BYTES, MW_NO_BYTES);
}
