#include "client/voice.h"

#define ABANDONED_S 0.25 /* a talkspurt that gets no samples for so long is ended, before its listeners give up */

/* A frame leaves at once, because waiting for the next update would add to the delay. */
static void send_frame(void *context, const mw_voice_frame *frame) {
    mw_client *client = context;
    mw_hub *hub = &client->script->state->hub;
    mw_peer *peer = mw_hub_server(hub);
    if (!peer || !peer->conn || peer->state != MW_PEER_OPEN || peer->id != client->voice_peer) return;
    mw_buf_clear(&client->scratch);
    mw_voice_write_up(&client->scratch, frame);
    if (client->scratch.failed) return;
    mw_hub_send(hub, peer, MW_CHANNEL_VOICE, mw_buf_bytes(&client->scratch));
    peer->conn->link->ops->flush(peer->conn->link, false);
}

void mw_client_voice_init(mw_client *client) {
    client->capture = (mw_capture){send_frame, client};
}

/* Voice can overtake the news that its speaker has joined. Such frames are dropped, since nobody could be shown as
 * speaking them, or muted. */
void mw_client_voice_receive(mw_client *client, mw_reader *reader) {
    const mw_state *state = client->script->state;
    for (mw_voice_frame frame; reader->left && mw_voice_read_down(reader, &frame);) {
        const mw_player *player = mw_roster_player(&state->roster, frame.speaker);
        if (player && player->online) mw_mixer_put(&client->mixer, &frame, state->time.real_s);
    }
}

/* If the trusted VM fails to take the news, the next update tries again. */
static void announce(mw_script *script, uint32_t speaker, bool is_speaking, bool *is_announced) {
    if (is_speaking == *is_announced) return;
    const char *entry = is_speaking ? "speech_started" : "speech_ended";
    if (!mw_script_notify(script, entry, speaker, MW_NO_BYTES, MW_NO_BYTES)) *is_announced = is_speaking;
    mw_script_settle(script);
}

void mw_client_voice_step(mw_client *client) {
    mw_script *script = client->script;
    double now_s = script->state->time.real_s;
    for (size_t i = 0; i < client->mixer.count; i++) {
        mw_voice_stream *stream = client->mixer.streams[i];
        announce(script, stream->speaker, now_s < stream->speaking_until_s, &stream->is_announced);
    }
    if (now_s > client->capture.written_s + ABANDONED_S && client->capture.is_transmitting)
        mw_capture_end(&client->capture);
    const mw_peer *peer = mw_hub_server(&script->state->hub);
    bool is_sending = client->capture.is_transmitting && peer && peer->id == client->voice_peer;
    announce(script, 0, is_sending, &client->is_own_speech_announced);
}

static mw_client *client_of(lua_State *L) {
    return mw_client_of(mw_script_of(L));
}

static mw_voice_stream *check_stream(lua_State *L) {
    return mw_mixer_find(&client_of(L)->mixer, (uint32_t)luaL_checkinteger(L, 1));
}

static int sys_send_to(lua_State *L) {
    client_of(L)->voice_peer = (uint32_t)luaL_checkinteger(L, 1);
    return 0;
}

static int sys_set_gain(lua_State *L) {
    mw_voice_stream *stream = check_stream(L);
    if (stream) stream->gain = (float)luaL_checknumber(L, 2);
    return 0;
}

static int sys_distance(lua_State *L) {
    const mw_voice_stream *stream = check_stream(L);
    lua_pushnumber(L, stream ? (double)stream->distance / UINT8_MAX : 0);
    return 1;
}

static int sys_counts(lua_State *L) {
    const mw_mixer *mixer = &client_of(L)->mixer;
    const struct {
        const char *name;
        uint64_t frames;
    } counts[] = {{"received", mixer->received},
                  {"late", mixer->late},
                  {"recovered", mixer->played[MW_PLAY_RECOVERED]},
                  {"concealed", mixer->played[MW_PLAY_CONCEALED]}};
    lua_newtable(L);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        lua_pushinteger(L, (lua_Integer)counts[i].frames);
        lua_setfield(L, -2, counts[i].name);
    }
    return 1;
}

const luaL_Reg mw_sys_playback[] = {
    {"send_to", sys_send_to},
    {"set_gain", sys_set_gain},
    {"distance", sys_distance},
    {"counts", sys_counts},
    {NULL, NULL},
};
