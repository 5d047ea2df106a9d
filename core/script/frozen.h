/* Read-only views of tables. An entity's field reads as one, because the table is only a copy of what the core stores:
 * a write into it would otherwise be lost without a word. */
#pragma once

#include <lua.h>

/* Replaces the table on top with a read-only view of it. [-1, +1] */
void mw_freeze(lua_State *L);
/* Pushes a new metatable that refuses assignments as a view's does, which the caller may add to. [-0, +1] */
void mw_push_read_only_metatable(lua_State *L);
/* Pushes the table behind the view at `index`, or any other value as it is. [-0, +1] */
void mw_thaw(lua_State *L, int index);
/* Prepares a state for mw_freeze. [-0, +0] */
void mw_frozen_open(lua_State *L);
