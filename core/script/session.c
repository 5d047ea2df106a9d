#include "script/session.h"

#include <string.h>

mw_message *mw_read_message(const mw_script *script, mw_reader *reader) {
    mw_message *message = mw_catalog_message(&script->state->catalog, mw_read_uint(reader, MW_MAX_MESSAGES));
    if (!message) mw_reader_fail(reader);
    return message;
}

static void receive_goodbye(const mw_hub *hub, mw_peer *peer, mw_reader *reader) {
    if (hub->is_server)
        mw_peer_close(peer, "quit", mw_bytes_of("")); /* a server ignores the reason that a client gives */
    mw_bytes reason = mw_read_blob(reader, MW_MAX_REASON_BYTES), text = mw_read_blob(reader, MW_MAX_TEXT_BYTES);
    char word[MW_MAX_REASON_BYTES + 1] = "";
    memcpy(word, reason.data, reason.size);
    if (!reader->failed) mw_peer_close(peer, word, text);
}

static void receive_control(mw_script *script, mw_peer *peer, mw_reader *reader) {
    const mw_hub *hub = &script->state->hub;
    mw_bytes body = mw_read_blob(reader, SIZE_MAX);
    script->state->world.commits.dependency = 0;
    if (hub->is_server && !mw_hub_allows(hub, &peer->control_bucket, 1, MW_MAX_CONTROL_PER_S, MW_MAX_CONTROL_PER_S))
        mw_peer_close(peer, "flood", mw_bytes_of(""));
    else if (!reader->failed) mw_script_dispatch(script, "control", peer->id, body, MW_NO_BYTES);
}

void mw_receive_standby_packet(mw_script *script, mw_peer *peer, mw_bytes packet) {
    const mw_hub *hub = &script->state->hub;
    script->state->world.commits.dependency = 0;
    if (!peer->is_dialled && !mw_hub_allows(hub, &peer->standby_bucket, 1, MW_MAX_STANDBY_PER_S, MW_MAX_STANDBY_PER_S))
        mw_peer_close(peer, "flood", mw_bytes_of(""));
    else if (mw_script_notify(script, "standby_packet", peer->id, packet, MW_NO_BYTES) == MW_ERROR_MEMORY)
        mw_peer_close_for_memory(peer);
    mw_script_settle(script);
}

void mw_receive_session_frame(mw_script *script, mw_peer *peer, mw_frame frame, mw_reader *reader) {
    if (frame == MW_FRAME_BYE) receive_goodbye(&script->state->hub, peer, reader);
    else if (frame == MW_FRAME_CONTROL) receive_control(script, peer, reader);
    else mw_reader_fail(reader);
}

void mw_follow_disk(mw_state *state) {
    mw_commits *commits = &state->world.commits;
    uint64_t on_disk = state->db.files.writer ? mw_db_poll_writer(&state->db).synced : 0;
    if (on_disk > commits->on_disk) commits->on_disk = on_disk;
    bool standby_lags = commits->has_standby && commits->on_standby < commits->on_disk;
    uint64_t synced = standby_lags ? commits->on_standby : commits->on_disk;
    if (synced > commits->synced) commits->synced = synced;
    mw_hub_release(&state->hub, commits->synced);
}

void mw_save_before_sending(mw_script *script) {
    mw_state *state = script->state;
    if (script->runtime.exhausted && state->hub.is_server) mw_db_fail_for_memory(&state->db);
    mw_script_notify(script, "commit", 0, MW_NO_BYTES, MW_NO_BYTES);
    for (size_t i = 0; script->runtime.exhausted && i < state->hub.peers.count; i++) {
        mw_peer_close_for_memory(state->hub.peers.items[i]);
        mw_peer_retract(state->hub.peers.items[i]);
    }
}
