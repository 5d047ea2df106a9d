/* `moonwire.sys.roster`: reading the roster. lua/moonwire/sandbox/players.lua builds the players' fields on this. */
#include "script/handle.h"
#include "script/libraries.h"
#include "script/script.h"

static int sys_player(lua_State *L) {
    uint64_t id = (uint64_t)luaL_checkinteger(L, 1);
    if (mw_roster_has(&mw_state_of(L)->roster, id)) mw_handle_push(L, MW_TAG_PLAYER, id);
    else lua_pushnil(L);
    return 1;
}

static int sys_nobody(lua_State *L) {
    mw_handle_push(L, MW_TAG_PLAYER, MW_MAX_PLAYER_ID + 1ULL);
    return 1;
}

static int sys_players(lua_State *L) {
    const mw_roster *roster = &mw_state_of(L)->roster;
    lua_createtable(L, (int)roster->online.count, 0);
    for (size_t i = 0; i < roster->online.count; i++) {
        mw_handle_push(L, MW_TAG_PLAYER, roster->online.items[i]->id);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* (player, without_name). The name of an absent player is read from the database, so a caller can do without it. */
static int sys_facts(lua_State *L) {
    uint64_t id = mw_handle_check(L, 1, MW_TAG_PLAYER);
    const mw_roster *roster = &mw_state_of(L)->roster;
    const mw_player *player = mw_roster_player(roster, id);
    const char *name = lua_toboolean(L, 2) ? "" : mw_roster_name(roster, id);
    if (!name) mw_raise_no_memory(L);
    lua_pushinteger(L, (lua_Integer)id);
    lua_pushstring(L, name);
    lua_pushboolean(L, player && player->online);
    lua_pushinteger(L, player ? player->ping_ms : 0);
    return 4;
}

static int sys_metatable(lua_State *L) {
    mw_handle_push_metatable(L, MW_TAG_PLAYER);
    return 1;
}

const luaL_Reg mw_sys_roster[] = {
    {"player", sys_player}, {"nobody", sys_nobody},       {"players", sys_players},
    {"facts", sys_facts},   {"metatable", sys_metatable}, {NULL, NULL},
};
