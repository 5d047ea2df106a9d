#include "script/phrase.h"

#include <string.h>

static const char mark[] = "$phrase";
static const char metatable_key;

bool mw_is_phrase(lua_State *L, int index) {
    if (!lua_istable(L, index)) return false;
    size_t size = 0;
    const char *first = lua_rawgeti(L, index, 1) == LUA_TSTRING ? lua_tolstring(L, -1, &size) : "";
    bool is_marked = size == sizeof mark - 1 && memcmp(first, mark, size) == 0;
    lua_pop(L, 1);
    if (!is_marked) return false;
    is_marked = lua_rawgeti(L, index, 0) == LUA_TBOOLEAN && lua_toboolean(L, -1);
    lua_pop(L, 1);
    return is_marked;
}

void mw_phrase_set_metatable(lua_State *L) {
    lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
}

bool mw_phrase_restore(lua_State *L) {
    if (!mw_is_phrase(L, -1)) return false;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
    lua_setmetatable(L, -2);
    return true;
}
