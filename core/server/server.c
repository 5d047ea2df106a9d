#include "server/server.h"

#include <stdlib.h>

#include "script/libraries.h"
#include "script/session.h"
#include "server/early_answers.h"
#include "server/events.h"
#include "server/housekeeping.h"
#include "server/input_buffer.h"
#include "server/libraries.h"
#include "server/prefetch.h"
#include "server/receive.h"
#include "server/requests.h"
#include "server/views.h"

/* Lets downloads go on as soon as some of their chunks are acknowledged, so that their speed is not one window a tick.
 */
static void follow_downloads(mw_server *server) {
    if (!server->download_bytes) return;
    const mw_hub *hub = &server->script->state->hub;
    size_t before = server->download_bytes;
    server->download_bytes = 0;
    for (size_t i = 0; i < hub->peers.count; i++) {
        const mw_conn *conn = hub->peers.items[i]->conn;
        if (conn) server->download_bytes += conn->unacknowledged[MW_CHANNEL_DOWNLOAD];
    }
    if (server->download_bytes < before) mw_script_notify(server->script, "downloaded", 0, MW_NO_BYTES, MW_NO_BYTES);
}

static void receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader) {
    mw_prefetch_senders(peer->conn->link);
    if (channel != MW_CHANNEL_VOICE || !peer->player) mw_server_receive(side, peer, channel, reader);
    else mw_voice_receive(&((mw_server *)side)->voice, peer, mw_read_raw(reader, reader->left));
}

static void on_speaking(void *script, uint32_t player, bool is_speaking) {
    mw_script_dispatch(script, is_speaking ? "began_speaking" : "stopped_speaking", player, MW_NO_BYTES, MW_NO_BYTES);
}

/* Requests were handled as they arrived. A tick runs predicted inputs, timers and `tick` listeners, commits, and then
 * sends each peer all that has happened since the last. After a stall several ticks are due, and share one commit and
 * one send. The batches that had to wait for the disk leave as soon as it has caught up, between ticks too. */
static void step(mw_side *side, uint32_t ticks) {
    mw_server *server = (mw_server *)side;
    mw_script *script = server->script;
    mw_state *state = script->state;
    uint32_t hz = state->time.tick_hz;
    mw_voice_flush(&server->voice);
    state->voice_poll_ns = mw_voice_poll_ns(&server->voice);
    mw_follow_disk(state);
    if (!ticks) {
        mw_early_answers_send(server);
        follow_downloads(server);
        return;
    }

    for (size_t i = 0; i < state->hub.peers.count && !server->is_frozen; i++) {
        mw_peer *peer = state->hub.peers.items[i];
        if (peer->deferred.size) mw_receive_deferred(server, peer);
        mw_run_waiting_inputs(server, peer);
    }
    if (!server->is_frozen) mw_voice_tick(&server->voice, on_speaking, script);
    server->sync.keeps_history = script->rewinders > 0;
    while (ticks--) {
        mw_time_set(&state->time, (double)++server->ticks / hz);
        server->is_starting_tick = true;
        if (state->catalog.has_predicted) mw_input_buffers_tick(server);
        server->is_starting_tick = false;
        state->world.commits.dependency = 0;
        mw_housekeeping_tick(&server->housekeeping, script, server->ticks);
        if (server->ticks % hz == 0) mw_roster_share_pings(&state->roster);
    }
    mw_housekeeping_before_sending(&server->housekeeping, script);
    mw_roster_share_news(&state->roster, hz);
    mw_record_spawns(&server->recording, server->ticks, &state->world);
    state->world.commits.dependency = 0;
    uint64_t packets_before = state->hub.packets_out;
    mw_sync_tick(&server->sync, server->ticks, hz, server->ticks * 1000000 / hz, state->timing.last_ns);
    server->recording.recorded_spawns = 0;
    state->samples = server->sync.samples;
    mw_housekeeping_after_sending(&server->housekeeping, script);
    mw_early_answers_plan(server, state->hub.packets_out - packets_before);
}

static void on_caught_up(void *script, mw_peer *peer) {
    mw_script_notify(script, "caught_up", peer->id, MW_NO_BYTES, MW_NO_BYTES);
}

/* The trusted VM has normally taken the player off the roster by now, unless an error stopped it. */
static void forget(mw_side *side, mw_peer *peer) {
    mw_roster *roster = &((mw_server *)side)->script->state->roster;
    mw_player *player = mw_roster_player(roster, peer->player);
    if (player) mw_roster_leave(roster, player, mw_bytes_of(peer->reason));
    mw_voice_forget(&((mw_server *)side)->voice, peer);
    mw_input_buffer_free(peer);
    mw_sync_detach(&((mw_server *)side)->sync, peer);
}

static void destroy(mw_side *side) {
    mw_server *server = (mw_server *)side;
    const mw_hub *hub = &server->script->state->hub;
    for (size_t i = 0; i < hub->peers.count; i++) mw_input_buffer_free(hub->peers.items[i]);
    mw_voice_free(&server->voice);
    mw_sync_free(&server->sync);
    mw_buf_free(&server->reply);
    mw_buf_free(&server->denial);
    mw_buf_free(&server->recording.entries);
    mw_shipping_end(server->shipping);
    free(server);
}

mw_side *mw_server_create(mw_script *script) {
    static const mw_library libraries[] = {
        {"moonwire.sys.connection", mw_sys_players, .trusted_only = true},
        {"moonwire.sys.disk", mw_sys_disk, .trusted_only = true},
        {"moonwire.sys.http", mw_sys_http, .trusted_only = true},
        {"moonwire.sys.network", mw_sys_listener, .trusted_only = true},
        {"moonwire.sys.recording", mw_sys_recording, .trusted_only = true},
        {"moonwire.sys.roster", mw_sys_accounts, .trusted_only = true},
        {"moonwire.sys.routes", mw_sys_routes},
        {"moonwire.sys.routes", mw_sys_routes_trusted, .trusted_only = true},
        {"moonwire.sys.rpc", mw_sys_events},
        {"moonwire.sys.rpc", mw_sys_handlers},
        {"moonwire.sys.seats", mw_sys_seats, .trusted_only = true},
        {"moonwire.sys.seats", mw_sys_voice_seats, .trusted_only = true},
        {"moonwire.sys.shipping", mw_sys_shipping, .trusted_only = true},
        {"moonwire.sys.sync", mw_sys_history},
        {"moonwire.sys.sync", mw_sys_interest},
        {"moonwire.sys.time", mw_sys_early_answers, .trusted_only = true},
        {"moonwire.sys.time", mw_sys_housekeeping, .trusted_only = true},
        {"moonwire.sys.zstd", mw_sys_zstd_compression, .trusted_only = true},
        {NULL},
    };
    mw_server *server = malloc(sizeof *server);
    if (!server) return NULL;
    *server = (mw_server){
        .side = {libraries, receive, step, mw_release_event, forget, destroy},
        .script = script,
        .sync = {.world = &script->state->world,
                 .hub = &script->state->hub,
                 .roster = &script->state->roster,
                 .hooks = {mw_compute_view, on_caught_up, script}},
        .voice = {.hub = &script->state->hub, .roster = &script->state->roster, .world = &script->state->world},
        .names = {.db = &script->state->db},
    };
    script->state->roster.find_name = mw_names_find;
    script->state->roster.find_name_context = &server->names;
    return &server->side;
}
