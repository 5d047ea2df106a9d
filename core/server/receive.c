#include "server/receive.h"

#include "script/messages.h"
#include "script/session.h"
#include "server/input_buffer.h"
#include "sync/delivery.h"

static void check_stamp(mw_bytes stamp, mw_reader *reader) {
    if (!mw_stamp_read(stamp, &(mw_stamp){0})) mw_reader_fail(reader);
}

static void receive_request(mw_server *server, mw_peer *peer, bool is_stamped, mw_reader *reader) {
    mw_arrival arrival = {0};
    uint64_t after = 0;
    if (is_stamped) {
        after = mw_read_uint(reader, INT64_MAX);
        arrival.stamp = mw_read_blob(reader, SIZE_MAX);
        check_stamp(arrival.stamp, reader);
    }
    arrival.message = mw_read_message(server->script, reader);
    arrival.fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES + 1);
    if (reader->failed || (arrival.message->kind != MW_REQUEST && arrival.message->kind != MW_HOLD))
        mw_reader_fail(reader);
    else if (peer->input_buffer) mw_input_buffer_add_request(server, peer, after, arrival);
    else mw_run_request(server, peer, arrival);
}

/* Nothing overtakes a request, so any other frame ends the wait of those that are waiting for an input. */
static void receive_ordered(mw_server *server, mw_peer *peer, mw_reader *reader) {
    while (reader->left && peer->state == MW_PEER_OPEN) {
        mw_frame frame = mw_read_byte(reader);
        if (frame == MW_FRAME_REQUEST || frame == MW_FRAME_STAMPED) {
            receive_request(server, peer, frame == MW_FRAME_STAMPED, reader);
            continue;
        }
        if (peer->input_buffer) mw_input_buffer_flush_requests(server, peer);
        mw_receive_session_frame(server->script, peer, frame, reader);
    }
}

/* The packet has every input that the server has not acknowledged, oldest first. So the last serial that was taken
 * tells which of them are new. */
static void receive_inputs(mw_server *server, mw_peer *peer, mw_reader *reader) {
    mw_script *script = server->script;
    while (reader->left) {
        uint64_t serial = mw_read_uint(reader, UINT64_MAX);
        mw_message *message = mw_read_message(script, reader);
        mw_bytes fields = mw_read_blob(reader, MW_MAX_UNRELIABLE_FIELDS_BYTES);
        peer->inputs.news = true; /* a repeat means that the acknowledgement was lost */
        if (reader->failed || message->kind != MW_INPUT) mw_reader_fail(reader);
        else if (serial > peer->inputs.serial && !mw_inputs_put(&peer->inputs, serial, message, fields)) {
            mw_hub_count_refusal(&script->state->hub, peer);
            mw_report_refusal(script, peer, message, mw_bytes_of("rate"));
            mw_script_settle(script);
        }
    }
    mw_run_waiting_inputs(server, peer);
}

static void receive_predicted_inputs(mw_server *server, mw_peer *peer, mw_reader *reader) {
    mw_read_byte(reader);
    uint64_t number = mw_read_uint(reader, INT64_MAX);
    if (!server->script->state->catalog.has_predicted) mw_reader_fail(reader); /* no tick would empty the buffer */
    if (reader->failed || !mw_input_buffer_open(server, peer)) return;
    mw_steering_wake(&server->sync, &peer->input_buffer->steering); /* repeats mean that the reports were lost */
    for (uint64_t after = 0; reader->left; number++) {
        if (*reader->next == 0) {
            mw_read_byte(reader);
            after = mw_read_uint(reader, INT64_MAX);
        }
        mw_arrival arrival = {mw_read_message(server->script, reader)};
        arrival.stamp = mw_read_blob(reader, SIZE_MAX);
        arrival.fields = mw_read_blob(reader, MW_MAX_PREDICTED_INPUT_BYTES);
        if (reader->failed || arrival.message->kind != MW_INPUT) mw_reader_fail(reader);
        if (reader->failed || !mw_input_buffer_expects(peer->input_buffer, number)) continue;
        check_stamp(arrival.stamp, reader);
        if (!reader->failed) mw_input_buffer_add_input(server, peer, after, arrival);
    }
}

static void receive_unreliable(mw_server *server, mw_peer *peer, mw_reader *reader) {
    mw_ack ack;
    ack.batches = mw_read_uint(reader, UINT64_MAX);
    ack.packets = mw_read_uint(reader, UINT64_MAX);
    ack.missed = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    ack.partial = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    if (reader->failed || !mw_sync_acknowledge(peer->replica, ack)) mw_reader_fail(reader);
    if (reader->left && *reader->next == 0) receive_predicted_inputs(server, peer, reader);
    else receive_inputs(server, peer, reader);
}

/* A frozen server runs no request. It keeps them for when it thaws, and clients repeat their inputs anyway. */
static void defer(mw_peer *peer, mw_reader *reader) {
    mw_write_blob(&peer->deferred, mw_read_raw(reader, reader->left));
    if (peer->deferred.failed || peer->deferred.size > MW_MAX_QUEUED_BYTES)
        mw_peer_close(peer, peer->deferred.failed ? "memory" : "flood", mw_bytes_of(""));
}

void mw_receive_deferred(mw_server *server, mw_peer *peer) {
    mw_buf packets = peer->deferred;
    peer->deferred = (mw_buf){0};
    for (mw_reader rest = mw_reader_of(mw_buf_bytes(&packets)); rest.left && peer->state == MW_PEER_OPEN;) {
        mw_reader packet = mw_reader_of(mw_read_blob(&rest, SIZE_MAX));
        mw_server_receive(&server->side, peer, MW_CHANNEL_ORDERED, &packet);
        if (packet.failed) mw_peer_reject(peer, "a packet that makes no sense");
    }
    mw_buf_free(&packets);
}

/* A peer that is no player, such as a standby, may only say goodbye. */
static void receive_from_stranger(const mw_server *server, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    if (channel != MW_CHANNEL_ORDERED || mw_read_byte(reader) != MW_FRAME_BYE) mw_reader_fail(reader);
    else mw_receive_session_frame(server->script, peer, MW_FRAME_BYE, reader);
}

void mw_server_receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    mw_server *server = (mw_server *)side;
    if (!peer->player) receive_from_stranger(server, peer, channel, reader);
    else if (channel == MW_CHANNEL_DOWNLOAD) mw_reader_fail(reader);
    else if (channel == MW_CHANNEL_ORDERED && (server->is_frozen || peer->deferred.size)) defer(peer, reader);
    else if (channel == MW_CHANNEL_ORDERED) receive_ordered(server, peer, reader);
    else if (!server->is_frozen) receive_unreliable(server, peer, reader);
}
