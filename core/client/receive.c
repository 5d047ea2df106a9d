#include "client/receive.h"

#include <math.h>

#include "client/requests.h"
#include "client/voice.h"
#include "script/listeners.h"
#include "script/session.h"
#include "script/typed.h"
#include "sync/mirror.h"

void mw_client_follow_clock(mw_client *client) {
    mw_time *time = &client->script->state->time;
    const mw_peer *peer = mw_hub_server(&client->script->state->hub);
    time->server_s = mw_follower_read(&client->server_time, time->real_s);
    if (client->server_time.set && peer && peer->conn)
        mw_delay_follow(&client->delay, peer->conn->round_trip_ms / 2000.0, time->real_s);
    mw_time_set(time, fmax(time->tick_s, time->server_s + client->delay.seconds));
}

static double read_time(mw_client *client, mw_reader *reader) {
    double sent_s = (double)mw_read_uint(reader, INT64_MAX) / 1e6;
    mw_follower_report(&client->server_time, sent_s, client->script->state->time.real_s);
    mw_client_follow_clock(client);
    return sent_s;
}

static void read_player(mw_client *client, mw_reader *reader) {
    uint32_t id = (uint32_t)mw_read_uint(reader, MW_MAX_PLAYER_ID);
    mw_presence presence = (mw_presence)mw_read_uint(reader, MW_LEFT);
    mw_bytes name = mw_read_blob(reader, MW_MAX_NAME_BYTES), why = mw_read_blob(reader, MW_MAX_REASON_BYTES);
    if (reader->failed || !mw_roster_apply(&client->script->state->roster, id, name, presence)) mw_reader_fail(reader);
    else if (presence >= MW_JOINED)
        mw_script_notify(client->script, presence == MW_JOINED ? "joined" : "left", id, why, MW_NO_BYTES);
}

static void read_ping(mw_client *client, mw_reader *reader) {
    mw_player *player = mw_roster_player(&client->script->state->roster, mw_read_uint(reader, MW_MAX_PLAYER_ID));
    uint32_t ping_ms = (uint32_t)mw_read_uint(reader, UINT32_MAX);
    if (player) player->ping_ms = ping_ms;
}

/* A report's first number needs no state, but the rest is true only of the state that it came with. */
static void read_progress(mw_client *client, mw_reader *reader, bool has_all_state, double time_s) {
    mw_predictor *predictor = &client->predictor;
    mw_reader report = mw_reader_of(mw_read_blob(reader, SIZE_MAX));
    mw_progress progress = mw_progress_read(&report);
    if (has_all_state) mw_mirror_steered(&client->script->state->world, &report, time_s);
    if (report.failed || progress.received > predictor->last_input) mw_reader_fail(reader);
    else if (has_all_state) mw_predictor_confirm(predictor, progress);
    else if (progress.received > predictor->progress.received) predictor->progress.received = progress.received;
}

static void read_teleport(mw_client *client, mw_reader *reader) {
    const mw_entity *entity = mw_world_find(&client->script->state->world, mw_read_uint(reader, INT64_MAX));
    if (entity) mw_smoothing_teleport(&client->smoothing, entity);
}

/* Returns the world to what the server last said it was, and returns the journal's mark for what follows. */
static size_t begin_state(mw_client *client) {
    mw_world *world = &client->script->state->world;
    mw_world_reap(world); /* what first runs have changed since the last state */
    mw_predictor_take_back(&client->predictor);
    return mw_journal_mark(world);
}

/* Commits the state that was just applied, with the predictions on top, and runs the listeners. If it was malformed, it
 * is undone first. */
static void finish_state(mw_client *client, size_t mark, double time_s, bool is_sound) {
    mw_script *script = client->script;
    mw_world *world = &script->state->world;
    if (!is_sound) mw_journal_undo(world, mark);
    mw_smoothing_record(&client->smoothing, mark, time_s);
    mw_predictor_rerun(&client->predictor);
    mw_journal_commit(world, mw_listeners_queue, script);
    mw_mirror_resolve(world, mw_listeners_queue, script);
    mw_script_settle(script);
}

typedef struct {
    const mw_message *message;
    mw_bytes fields;
} event;

