/* The part of `moonwire.sys` through which the trusted VM runs connections. Peers are named by id;
 * a call for one that is gone does nothing. */
#include <sodium.h>

#include "link/relay.h"
#include "link/udp.h"
#include "script/vm.h"

static mw_peer *find_peer(lua_State *L) {
    return mw_hub_peer(&mw_state_of(L)->hub, (uint64_t)luaL_checkinteger(L, 1));
}

static uint16_t check_port(lua_State *L, int index) {
    lua_Integer port = luaL_checkinteger(L, index);
    luaL_argcheck(L, port >= 0 && port <= UINT16_MAX, index, "a port is from 0 to 65535");
    return (uint16_t)port;
}

static void set_int(lua_State *L, const char *name, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, name);
}

static int sys_identify(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_hub *hub = &state->hub;
    mw_bytes secret = mw_check_bytes(L, 2);
    luaL_argcheck(L, secret.size == MW_KEY_BYTES, 2, "a key has 32 bytes");
    hub->is_server = state->world.is_server = lua_toboolean(L, 1);
    mw_keypair_init(&hub->identity, secret.data);
    if (!lua_isnoneornil(L, 3)) mw_write_raw(&hub->expected_key, mw_check_bytes(L, 3));
    luaL_argcheck(L, hub->expected_key.size <= MW_KEY_BYTES, 3, "a key has 32 bytes");
    if (hub->expected_key.failed) mw_raise_no_memory(L);
    mw_push_bytes(L, (mw_bytes){hub->identity.public, MW_KEY_BYTES});
    return 1;
}

static int sys_set_greeting(lua_State *L) {
    mw_buf *greeting = &mw_state_of(L)->hub.greeting;
    mw_bytes bytes = mw_check_bytes(L, 1);
    mw_buf_clear(greeting);
    mw_write_raw(greeting, bytes);
    if (greeting->failed) mw_raise_no_memory(L);
    return 0;
}

static int add_link(lua_State *L, mw_link *link, mw_conn *conn, const char *error, uint16_t port) {
    if (link && mw_hub_add_link(&mw_state_of(L)->hub, link, conn)) {
        lua_pushinteger(L, port);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, error);
    return 2;
}

static int sys_listen(lua_State *L) {
    const char *error = "out of memory";
    uint16_t port = check_port(L, 2);
    mw_link *link = mw_udp_listen(luaL_checkstring(L, 1), &port, (uint16_t)luaL_checkinteger(L, 3), &error);
    return add_link(L, link, NULL, error, port);
}

static int sys_connect(lua_State *L) {
    const char *error = "out of memory";
    uint16_t port = check_port(L, 2);
    mw_conn *conn = NULL;
    mw_link *link = mw_udp_connect(luaL_checkstring(L, 1), port, MW_PROTOCOL_CODE, &conn, &error);
    return add_link(L, link, conn, error, port);
}

static mw_named_address check_address(lua_State *L, int index) {
    return (mw_named_address){luaL_checkstring(L, index), check_port(L, index + 1)};
}

static int sys_open_room(lua_State *L) {
    const char *error = "out of memory";
    mw_link *link = mw_relay_host(check_address(L, 1), &mw_state_of(L)->hub.identity, lua_toboolean(L, 3), &error);
    return add_link(L, link, NULL, error, 0);
}

static int sys_call_room(lua_State *L) {
    const char *error = "out of memory";
    const mw_buf *key = &mw_state_of(L)->hub.expected_key;
    if (key->size < MW_ROOM_BYTES) mw_raise(L, "a room needs the server's key");
    mw_named_address direct = lua_isnoneornil(L, 3) ? (mw_named_address){0} : check_address(L, 3);
    mw_conn *conn = NULL;
    mw_link *link = mw_relay_call(check_address(L, 1), direct, key->data, MW_PROTOCOL_CODE, &conn, &error);
    return add_link(L, link, conn, error, 0);
}

static int sys_set_card(lua_State *L) {
    mw_lobby_set(&mw_state_of(L)->hub.lobby, mw_check_bytes(L, 1));
    return 0;
}

static int sys_peer(lua_State *L) {
    const mw_peer *peer = find_peer(L);
    if (!peer) return 0;
    mw_push_bytes(L, (mw_bytes){peer->key, MW_KEY_BYTES});
    lua_pushstring(L, peer->conn ? peer->conn->address : "");
    lua_pushinteger(L, peer->conn ? (lua_Integer)peer->conn->unacknowledged[MW_CHANNEL_DOWNLOAD] : 0);
    lua_pushnumber(L, peer->conn ? peer->conn->loss : 0);
    lua_pushstring(L, peer->conn ? peer->conn->route : NULL);
    return 5;
}

static int sys_control(lua_State *L) {
    mw_hub *hub = &mw_state_of(L)->hub;
    mw_peer *peer = find_peer(L);
    if (!peer) return 0;
    mw_peer_queue_blob(peer, MW_FRAME_CONTROL, mw_check_bytes(L, 2));
    if (!hub->is_server && peer->outbox.size > MW_UP_BATCH_BYTES) mw_hub_send_outbox(hub, peer);
    return 0;
}

static int sys_download(lua_State *L) {
    mw_peer *peer = find_peer(L);
    if (peer) mw_hub_send(&mw_state_of(L)->hub, peer, MW_CHANNEL_DOWNLOAD, mw_check_bytes(L, 2));
    return 0;
}

