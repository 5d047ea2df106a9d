/* table.insert, remove, move, concat and sort, as a mod gets them: the same, but within its budget.
 * The stock ones trust their arguments and `__len`, and so can loop for ever over an empty table. */
#include "vm/budget.h"
#include "vm/stoppable.h"

static lua_Integer length_of(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    return luaL_len(L, 1);
}

/* Lua's integers wrap around, and C's must not. */
static lua_Integer plus(lua_Integer a, lua_Integer b) {
    return (lua_Integer)((lua_Unsigned)a + (lua_Unsigned)b);
}

/* Copies `count` items from the table at index 1 to the one at `target`. */
static void copy_items(lua_State *L, int target, lua_Integer from, lua_Integer to, lua_Integer count, bool backwards) {
    for (lua_Integer done = 0; done < count; done++) {
        lua_Integer offset = backwards ? count - 1 - done : done;
        mw_budget_step(L, 1);
        lua_geti(L, 1, plus(from, offset));
        lua_seti(L, target, plus(to, offset));
    }
}

static int table_insert(lua_State *L) {
    lua_Integer end = plus(length_of(L), 1);
    if (lua_gettop(L) != 2 && lua_gettop(L) != 3) mw_raise(L, "wrong number of arguments to 'insert'");
    lua_Integer place = lua_gettop(L) == 3 ? luaL_checkinteger(L, 2) : end;
    luaL_argcheck(L, lua_gettop(L) == 2 || (place >= 1 && place <= end), 2, "position out of bounds");
    copy_items(L, 1, place, plus(place, 1), end - place, true);
    lua_seti(L, 1, place);
    return 0;
}

static int table_remove(lua_State *L) {
    lua_Integer size = length_of(L), place = luaL_optinteger(L, 2, size);
    luaL_argcheck(L, place == size || (place >= 1 && place - 1 <= size), 2, "position out of bounds");
    lua_geti(L, 1, place);
    copy_items(L, 1, plus(place, 1), place, size - place, false);
    lua_pushnil(L);
    lua_seti(L, 1, place > size ? place : size);
    return 1;
}

static int table_move(lua_State *L) {
    lua_Integer first = luaL_checkinteger(L, 2), last = luaL_checkinteger(L, 3), to = luaL_checkinteger(L, 4);
    int target = lua_isnoneornil(L, 5) ? 1 : 5;
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, target, LUA_TTABLE);
    if (last >= first) {
        luaL_argcheck(L, first > 0 || last < LUA_MAXINTEGER + first, 3, "too many elements to move");
        luaL_argcheck(L, to <= LUA_MAXINTEGER - (last - first), 4, "destination wrap around");
        bool overlaps = to > first && to <= last && lua_compare(L, 1, target, LUA_OPEQ);
        copy_items(L, target, first, to, last - first + 1, overlaps);
    }
    lua_pushvalue(L, target);
    return 1;
}

static int table_concat(lua_State *L) {
    lua_Integer size = length_of(L), first = luaL_optinteger(L, 3, 1), last = luaL_optinteger(L, 4, size);
    size_t separator_size;
    const char *separator = luaL_optlstring(L, 2, "", &separator_size);
    luaL_Buffer out;
    luaL_buffinit(L, &out);
    for (lua_Integer index = first; index <= last; index++) {
        mw_budget_step(L, 1);
        lua_geti(L, 1, index);
        if (!lua_isstring(L, -1))
            mw_raise(L, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(L, -1), index);
        luaL_addvalue(&out);
        if (index == last) break;
        luaL_addlstring(&out, separator, separator_size);
    }
    luaL_pushresult(&out);
    return 1;
}

/* The upvalue is a comparison in C, or nil for "<". */
static int compare(lua_State *L) {
    mw_budget_step(L, 1 + (size_t)lua_rawlen(L, 1));
    if (lua_isnil(L, lua_upvalueindex(1))) return lua_pushboolean(L, lua_compare(L, 1, 2, LUA_OPLT)), 1;
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, 2, 1);
    return 1;
}

/* The stock sort, which is the upvalue, compares at every step. A comparison in Lua already meets the hook. */
static int table_sort(lua_State *L) {
    lua_settop(L, 2);
    if (lua_isnil(L, 2) || lua_iscfunction(L, 2)) lua_pushcclosure(L, compare, 1);
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

void mw_open_stoppable_tables(lua_State *L) {
    static const luaL_Reg functions[] = {{"insert", table_insert},
                                         {"remove", table_remove},
                                         {"move", table_move},
                                         {"concat", table_concat},
                                         {NULL, NULL}};
    lua_getglobal(L, "table");
    luaL_setfuncs(L, functions, 0);
    lua_getfield(L, -1, "sort");
    lua_pushcclosure(L, table_sort, 1);
    lua_setfield(L, -2, "sort");
    lua_pop(L, 1);
}
