#include "script/sys_network.h"

#include <errno.h>

#include <string.h>

#include "link/connect.h"
#include "script/libraries.h"

mw_name mw_check_name(lua_State *L, int index) {
    mw_bytes host = mw_check_bytes(L, index);
    lua_Integer port = luaL_checkinteger(L, index + 1);
    mw_name name = {.port = (uint16_t)port};
    luaL_argcheck(L, host.size < sizeof name.host, index, "a host's name has at most 253 bytes");
    luaL_argcheck(L, port >= 0 && port <= UINT16_MAX, index + 1, "a port is from 0 to 65535");
    memcpy(name.host, host.data, host.size);
    return name;
}

static int sys_identify(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_hub *hub = &state->hub;
    mw_bytes secret = mw_check_bytes(L, 2);
    luaL_argcheck(L, secret.size == MW_KEY_BYTES, 2, "a key has 32 bytes");
    hub->is_server = state->world.is_server = lua_toboolean(L, 1);
    mw_keypair_init(&hub->identity, secret.data);
    mw_push_bytes(L, (mw_bytes){hub->identity.public, MW_KEY_BYTES});
    return 1;
}

void mw_set_buffer(lua_State *L, mw_buf *buffer, int index) {
    mw_bytes bytes = mw_check_bytes(L, index);
    mw_buf_clear(buffer);
    mw_write_raw(buffer, bytes);
    if (buffer->failed) mw_raise_no_memory(L);
}

static int sys_set_greeting(lua_State *L) {
    mw_set_buffer(L, &mw_state_of(L)->hub.greeting, 1);
    return 0;
}

static int sys_expect_key(lua_State *L) {
    luaL_argcheck(L, mw_check_bytes(L, 1).size <= MW_KEY_BYTES, 1, "a key has 32 bytes");
    mw_set_buffer(L, &mw_state_of(L)->hub.expected_key, 1);
    return 0;
}

/* (round_trip_ms, jitter_ms, loss) */
static int sys_set_lag(lua_State *L) {
    uint32_t round_trip_ms = (uint32_t)mw_check_unsigned(L, 1, UINT16_MAX);
    uint32_t jitter_ms = (uint32_t)mw_check_unsigned(L, 2, UINT16_MAX);
    mw_state_of(L)->hub.lag = (mw_lag){round_trip_ms * 1000 / 2, jitter_ms * 1000, luaL_checknumber(L, 3)};
    return 0;
}

int mw_return_link(lua_State *L, mw_link *link, mw_conn *conn, const char *error, uint16_t port) {
    mw_hub *hub = &mw_state_of(L)->hub;
    if (link && mw_hub_add_link(hub, link, conn)) {
        lua_pushinteger(L, conn ? hub->last_id : port);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, error);
    return 2;
}

static int sys_connect(lua_State *L) {
    mw_name server = mw_check_name(L, 1);
    mw_conn *conn = NULL;
    mw_link *link = mw_connect(&server, mw_state_of(L)->hub.lag, MW_PROTOCOL_CODE, &conn);
    return mw_return_link(L, link, conn, link ? "out of memory" : strerror(errno), 0);
}

/* (host, port, direct_host, direct_port, is_urgent) */
static int sys_call_room(lua_State *L) {
    const mw_buf *key = &mw_state_of(L)->hub.expected_key;
    if (key->size < MW_ROOM_BYTES) mw_raise(L, "a room needs the server's key");
    bool has_direct = !lua_isnoneornil(L, 3), is_urgent = lua_toboolean(L, 5);
    mw_name relay = mw_check_name(L, 1), direct = has_direct ? mw_check_name(L, 3) : relay;
    mw_conn *conn = NULL;
    mw_link *link = mw_connect_by_relay(&relay, has_direct ? &direct : NULL, key->data, is_urgent,
                                        mw_state_of(L)->hub.lag, MW_PROTOCOL_CODE, &conn);
    return mw_return_link(L, link, conn, link ? "out of memory" : strerror(errno), 0);
}

static int sys_traffic(lua_State *L) {
    static const char *const reasons[] = {"crowded", "unfinished", "junk", "oversized", "stray", "flood"};
    const mw_state *state = mw_state_of(L);
    const mw_hub *hub = &state->hub;
    mw_link all = {0};
    for (size_t i = 0; i < hub->links.count; i++) {
        const mw_link *link = hub->links.items[i];
        for (int reason = 0; reason < MW_IGNORED_COUNT; reason++) all.ignored[reason] += link->ignored[reason];
        all.datagrams_in += link->datagrams_in;
        all.datagrams_out += link->datagrams_out;
        all.bytes_out += link->bytes_out;
    }
    lua_newtable(L);
    mw_set_integer(L, "bytes_in", hub->bytes_in);
    mw_set_integer(L, "bytes_out", hub->bytes_out);
    mw_set_integer(L, "handshakes", hub->handshakes);
    lua_newtable(L);
    for (int reason = 0; reason < MW_IGNORED_COUNT; reason++) mw_set_integer(L, reasons[reason], all.ignored[reason]);
    lua_setfield(L, -2, "ignored");
    mw_set_integer(L, "datagrams_in", all.datagrams_in);
    mw_set_integer(L, "datagrams_out", all.datagrams_out);
    mw_set_integer(L, "datagram_bytes_out", all.bytes_out);
    mw_set_integer(L, "samples", state->samples);
    mw_set_integer(L, "ticks", state->ticks);
    mw_set_integer(L, "late_ticks", state->late_ticks);
    mw_set_integer(L, "protocol", MW_PROTOCOL_VERSION);
    lua_pushboolean(L, mw_hub_busy(hub));
    lua_setfield(L, -2, "busy");
    return 1;
}

static int sys_tap(lua_State *L) {
    unsigned channels = lua_isnoneornil(L, 1) ? UINT8_MAX : 1U << mw_check_unsigned(L, 1, MW_CHANNEL_COUNT - 1);
    mw_state_of(L)->tapped |= (uint8_t)channels;
    return 0;
}

static int sys_send_voice(lua_State *L) {
    mw_hub *hub = &mw_state_of(L)->hub;
    mw_bytes packet = mw_check_bytes(L, 1);
    luaL_argcheck(L, packet.size <= MW_MAX_VOICE_PAYLOAD_BYTES, 1, "too long");
    if (mw_hub_server(hub)) mw_hub_send(hub, mw_hub_server(hub), MW_CHANNEL_VOICE, packet);
    return 0;
}

const luaL_Reg mw_sys_network[] = {
    {"identify", sys_identify},
    {"set_greeting", sys_set_greeting},
    {"expect_key", sys_expect_key},
    {"connect", sys_connect},
    {"call_room", sys_call_room},
    {"traffic", sys_traffic},
    {"tap", sys_tap},
    {"send_voice", sys_send_voice},
    {"set_lag", sys_set_lag},
    {NULL, NULL},
};