static int sys_close(lua_State *L) {
    mw_peer *peer = find_peer(L);
    if (peer) mw_peer_close(peer, luaL_checkstring(L, 2), mw_check_bytes(L, 3));
    return 0;
}

static int sys_retract(lua_State *L) {
    const mw_hub *hub = &mw_state_of(L)->hub;
    for (size_t i = 0; i < hub->peers.count; i++) mw_peer_retract(hub->peers.items[i]);
    return 0;
}

static int sys_admit(lua_State *L) {
    mw_peer *peer = find_peer(L);
    uint32_t id = (uint32_t)luaL_checkinteger(L, 2);
    mw_bytes name = mw_check_bytes(L, 3);
    if (peer && !peer->replica) mw_sync_attach(&mw_state_of(L)->sync, peer);
    mw_roster *roster = &mw_state_of(L)->roster;
    if (peer && peer->replica && mw_roster_join(roster, id, name, peer)) return 0;
    lua_pushstring(L, roster->players.count < MW_MAX_PLAYERS ? "memory" : "full");
    return 1;
}

static int sys_dismiss(lua_State *L) {
    mw_roster *roster = &mw_state_of(L)->roster;
    const mw_peer *peer = find_peer(L);
    mw_player *player = peer ? mw_roster_player(roster, peer->player) : NULL;
    if (player) mw_roster_leave(roster, player, mw_check_bytes(L, 2));
    return 0;
}

static bool release_held(void *context, mw_peer *peer, uint32_t id, mw_bytes fields) {
    mw_script *script = context;
    const mw_message *message = mw_catalog_message(&script->state->catalog, id);
    if (message->kind == MW_EVENT) {
        if (peer->gates[message->mod] < MW_GATE_OPEN) return false;
        mw_route_event(script, peer, message, fields, false);
        return true;
    }
    mw_peer_queue_message(peer, message, fields);
    if (peer->outbox.size > MW_UP_BATCH_BYTES) mw_hub_send_outbox(&script->state->hub, peer);
    return true;
}

static int sys_gate(lua_State *L) {
    static const char *const gates[] = {"waiting", "swapping", "open", "shut", NULL};
    mw_peer *peer = find_peer(L);
    uint32_t slot = mw_check_slot(L, 2);
    mw_gate gate = (mw_gate)luaL_checkoption(L, 3, NULL, gates);
    if (!peer) return 0;
    peer->gates[slot] = (uint8_t)gate;
    if (gate == MW_GATE_OPEN) peer->gate_batch = (uint32_t)peer->seal.sent[MW_CHANNEL_ORDERED] + 1;
    if (gate >= MW_GATE_OPEN) mw_peer_release(peer, release_held, mw_vm_of(L)->script);
    return 0;
}

static int sys_subscribe(lua_State *L) {
    const mw_peer *peer = find_peer(L);
    const mw_table *table = mw_check_table(L, 2);
    if (!peer || !peer->replica) return 0;
    if (lua_toboolean(L, 3)) mw_sync_subscribe(peer->replica, table);
    else mw_sync_unsubscribe(peer->replica, table);
    return 0;
}

static int sys_await_state(lua_State *L) {
    const mw_peer *peer = find_peer(L);
    if (peer && peer->replica) peer->replica->catching_up = true;
    return 0;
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
    set_int(L, "bytes_in", hub->bytes_in);
    set_int(L, "bytes_out", hub->bytes_out);
    set_int(L, "handshakes", hub->handshakes);
    lua_newtable(L);
    for (int reason = 0; reason < MW_IGNORED_COUNT; reason++) set_int(L, reasons[reason], all.ignored[reason]);
    lua_setfield(L, -2, "ignored");
    set_int(L, "datagrams_in", all.datagrams_in);
    set_int(L, "datagrams_out", all.datagrams_out);
    set_int(L, "datagram_bytes_out", all.bytes_out);
    set_int(L, "samples", state->sync.samples);
    set_int(L, "late_ticks", state->late_ticks);
    set_int(L, "protocol", MW_PROTOCOL_VERSION);
    lua_pushboolean(L, mw_hub_busy(hub));
    lua_setfield(L, -2, "busy");
    return 1;
}

static int sys_tap(lua_State *L) {
    mw_state_of(L)->tapped = true;
    return 0;
}

static int sys_random(lua_State *L) {
    uint8_t bytes[MW_KEY_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    mw_push_bytes(L, (mw_bytes){bytes, sizeof bytes});
    return 1;
}

const luaL_Reg mw_sys_network[] = {
    {"identify", sys_identify},
    {"set_greeting", sys_set_greeting},
    {"listen", sys_listen},
    {"connect", sys_connect},
    {"open_room", sys_open_room},
    {"call_room", sys_call_room},
    {"set_card", sys_set_card},
    {"peer", sys_peer},
    {"control", sys_control},
    {"download", sys_download},
    {"close", sys_close},
    {"admit", sys_admit},
    {"dismiss", sys_dismiss},
    {"gate", sys_gate},
    {"subscribe", sys_subscribe},
    {"await_state", sys_await_state},
    {"traffic", sys_traffic},
    {"random", sys_random},
    {"tap", sys_tap},
    {"retract", sys_retract},
    {NULL, NULL},
};
