#include "script/frozen.h"

#include "vm/errors.h"

static const char frozen_key;

/* A view is a table, so that `type` says so, whose only entry is the real one under a private key. */
void mw_freeze(lua_State *L) {
    lua_createtable(L, 0, 1);
    lua_insert(L, -2);
    lua_rawsetp(L, -2, &frozen_key);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &frozen_key);
    lua_setmetatable(L, -2);
}

void mw_thaw(lua_State *L, int index) {
    if (lua_istable(L, index)) {
        if (lua_rawgetp(L, index, &frozen_key) == LUA_TTABLE) return;
        lua_pop(L, 1);
    }
    lua_pushvalue(L, index);
}

static int frozen_index(lua_State *L) {
    mw_thaw(L, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    return 1;
}

static int frozen_newindex(lua_State *L) {
    mw_raise(L, "cannot set \"%s\" inside an entity's field; change an mw.copy of it and assign the whole field",
             luaL_tolstring(L, 2, NULL));
}

static int frozen_len(lua_State *L) {
    mw_thaw(L, 1);
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
    return 1;
}

static int frozen_next(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    mw_thaw(L, 1);
    lua_pushvalue(L, 2);
    return lua_next(L, -2) ? 2 : 0;
}

static int frozen_pairs(lua_State *L) {
    lua_pushcfunction(L, frozen_next);
    lua_pushvalue(L, 1);
    return 2;
}

void mw_push_read_only_metatable(lua_State *L) {
    lua_newtable(L);
    lua_pushcfunction(L, frozen_newindex);
    lua_setfield(L, -2, "__newindex");
    lua_pushliteral(L, "read-only table");
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__name");
    lua_setfield(L, -2, "__metatable");
}

void mw_frozen_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__index", frozen_index}, {"__len", frozen_len}, {"__pairs", frozen_pairs}, {NULL, NULL}};
    mw_push_read_only_metatable(L);
    luaL_setfuncs(L, methods, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &frozen_key);
}
