#include "script/unicode.h"

#include <lauxlib.h>
#include <string.h>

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

/* Pushes the text for the language at index 1, or nil. */
static int push_text(lua_State *L, const mw_language_row *row) {
    const char *language = luaL_checkstring(L, 1);
    while (row->language && strcmp(row->language, language) != 0) row++;
    lua_pushstring(L, row->text);
    return 1;
}

static int unicode_plural_rules(lua_State *L) {
    return push_text(L, mw_plural_rules);
}

static int unicode_decimal_separator(lua_State *L) {
    return push_text(L, mw_decimal_separators);
}

int luaopen_moonwire_unicode(lua_State *L) {
    static const luaL_Reg functions[] = {{"kind", unicode_kind},
                                         {"likeness", unicode_likeness},
                                         {"width", unicode_width},
                                         {"plural_rules", unicode_plural_rules},
                                         {"decimal_separator", unicode_decimal_separator},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
