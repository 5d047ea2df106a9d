/* A server's part of `moonwire.sys.connection` and `moonwire.sys.roster`: making peers into players, and serving them.
 */
#include <string.h>

#include "server/events.h"
#include "server/libraries.h"
#include "server/state.h"
#include "sync/replica.h"

static int sys_admit(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    uint32_t id = (uint32_t)mw_check_unsigned(L, 2, MW_MAX_PLAYER_ID);
    mw_bytes name = mw_check_bytes(L, 3);
    if (peer && !peer->replica) mw_sync_attach(&mw_server_of(L)->sync, peer);
    mw_roster *roster = &mw_state_of(L)->roster;
    mw_names_put(&mw_server_of(L)->names, id, luaL_checkstring(L, 3));
    lua_pushboolean(L, peer && peer->replica && mw_roster_join(roster, id, name, peer));
    return 1;
}

static int sys_dismiss(lua_State *L) {
    mw_roster *roster = &mw_state_of(L)->roster;
    const mw_peer *peer = mw_check_peer(L, 1);
    mw_player *player = peer ? mw_roster_player(roster, peer->player) : NULL;
    if (player) mw_roster_leave(roster, player, mw_check_bytes(L, 2));
    return 0;
}

static int sys_download(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    if (!peer || !peer->conn) return 0;
    const size_t *in_flight = &peer->conn->unacknowledged[MW_CHANNEL_DOWNLOAD], before = *in_flight;
    mw_hub_send(&mw_state_of(L)->hub, peer, MW_CHANNEL_DOWNLOAD, mw_check_bytes(L, 2));
    mw_server_of(L)->download_bytes += *in_flight - before;
    return 0;
}

static int sys_held_bytes(lua_State *L) {
    const mw_peer *peer = mw_check_peer(L, 1);
    lua_pushinteger(L, peer ? (lua_Integer)peer->held.size : 0);
    return 1;
}

static int sys_take_lost_events(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    lua_pushinteger(L, peer ? peer->lost_events : 0);
    if (peer) peer->lost_events = 0;
    return 1;
}

/* (peer, message ids). The ids come from the client, so any that name no message are skipped. */
static int sys_set_readable(lua_State *L) {
    mw_peer *peer = mw_check_peer(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    if (!peer) return 0;
    if (peer->readable.count) memset(peer->readable.items, 0, peer->readable.count);
    peer->readable.count = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        const mw_message *message = mw_catalog_message(&mw_state_of(L)->catalog, (uint32_t)lua_tointeger(L, -1));
        if (!message) continue;
        if (!MW_RESERVE(peer->readable, (size_t)message->id + 1)) mw_raise_no_memory(L);
        peer->readable.items[message->id] = true;
        if (message->id >= peer->readable.count) peer->readable.count = (size_t)message->id + 1;
    }
    if (peer->readable.count) mw_peer_release(peer, mw_release_event, mw_server_of(L));
    return 0;
}

static int sys_subscribe(lua_State *L) {
    const mw_peer *peer = mw_check_peer(L, 1);
    const mw_table *table = mw_check_table(L, 2);
    if (!peer || !peer->replica) return 0;
    if (lua_toboolean(L, 3)) mw_sync_subscribe(peer->replica, table);
    else mw_sync_unsubscribe(peer->replica, table);
    return 0;
}

static int sys_await_state(lua_State *L) {
    const mw_peer *peer = mw_check_peer(L, 1);
    if (peer && peer->replica) peer->replica->catching_up = true;
    return 0;
}

/* (peer). Without one, it is for all. */
static int sys_retract(lua_State *L) {
    if (lua_isnoneornil(L, 1)) mw_hub_retract(&mw_state_of(L)->hub);
    else if (mw_check_peer(L, 1)) mw_peer_retract(mw_check_peer(L, 1));
    return 0;
}

const luaL_Reg mw_sys_players[] = {
    {"admit", sys_admit},           {"dismiss", sys_dismiss},
    {"download", sys_download},     {"set_readable", sys_set_readable},
    {"subscribe", sys_subscribe},   {"await_state", sys_await_state},
    {"held_bytes", sys_held_bytes}, {"take_lost_events", sys_take_lost_events},
    {"retract", sys_retract},       {NULL, NULL},
};

static int sys_set_account_count(lua_State *L) {
    mw_state_of(L)->roster.accounts = (uint32_t)mw_check_unsigned(L, 1, MW_MAX_PLAYER_ID);
    return 0;
}

/* (id, name) */
static int sys_rename(lua_State *L) {
    mw_names_put(&mw_server_of(L)->names, (uint32_t)mw_check_unsigned(L, 1, MW_MAX_PLAYER_ID), luaL_checkstring(L, 2));
    return 0;
}

const luaL_Reg mw_sys_accounts[] = {{"set_account_count", sys_set_account_count}, {"rename", sys_rename}, {NULL, NULL}};
