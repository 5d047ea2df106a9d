/* The Lua module `rogue`: one end of a connection that does only what a spec tells it.
 *
 *   rogue.connect(port, greeting), rogue.listen() -> end, port
 *   end:step(now_ns) -> what happened, a list of { "opened", greeting }, { "packet", channel, bytes }
 *                       and { "closed", reason }
 *   end:seal(channel, bytes) -> packet
 *   end:send(channel, packet)        sealed or not
 *   end:datagram(commands)           ENet's, after this connection's header
 *   end:close()                      without a word */
#include <lauxlib.h>
#include <sodium.h>

#include "link/connect.h"
#include "link/listen.h"
#include "peer/hub.h"
#include "vm/stack.h"

#define END "rogue.end"

/* Appends the top `count` values, as a list, to the list below them. */
static void append_event(lua_State *L, int count) {
    lua_createtable(L, count, 0);
    lua_insert(L, -count - 1);
    for (; count; count--) lua_rawseti(L, -count - 1, count);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static void on_opened(void *L, mw_peer *peer, mw_bytes greeting) {
    (void)peer;
    lua_pushliteral(L, "opened");
    lua_pushlstring(L, (const char *)greeting.data, greeting.size);
    append_event(L, 2);
}

static void on_received(void *L, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    (void)peer;
    lua_pushliteral(L, "packet");
    lua_pushinteger(L, channel);
    mw_push_bytes(L, batch);
    append_event(L, 3);
}

static void on_dropped(void *L, mw_peer *peer, const char *reason) {
    (void)L, (void)peer, (void)reason;
}

static void on_closed(void *L, mw_peer *peer) {
    lua_pushliteral(L, "closed");
    lua_pushstring(L, peer->reason);
    append_event(L, 2);
}

static mw_hub *push_end(lua_State *L, bool is_server) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, "moonwire.simnet") == LUA_TLIGHTUSERDATA)
        mw_open_carrier = *(mw_carrier_opener **)lua_touserdata(L, -1);
    lua_pop(L, 1);
    mw_hub *hub = lua_newuserdatauv(L, sizeof *hub, 0);
    *hub = (mw_hub){.events = {on_opened, on_received, on_dropped, on_closed}, .is_server = is_server};
    luaL_setmetatable(L, END);
    uint8_t secret[MW_KEY_BYTES];
    randombytes_buf(secret, sizeof secret);
    mw_keypair_init(&hub->identity, secret);
    return hub;
}

static int rogue_connect(lua_State *L) {
    mw_hub *hub = push_end(L, false);
    mw_write_raw(&hub->greeting, mw_check_bytes(L, 2));
    mw_conn *conn;
    mw_link *link =
        mw_connect(&(mw_name){"127.0.0.1", (uint16_t)luaL_checkinteger(L, 1)}, (mw_lag){0}, MW_PROTOCOL_CODE, &conn);
    return link && mw_hub_add_link(hub, link, conn) ? 1 : luaL_error(L, "no link");
}

static int rogue_listen(lua_State *L) {
    mw_hub *hub = push_end(L, true);
    const char *error = "no link";
    mw_name name = {"127.0.0.1"};
    mw_link *link = mw_listen(&name, 1, &error);
    lua_pushinteger(L, name.port);
    return link && mw_hub_add_link(hub, link, NULL) ? 2 : luaL_error(L, "%s", error);
}

static int end_step(lua_State *L) {
    mw_hub *hub = luaL_checkudata(L, 1, END);
    lua_newtable(L);
    hub->events.context = L;
    mw_hub_poll(hub, (uint64_t)luaL_checkinteger(L, 2));
    mw_hub_flush(hub, true);
    return 1;
}

static int end_seal(lua_State *L) {
    mw_hub *hub = luaL_checkudata(L, 1, END);
    mw_peer *peer = mw_hub_server(hub);
    mw_buf_clear(&hub->packet);
    if (peer) mw_seal_packet(&peer->seal, (mw_channel)luaL_checkinteger(L, 2), mw_check_bytes(L, 3), &hub->packet);
    mw_push_bytes(L, mw_buf_bytes(&hub->packet));
    return 1;
}

static int end_send(lua_State *L) {
    const mw_peer *peer = mw_hub_server(luaL_checkudata(L, 1, END));
    if (!peer || !peer->conn) return 0;
    peer->conn->link->ops->send(peer->conn, (mw_channel)luaL_checkinteger(L, 2), mw_check_bytes(L, 3));
    peer->conn->link->ops->flush(peer->conn->link, true);
    return 0;
}

static int end_datagram(lua_State *L) {
    const mw_peer *own = mw_hub_server(luaL_checkudata(L, 1, END));
    const mw_slot *slot = (const mw_slot *)own->conn;
    mw_transport *net = (mw_transport *)own->conn->link;
    mw_bytes commands = mw_check_bytes(L, 2);
    uint8_t datagram[MW_SOCKET_DATAGRAM_BYTES];
    luaL_argcheck(L, commands.size <= sizeof datagram - 2, 2, "too long for a datagram");
    unsigned session = (unsigned)slot->peer->outgoingSessionID << ENET_PROTOCOL_HEADER_SESSION_SHIFT;
    mw_store_big_endian(datagram, 2, mw_slot_remote_id(slot) | session);
    memcpy(datagram + 2, commands.data, commands.size);
    mw_transport_send(net, &slot->route, datagram, 2 + commands.size);
    net->carrier->ops->flush(net->carrier);
    return 0;
}

static int end_close(lua_State *L) {
    mw_hub *hub = luaL_checkudata(L, 1, END);
    mw_hub_free(hub);
    *hub = (mw_hub){0};
    return 0;
}

__attribute__((visibility("default"))) int luaopen_rogue(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"step", end_step},   {"seal", end_seal},  {"send", end_send}, {"datagram", end_datagram},
        {"close", end_close}, {"__gc", end_close}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"connect", rogue_connect}, {"listen", rogue_listen}, {NULL, NULL}};
    if (sodium_init() < 0) return luaL_error(L, "no libsodium");
    luaL_newmetatable(L, END);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