static void run_event(lua_State *L, void *context) {
    const event *work = context;
    mw_vm_push_entry(L, "message");
    lua_pushinteger(L, work->message->id);
    mw_push_typed(L, work->message->fields, work->fields, false);
    lua_call(L, 2, 0);
}

/* False if it is malformed. */
static bool deliver_event(mw_script *script, const mw_message *message, mw_bytes fields) {
    if (!message || message->kind != MW_EVENT || !mw_type_fits(message->fields, fields)) return false;
    mw_instance *mod = script->instances[message->mod];
    if (mod) mw_script_run(mod, run_event, &(event){message, fields}, NULL);
    return true;
}

/* The ordered channel; wire/frame.h has the layout. */

static double start_batch(mw_client *client, mw_reader *reader) {
    if (client->has_old_roster) mw_roster_forget_online(&client->script->state->roster);
    client->has_old_roster = false;
    return read_time(client, reader);
}

/* Looks ahead through the frames that follow a batch's state. */
static size_t count_answers(mw_reader reader) {
    size_t count = 0;
    while (reader.left) {
        mw_frame frame = mw_read_byte(&reader);
        if (frame == MW_FRAME_EVENT) mw_read_uint(&reader, UINT64_MAX);
        mw_read_blob(&reader, SIZE_MAX);
        if (frame == MW_FRAME_DENIAL || frame == MW_FRAME_BYE) mw_read_blob(&reader, SIZE_MAX);
        count += frame == MW_FRAME_REPLY || frame == MW_FRAME_DENIAL;
    }
    return count;
}

static void read_state(mw_client *client, mw_reader *reader) {
    size_t mark = begin_state(client);
    double time_s = 0;
    while (reader->left && *reader->next < MW_FRAME_EVENT) {
        mw_frame frame = mw_read_byte(reader);
        if (frame == MW_FRAME_TIME) time_s = start_batch(client, reader);
        else if (frame == MW_FRAME_PLAYER) read_player(client, reader);
        else if (frame == MW_FRAME_PING) read_ping(client, reader);
        else if (frame == MW_FRAME_TELEPORT) read_teleport(client, reader);
        else if (frame == MW_FRAME_PROGRESS) read_progress(client, reader, true, time_s);
        else mw_mirror_apply(&client->script->state->world, frame, reader, time_s);
    }
    if (client->predictor.predictions.count) mw_expect_answers(client, count_answers(*reader));
    finish_state(client, mark, time_s, !reader->failed);
    mw_script_dispatch(client->script, "applied", 0, MW_NO_BYTES, MW_NO_BYTES);
    mw_world_reap(&client->script->state->world);
}

static bool read_message(mw_client *client, mw_peer *peer, mw_reader *reader) {
    mw_frame frame = mw_read_byte(reader);
    if (frame == MW_FRAME_EVENT) {
        const mw_message *message = mw_read_message(client->script, reader);
        mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES);
        return !reader->failed && deliver_event(client->script, message, fields);
    }
    if (frame == MW_FRAME_REPLY) {
        mw_bytes fields = mw_read_blob(reader, MW_MAX_VALUE_BYTES);
        return !reader->failed && mw_deliver_reply(client, fields);
    }
    if (frame == MW_FRAME_DENIAL) {
        mw_bytes reason = mw_read_blob(reader, MW_MAX_REASON_BYTES), text = mw_read_blob(reader, MW_MAX_TEXT_BYTES);
        return !reader->failed && mw_deliver_denial(client, reason, text);
    }
    mw_receive_session_frame(client->script, peer, frame, reader);
    return true;
}

static void read_batch(mw_client *client, mw_peer *peer, mw_reader *reader) {
    read_state(client, reader);
    while (reader->left && peer->state == MW_PEER_OPEN) {
        if (!read_message(client, peer, reader)) mw_reader_fail(reader);
        mw_script_settle(client->script);
    }
}

/* The unreliable channel; wire/datagram.h has the layout. */

