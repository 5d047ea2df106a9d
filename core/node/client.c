/* A client applies all the state in a batch or packet before it runs any script. Then come the listeners
 * for that state, and then the events and answers, in order. It sends as soon as it can. */
#include <math.h>

#include "node/node.h"
#include "sync/mirror.h"

static void follow_clock(mw_node *node) {
    mw_state *state = &node->state;
    const mw_peer *peer = mw_hub_server(&state->hub);
    state->heard_s = mw_follower_read(&node->server_time, state->real_s);
    if (node->server_time.set && peer && peer->conn)
        mw_delay_follow(&node->delay, peer->conn->round_trip_ms / 2000.0, state->real_s);
    state->tick_s = fmax(state->tick_s, state->heard_s + node->delay.seconds);
    state->game_s = mw_game_time(state, state->tick_s);
}

static double read_time(mw_node *node, mw_reader *reader) {
    double sent_s = (double)mw_read_uint(reader, INT64_MAX) / 1e6;
    mw_follower_report(&node->server_time, sent_s, node->state.real_s);
    follow_clock(node);
    return sent_s;
}

static void read_player(mw_node *node, mw_reader *reader) {
    uint32_t id = (uint32_t)mw_read_uint(reader, MW_MAX_PLAYERS);
    mw_presence presence = (mw_presence)mw_read_uint(reader, MW_LEFT);
    mw_bytes name = mw_read_blob(reader, MW_MAX_NAME_BYTES), why = mw_read_blob(reader, MW_MAX_REASON_BYTES);
    bool online = presence == MW_PRESENT || presence == MW_JOINED;
    mw_player *player = reader->failed ? NULL : mw_roster_set(&node->state.roster, id, name, online);
    if (!player) {
        mw_reader_fail(reader);
        return;
    }
    player->ping_ms = 0;
    if (presence >= MW_JOINED) mw_script_notify(node->script, online ? "joined" : "left", id, why, MW_NO_BYTES);
}

static void read_ping(mw_node *node, mw_reader *reader) {
    mw_player *player = mw_roster_player(&node->state.roster, mw_read_uint(reader, MW_MAX_PLAYERS));
    uint32_t ping_ms = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    if (player) player->ping_ms = ping_ms;
}

static void read_state(mw_node *node, mw_reader *reader) {
    double time_s = 0;
    while (reader->left && *reader->next < MW_FRAME_EVENT) {
        mw_frame frame = mw_read_byte(reader);
        if (frame == MW_FRAME_TIME) time_s = read_time(node, reader);
        else if (frame == MW_FRAME_PLAYER) read_player(node, reader);
        else if (frame == MW_FRAME_PING) read_ping(node, reader);
        else mw_mirror_apply(&node->state.world, frame, reader, time_s);
    }
    mw_script_finish_mirror(node->script, !reader->failed);
    mw_node_notify(node, "applied", 0, MW_NO_BYTES, MW_NO_BYTES);
    mw_world_reap(&node->state.world);
}

