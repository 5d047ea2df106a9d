/* Small tables that all have the same keys, such as vectors, made and read without hashing each key afresh.
 *
 * A *shape* is an ordinary table that stands for them: it has their metatable, and their keys with the values 0, 1, 2
 * and so on, and no list. It must never change. These two functions use Lua's internals, so shapes.c is built into Lua.
 */
#pragma once

#include <lua.h>

/* Pushes the table at `shape` anew, with the `count` values on top of the stack in place of its numbers. [-count, +1]
 */
LUA_API void lua_fillshape(lua_State *L, int shape, int count);

typedef enum { MW_SLOT_NIL, MW_SLOT_NUMBER, MW_SLOT_OTHER } mw_slot_kind;

/* For each key of the shape, which must be a short string, gives what the table at `index` has there. [-0, +0] */
LUA_API void lua_readshape(lua_State *L, int shape, int index, mw_slot_kind *kinds, double *numbers);
