#include "script/unicode.h"

#include <lauxlib.h>

/* The last row at or before the character at index 1. */
static const mw_unicode_row *find(lua_State *L, const mw_unicode_row *rows, size_t count) {
    lua_Integer point = luaL_checkinteger(L, 1);
    while (count > 1) {
        size_t half = count / 2;
        if (rows[half].point <= point) rows += half;
        count -= half;
    }
    return rows;
}

static int unicode_kind(lua_State *L) {
    static const char *const kinds[] = {"plain", "mark", "unfit"};
    lua_pushstring(L, kinds[find(L, mw_unicode_kinds, mw_unicode_kind_count)->values[0]]);
    return 1;
}

static int unicode_likeness(lua_State *L) {
    const mw_unicode_row *row = find(L, mw_unicode_likenesses, mw_unicode_likeness_count);
    if (row->point != lua_tointeger(L, 1)) lua_pushfstring(L, "%U", (long)lua_tointeger(L, 1));
    else lua_pushstring(L, (const char *)mw_unicode_texts + row->values[lua_toboolean(L, 2)]);
    return 1;
}

static int unicode_width(lua_State *L) {
    lua_pushinteger(L, find(L, mw_unicode_kinds, mw_unicode_kind_count)->values[1]);
    return 1;
}

int luaopen_moonwire_unicode(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"kind", unicode_kind}, {"likeness", unicode_likeness}, {"width", unicode_width}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
