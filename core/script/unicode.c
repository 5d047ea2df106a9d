#include "script/unicode.h"

#include "script/vm.h"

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

static int sys_character_kind(lua_State *L) {
    static const char *const kinds[] = {"plain", "mark", "unfit"};
    lua_pushstring(L, kinds[find(L, mw_unicode_kinds, mw_unicode_kind_count)->values[0]]);
    return 1;
}

static int sys_likeness(lua_State *L) {
    const mw_unicode_row *row = find(L, mw_unicode_likenesses, mw_unicode_likeness_count);
    if (row->point != lua_tointeger(L, 1)) lua_pushfstring(L, "%U", (long)lua_tointeger(L, 1));
    else lua_pushstring(L, (const char *)mw_unicode_texts + row->values[lua_toboolean(L, 2)]);
    return 1;
}

const luaL_Reg mw_sys_unicode[] = {{"character_kind", sys_character_kind}, {"likeness", sys_likeness}, {NULL, NULL}};