static bool read_message(mw_node *node, mw_peer *peer, mw_reader *reader) {
    mw_frame frame = mw_read_byte(reader);
    if (frame == MW_FRAME_EVENT) {
        const mw_message *message = mw_node_read_message(node, reader);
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

static void read_batch(mw_node *node, mw_peer *peer, mw_reader *reader) {
    read_state(node, reader);
    while (reader->left && peer->state == MW_PEER_OPEN) {
        if (!read_message(node, peer, reader)) mw_reader_fail(reader);
        mw_script_settle(node->script);
    }
}

/* Events come first in a packet but run last, so they are set aside. */
static void read_item_body(mw_node *node, uint64_t id, unsigned flags, mw_reader *reader, double time_s) {
    if (id) {
        mw_mirror_sample(&node->state.world, id, flags, reader, time_s, &node->scratch);
        node->state.sync.samples++;
        unsigned age = flags >> MW_ITEM_AGE_SHIFT & MW_ITEM_SLOT;
        node->ack_urgent = node->ack_urgent || age == 0 || age >= MW_ACK_BASE_AGE;
        return;
    }
    const mw_message *message = mw_node_read_message(node, reader);
    if (!message) return;
    mw_write_uint(&node->events, message->id);
    mw_write_blob(&node->events, mw_type_check(message->fields, reader, NULL));
}

/* False if the item depends on a batch that is among the `lacking`. */
static bool read_item(mw_node *node, mw_reader *reader, uint64_t lacking, double time_s) {
    uint64_t id = mw_read_uint(reader, INT64_MAX);
    unsigned flags = mw_read_byte(reader);
    if (flags & MW_ITEM_LATE) time_s -= (double)mw_read_uint(reader, INT64_MAX) / 1e6;
    if (!(flags & MW_ITEM_GATED)) {
        read_item_body(node, id, flags, reader, time_s);
        return true;
    }
    bool satisfied = mw_read_uint(reader, UINT32_MAX) >= lacking;
    mw_reader body = mw_reader_of(mw_read_blob(reader, SIZE_MAX));
    if (satisfied) read_item_body(node, id, flags, &body, time_s);
    if (satisfied && !mw_reader_done(&body)) mw_reader_fail(reader);
    return satisfied;
}

static void note_applied(mw_node *node, uint64_t packets, bool whole) {
    node->ack_urgent = node->ack_urgent || packets - node->ack.packets > 1 || !whole;
    mw_ack_note(&node->ack, packets, whole);
}

static void read_packet(mw_node *node, mw_peer *peer, mw_reader *reader) {
    uint64_t batches = mw_read_uint(reader, UINT64_MAX), have = peer->seal.received[MW_CHANNEL_ORDERED];
    double time_s = read_time(node, reader);
    mw_inputs_forget(&peer->inputs, mw_read_uint(reader, UINT64_MAX));
    if (!reader->left) {
        note_applied(node, peer->seal.received[MW_CHANNEL_UNRELIABLE], true);
        return;
    }
    if (batches < have) return;
    node->unacknowledged++;
    node->quiet_ticks = 0;

    bool whole = true;
    mw_buf_clear(&node->events);
    while (reader->left) whole = read_item(node, reader, batches - have, time_s) && whole;
    mw_script_finish_mirror(node->script, !reader->failed);
    mw_world_reap(&node->state.world);
    note_applied(node, peer->seal.received[MW_CHANNEL_UNRELIABLE], whole);
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&node->events)); events.left && !reader->failed;) {
        const mw_message *message = mw_node_read_message(node, &events);
        if (!mw_script_event(node->script, message, mw_read_blob(&events, SIZE_MAX))) mw_reader_fail(reader);
        mw_script_settle(node->script);
    }
}

void mw_client_read(mw_node *node, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    if (channel == MW_CHANNEL_ORDERED) read_batch(node, peer, reader);
    else if (channel == MW_CHANNEL_UNRELIABLE) read_packet(node, peer, reader);
    else mw_node_notify(node, "download", peer->id, mw_read_raw(reader, reader->left), MW_NO_BYTES);
}

static bool is_ack_due(const mw_node *node) {
    return node->ack_urgent || node->unacknowledged >= MW_ACK_EVERY_PACKETS ||
           (node->unacknowledged && node->quiet_ticks > MW_ACK_QUIET_TICKS);
}

/* Inputs go at once, and again at each tick until they are acknowledged. */
static void send_packet(mw_node *node, mw_peer *peer, bool ticked) {
    mw_inputs *inputs = &peer->inputs;
    size_t count = peer->gates[0] == MW_GATE_OPEN ? inputs->waiting.count : 0;
    if (!(count && (inputs->news || ticked)) && !(ticked && is_ack_due(node))) return;
    mw_buf *out = &node->scratch;
    mw_buf_clear(out);
    node->ack.batches = peer->seal.received[MW_CHANNEL_ORDERED];
    mw_ack_write(out, node->ack);
    for (size_t i = 0; i < count; i++) {
        const mw_waiting_input *input = &inputs->waiting.items[i];
        if (i > 0 && out->size + mw_cell_bytes(&input->fields).size > MW_MAX_LOOSE_BYTES) break;
        mw_write_uint(out, input->serial);
        mw_write_uint(out, input->message->id);
        mw_write_blob(out, mw_cell_bytes(&input->fields));
    }
    if (!out->failed) mw_hub_send(&node->state.hub, peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(out));
    inputs->news = node->ack_urgent = false;
    node->unacknowledged = 0;
}

/* What the answers set off is left for the next step, so a script that asks in a loop cannot hang. */
static void answer_offline(mw_node *node) {
    while (mw_script_denial(node->script, mw_bytes_of("offline"), mw_bytes_of(""))) {}
    mw_script_settle(node->script);
}

void mw_client_step(mw_node *node, uint32_t ticks) {
    follow_clock(node);
    for (uint32_t i = 0; i < ticks && node->state.game_s >= node->state.rest_until_s; i++)
        mw_node_notify(node, "tick", (int64_t)++node->ticks, MW_NO_BYTES, MW_NO_BYTES);
    if (node->state.exhausted) mw_node_commit(node);
    mw_peer *peer = mw_hub_server(&node->state.hub);
    if (!peer) {
        answer_offline(node);
        return;
    }
    node->quiet_ticks += ticks > 0;
    mw_hub_send_outbox(&node->state.hub, peer);
    send_packet(node, peer, ticks > 0);
}