/* Events come first in a packet but run after its samples, so they are saved up. */
static void read_item_body(mw_client *client, uint64_t id, unsigned flags, mw_reader *reader, double time_s) {
    if (id) {
        mw_mirror_sample(&client->script->state->world, id, flags, reader, time_s, &client->scratch);
        client->script->state->samples++;
        unsigned age = flags >> MW_ITEM_AGE_SHIFT & MW_ITEM_SLOT;
        client->ack_urgent = client->ack_urgent || age == 0 || age >= MW_ACK_BASE_AGE;
        return;
    }
    const mw_message *message = mw_read_message(client->script, reader);
    if (!message) return;
    mw_write_uint(&client->events, message->id);
    mw_write_blob(&client->events, mw_type_check(message->fields, reader, NULL));
}

/* Skips the item, and returns false, if it depends on one of the last `lacking` batches, which have not arrived. */
static bool read_item(mw_client *client, uint64_t id, mw_reader *reader, uint64_t lacking, double time_s) {
    unsigned flags = mw_read_byte(reader);
    if (!id && flags == MW_ITEM_PROGRESS) {
        read_progress(client, reader, !lacking, time_s);
        return true;
    }
    if (flags & MW_ITEM_LATE) time_s -= (double)mw_read_uint(reader, INT64_MAX) / 1e6;
    if (!(flags & MW_ITEM_NEEDS_BATCH)) {
        read_item_body(client, id, flags, reader, time_s);
        return true;
    }
    bool satisfied = mw_read_uint(reader, UINT32_MAX) >= lacking;
    mw_reader body = mw_reader_of(mw_read_blob(reader, SIZE_MAX));
    if (satisfied) read_item_body(client, id, flags, &body, time_s);
    if (satisfied && !mw_reader_done(&body)) mw_reader_fail(reader);
    return satisfied;
}

static void record_applied(mw_client *client, uint64_t packets, bool whole) {
    client->ack_urgent = client->ack_urgent || packets - client->ack.packets > 1 || !whole;
    mw_ack_record(&client->ack, packets, whole);
}

static void read_packet(mw_client *client, mw_peer *peer, mw_reader *reader) {
    uint64_t batches = mw_read_uint(reader, UINT64_MAX), have = peer->seal.received[MW_CHANNEL_ORDERED];
    double time_s = read_time(client, reader);
    mw_smoothing_measure(&client->smoothing, time_s);
    mw_inputs_forget(&client->inputs, mw_read_uint(reader, UINT64_MAX));
    if (!reader->left) {
        record_applied(client, peer->seal.received[MW_CHANNEL_UNRELIABLE], true);
        return;
    }
    if (batches < have) return;
    client->unacknowledged++;
    client->quiet_ticks = 0;

    bool whole = true;
    mw_buf_clear(&client->events);
    size_t mark = begin_state(client);
    for (uint64_t previous_id = 0; reader->left;)
        whole = read_item(client, mw_read_item_id(reader, &previous_id), reader, batches - have, time_s) && whole;
    finish_state(client, mark, time_s, !reader->failed);
    mw_world_reap(&client->script->state->world);
    record_applied(client, peer->seal.received[MW_CHANNEL_UNRELIABLE], whole);
    for (mw_reader events = mw_reader_of(mw_buf_bytes(&client->events)); events.left && !reader->failed;) {
        const mw_message *message = mw_read_message(client->script, &events);
        if (!deliver_event(client->script, message, mw_read_blob(&events, SIZE_MAX))) mw_reader_fail(reader);
        mw_script_settle(client->script);
    }
}

/* A chunk is never sent again, so a download that failed to take one would wait for ever. */
static void read_chunk(mw_script *script, mw_peer *peer, mw_reader *reader) {
    mw_bytes chunk = mw_read_raw(reader, reader->left);
    if (mw_script_notify(script, "download", peer->id, chunk, MW_NO_BYTES) == MW_ERROR_MEMORY)
        mw_peer_close_for_memory(peer);
    mw_script_settle(script);
}

void mw_client_receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    mw_client *client = (mw_client *)side;
    if (channel == MW_CHANNEL_ORDERED) read_batch(client, peer, reader);
    else if (channel == MW_CHANNEL_UNRELIABLE) read_packet(client, peer, reader);
    else if (channel == MW_CHANNEL_VOICE) mw_client_voice_receive(client, reader);
    else read_chunk(client->script, peer, reader);
}
