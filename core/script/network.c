/* The part of `moonwire.sys` through which the trusted VM runs connections. Peers are named by id;
 * a call for one that is gone does nothing. */
#include <sodium.h>

#include "script/vm.h"

static mw_peer *find_peer(lua_State *L) {
    return mw_hub_peer(&mw_state_of(L)->hub, (uint64_t)luaL_checkinteger(L, 1));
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

static int sys_random(lua_State *L) {
    uint8_t bytes[MW_KEY_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    mw_push_bytes(L, (mw_bytes){bytes, sizeof bytes});
    return 1;
}

const luaL_Reg mw_sys_connection[] = {
    {"peer", sys_peer},     {"control", sys_control},     {"download", sys_download},
    {"close", sys_close},   {"admit", sys_admit},         {"dismiss", sys_dismiss},
    {"gate", sys_gate},     {"subscribe", sys_subscribe}, {"await_state", sys_await_state},
    {"random", sys_random}, {"retract", sys_retract},     {NULL, NULL},
};
