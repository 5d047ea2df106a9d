/* Small tables that all have the same keys, such as vectors and messages, made and read without hashing each key
 * afresh.
 *
 * A *shape* is an ordinary table that stands for them: it has their metatable, and their keys, of which there is at
 * least one, with the values 0, 1, 2 and so on. The keys are strings, and the table must never change. These functions
 * use Lua's internals, so shapes.c is built into Lua. */
#pragma once

#include <lua.h>

/* The bit of a table's `flags` that lua_setreadonly sets. Lua has no use for it, and packaging/lua_changes.cmake makes
 * the interpreter look at it. */
#define LUAI_READ_ONLY (1 << 6)

/* Has every assignment statement go to the table's `__newindex`, which it must have. Lua's C functions do not. A table
 * that is made from a read-only shape is read-only too. [-0, +0] */
LUA_API void lua_setreadonly(lua_State *L, int index);

/* Pushes the table at `shape` anew, with the `count` values on top of the stack in place of its numbers. [-count, +1]
 */
LUA_API void lua_fillshape(lua_State *L, int shape, int count);

/* Pushes what the table at `index` has for each of the shape's `count` keys. Returns whether it has no other key.
 * [-0, +count] */
LUA_API int lua_spreadshape(lua_State *L, int shape, int index, int count);

typedef enum { MW_SLOT_NIL, MW_SLOT_NUMBER, MW_SLOT_OTHER } mw_slot_kind;

/* For each key of the shape, which must be a short string, gives what the table at `index` has there. [-0, +0] */
LUA_API void lua_readshape(lua_State *L, int shape, int index, mw_slot_kind *kinds, double *numbers);
