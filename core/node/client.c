/* A client applies all the state in a batch before it runs any script. Then come the listeners for
 * that state, and then the batch's events and answers, in order. It sends as soon as it can. */
#include "node/node.h"
#include "sync/mirror.h"

static void read_time(mw_node *node, const mw_peer *peer, mw_reader *reader) {
    mw_state *state = &node->state;
    double sent_s = (double)mw_read_uint(reader, INT64_MAX) / 1e6;
    mw_follower_report(&node->server_time, sent_s + peer->conn->round_trip_ms / 2000.0, state->real_s);
    state->game_s = mw_follower_read(&node->server_time, state->real_s);
}

static void read_player(mw_node *node, mw_reader *reader) {
    uint32_t id = (uint32_t)mw_read_uint(reader, MW_MAX_PLAYERS);
    mw_presence presence = (mw_presence)mw_read_uint(reader, MW_LEFT);
    mw_bytes name = mw_read_blob(reader, MW_MAX_NAME_BYTES), why = mw_read_blob(reader, MW_MAX_REASON_BYTES);
    bool online = presence == MW_PRESENT || presence == MW_JOINED;
    if (reader->failed || !mw_roster_set(&node->state.roster, id, name, online)) mw_reader_fail(reader);
    else if (presence >= MW_JOINED) mw_script_notify(node->script, online ? "joined" : "left", id, why, MW_NO_BYTES);
}

static void read_ping(mw_node *node, mw_reader *reader) {
    mw_player *player = mw_roster_player(&node->state.roster, mw_read_uint(reader, MW_MAX_PLAYERS));
    uint32_t ping_ms = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    if (player) player->ping_ms = ping_ms;
}

static void read_state(mw_node *node, const mw_peer *peer, mw_reader *reader) {
    while (reader->left && *reader->next < MW_FRAME_EVENT) {
        mw_frame frame = mw_read_byte(reader);
        if (frame == MW_FRAME_TIME) read_time(node, peer, reader);
        else if (frame == MW_FRAME_PLAYER) read_player(node, reader);
        else if (frame == MW_FRAME_PING) read_ping(node, reader);
        else mw_mirror_apply(&node->state.world, frame, reader);
    }
    mw_script_finish_mirror(node->script, !reader->failed);
    mw_node_notify(node, "applied", 0, MW_NO_BYTES, MW_NO_BYTES);
    mw_world_reap(&node->state.world);
}

static bool read_message(mw_node *node, mw_peer *peer, mw_reader *reader) {
    mw_frame frame = mw_read_byte(reader);
    if (frame == MW_FRAME_EVENT) {
        const mw_message *message = mw_catalog_message(&node->state.catalog, mw_read_uint(reader, MW_MAX_MESSAGES));
        mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES);
        return !reader->failed && mw_script_event(node->script, message, fields);
    }
    if (frame == MW_FRAME_REPLY) {
        mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES);
        return !reader->failed && mw_script_reply(node->script, fields);
    }
    if (frame == MW_FRAME_DENIAL) {
        mw_bytes reason = mw_read_blob(reader, MW_MAX_REASON_BYTES), text = mw_read_blob(reader, MW_MAX_TEXT_BYTES);
        return !reader->failed && mw_script_denial(node->script, reason, text);
    }
    return mw_node_read_common(node, peer, frame, reader);
}

void mw_client_read(mw_node *node, mw_peer *peer, mw_bytes batch) {
    mw_reader reader = mw_reader_of(batch);
    read_state(node, peer, &reader);
    while (reader.left && peer->state == MW_PEER_OPEN) {
        if (!read_message(node, peer, &reader)) mw_reader_fail(&reader);
        mw_script_settle(node->script);
    }
    if (reader.failed) mw_peer_reject(peer, "a frame that makes no sense");
}

/* What the answers set off is left for the next step, so a script that asks in a loop cannot hang. */
static void answer_offline(mw_node *node) {
    while (mw_script_denial(node->script, mw_bytes_of("offline"), mw_bytes_of(""))) {}
    mw_script_settle(node->script);
}

void mw_client_step(mw_node *node, uint32_t ticks) {
    mw_hub *hub = &node->state.hub;
    while (ticks--) mw_node_notify(node, "tick", (int64_t)++node->ticks, MW_NO_BYTES, MW_NO_BYTES);
    if (hub->peers.count) mw_hub_send_outbox(hub, hub->peers.items[0]);
    else answer_offline(node);
}
