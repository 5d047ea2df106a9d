/* Replacements for those standard functions of Lua that can run for ever without executing an instruction, where no
 * hook could stop them. They behave the same, but count their work against the budget. Both are [-0, +0]. */
#pragma once

#include <lua.h>

/* string.find, match, gmatch, gsub and rep */
void mw_open_stoppable_strings(lua_State *L);
/* table.insert, remove, move, concat and sort */
void mw_open_stoppable_tables(lua_State *L);
