/* Phrases, the values of `mw.t`. A phrase is plain data: a table whose item 0 is true and whose item 1 is the string
 * "$phrase" (lua/moonwire/shared/phrase.lua). A copy of plain data has no metatable, so whatever copies a table into a
 * VM calls mw_phrase_restore, and a phrase can be concatenated and printed wherever it arrives. */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* [-0, +0] */
bool mw_is_phrase(lua_State *L, int index);
/* Makes the table on top the metatable of this VM's phrases. [-1, +0] */
void mw_phrase_set_metatable(lua_State *L);
/* If the table on top is a phrase, gives it that metatable and returns true. [-0, +0] */
bool mw_phrase_restore(lua_State *L);
