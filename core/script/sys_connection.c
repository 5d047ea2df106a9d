/* `moonwire.sys.connection`: how the trusted VM runs a connection. A peer is named by its id, and a call for one that
 * is gone does nothing. core/server adds the functions that only a server has. */
#include "script/libraries.h"
#include "script/script.h"

static int sys_facts(lua_State *L) {
    const mw_peer *peer = mw_check_peer(L, 1);
    if (!peer) return 0;
    mw_push_bytes(L, (mw_bytes){peer->key, MW_KEY_BYTES});
    lua_pushstring(L, peer->conn ? peer->conn->address : "");
    lua_pushinteger(L, peer->conn ? (lua_Integer)peer->conn->unacknowledged[MW_CHANNEL_DOWNLOAD] : 0);
    lua_pushnumber(L, peer->conn ? peer->conn->loss : 0);
    lua_pushstring(L, peer->conn ? peer->conn->route : NULL);
    lua_pushinteger(L, peer->conn ? (lua_Integer)peer->conn->unacknowledged[MW_CHANNEL_ORDERED] : 0);
    lua_pushinteger(L, peer->conn ? peer->conn->round_trip_ms : 0);
    return 7;
}

static int sys_control(lua_State *L) {
    mw_hub *hub = &mw_state_of(L)->hub;
    mw_peer *peer = mw_check_peer(L, 1);
    if (!peer) return 0;
    mw_await_dependency(mw_state_of(L), peer);
    mw_peer_queue_blob(peer, MW_FRAME_CONTROL, mw_check_bytes(L, 2));
    mw_hub_send_if_full(hub, peer);
    return 0;
}

/* (peer, packet) */
static int sys_send_standby(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    if (peer) mw_hub_send(&mw_state_of(L)->hub, peer, MW_CHANNEL_STANDBY, mw_check_bytes(L, 2));
    return 0;
}

static int sys_standby_facts(lua_State *L) {
    const mw_peer *peer = mw_check_peer(L, 1);
    if (!peer || !peer->conn) return 0;
    lua_pushnumber(L, (double)(mw_state_of(L)->hub.now_ns - peer->heard_ns) / MW_NS_PER_S);
    lua_pushinteger(L, (lua_Integer)peer->conn->unacknowledged[MW_CHANNEL_STANDBY]);
    return 2;
}

static int sys_close(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    if (!peer) return 0;
    mw_await_dependency(mw_state_of(L), peer);
    mw_peer_close(peer, luaL_checkstring(L, 2), mw_check_bytes(L, 3));
    return 0;
}

static int sys_gate(lua_State *L) {
    static const char *const gates[] = {"waiting", "swapping", "open", "shut", NULL};
    mw_peer *peer = mw_check_peer(L, 1);
    uint32_t slot = mw_check_slot(L, 2);
    mw_gate gate = (mw_gate)luaL_checkoption(L, 3, NULL, gates);
    if (!peer) return 0;
    peer->gates[slot] = (uint8_t)gate;
    if (gate == MW_GATE_OPEN) peer->gate_batch = (uint32_t)mw_peer_batches(peer) + 1;
    mw_side *side = mw_script_side(mw_script_of(L));
    if (gate >= MW_GATE_OPEN && side->release_held) mw_peer_release(peer, side->release_held, side);
    return 0;
}

const luaL_Reg mw_sys_connection[] = {
    {"facts", sys_facts}, {"control", sys_control},           {"close", sys_close},
    {"gate", sys_gate},   {"send_standby", sys_send_standby}, {"standby_facts", sys_standby_facts},
    {NULL, NULL},
};
