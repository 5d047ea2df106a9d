#include "client/client.h"

#include <stdlib.h>

#include "client/receive.h"
#include "client/requests.h"
#include "client/voice.h"
#include "script/session.h"
#include "sync/mirror.h"

static bool is_ack_due(const mw_client *client) {
    return client->ack_urgent || client->unacknowledged >= MW_ACK_EVERY_PACKETS ||
           (client->unacknowledged && client->quiet_ticks > MW_ACK_QUIET_TICKS);
}

/* Inputs go at once, and again at each tick until they are acknowledged. */
static void send_packet(mw_client *client, mw_peer *peer, bool ticked) {
    mw_inputs *inputs = &client->inputs;
    size_t count = peer->gates[MW_TRUSTED] == MW_GATE_OPEN ? inputs->waiting.count : 0;
    if (!(count && (inputs->news || ticked)) && !(ticked && is_ack_due(client))) return;
    mw_buf *out = &client->scratch;
    mw_buf_clear(out);
    client->ack.batches = peer->seal.received[MW_CHANNEL_ORDERED];
    mw_ack_write(out, client->ack);
    for (size_t i = 0; i < count; i++) {
        const mw_waiting_input *input = &inputs->waiting.items[i];
        if (i > 0 && out->size + mw_cell_bytes(&input->fields).size > MW_MAX_UNRELIABLE_FIELDS_BYTES) break;
        mw_write_uint(out, input->serial);
        mw_write_uint(out, input->message->id);
        mw_write_blob(out, mw_cell_bytes(&input->fields));
    }
    if (!out->failed) mw_hub_send(&client->script->state->hub, peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(out));
    inputs->news = client->ack_urgent = false;
    client->unacknowledged = 0;
}

/* The requests that these answers cause are left for the next step, so a script that asks in a loop cannot hang. */
static void answer_offline(mw_client *client) {
    while (mw_deliver_denial(client, mw_bytes_of("offline"), mw_bytes_of(""))) {}
    mw_script_settle(client->script);
}

static void answer_interrupted(mw_client *client) {
    for (; client->interrupted; client->interrupted--)
        mw_deliver_denial(client, mw_bytes_of("interrupted"), mw_bytes_of(""));
    mw_script_settle(client->script);
}

/* Unlike a server, a client sends in every update, and not only when it ticks. */
static void step(mw_side *side, uint32_t ticks) {
    mw_client *client = (mw_client *)side;
    mw_script *script = client->script;
    mw_state *state = script->state;
    mw_client_follow_clock(client);
    for (uint32_t i = 0; i < ticks && state->time.game_s >= state->time.idle_until_s; i++)
        mw_script_dispatch(script, "tick", (int64_t)++client->ticks, MW_NO_BYTES, MW_NO_BYTES);
    mw_client_voice_step(client);
    if (script->runtime.exhausted) mw_save_before_sending(script);
    if (client->interrupted) answer_interrupted(client);
    mw_peer *peer = mw_hub_server(&state->hub);
    if (!peer && !client->is_following) answer_offline(client);
    if (!peer) return;
    mw_send_requests(client);
    client->quiet_ticks += ticks > 0;
    mw_hub_send_outbox(&state->hub, peer);
    send_packet(client, peer, ticks > 0);
}

static int sys_sampled(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    double time_s = entity ? mw_mirror_sampled_s(&mw_state_of(L)->world, entity) : 0;
    if (time_s == 0) {
        lua_pushnil(L);
        return 1;
    }
    lua_pushnumber(L, mw_game_time(&mw_state_of(L)->time, time_s));
    lua_pushnumber(L, time_s);
    return 2;
}

/* The next connection, if there is one, numbers its packets afresh. */
static void forget(mw_side *side, mw_peer *peer) {
    (void)peer;
    mw_client *client = (mw_client *)side;
    client->ack = (mw_ack){0};
    client->unacknowledged = 0;
    client->ack_urgent = false;
}

static void destroy(mw_side *side) {
    mw_client *client = (mw_client *)side;
    for (size_t i = client->answered; i < client->pending.count; i++) mw_cell_free(&client->pending.items[i].fields);
    for (size_t i = 0; i < client->releases.count; i++) mw_cell_free(&client->releases.items[i].fields);
    mw_inputs_free(&client->inputs);
    free(client->releases.items);
    free(client->pending.items);
    mw_buf_free(&client->scratch);
    mw_buf_free(&client->events);
    mw_capture_free(&client->capture);
    mw_mixer_free(&client->mixer);
    free(client);
}

mw_side *mw_client_create(mw_script *script) {
    static const luaL_Reg samples[] = {{"sampled", sys_sampled}, {NULL, NULL}};
    static const mw_library libraries[] = {{"moonwire.sys.rpc", mw_sys_requests},
                                           {"moonwire.sys.rpc", mw_sys_following, .trusted_only = true},
                                           {"moonwire.sys.sync", samples},
                                           {"moonwire.sys.playback", mw_sys_playback, .trusted_only = true},
                                           {NULL}};
    mw_client *client = malloc(sizeof *client);
    if (!client) return NULL;
    *client = (mw_client){{libraries, mw_client_receive, step, NULL, forget, destroy}, script};
    mw_client_voice_init(client);
    return &client->side;
}
