/* Measures a mod's callbacks, for `ctl profile` and the metrics.
 *
 * A callback is known by its label and by the file and line of the mod's function, so all the closures that one piece
 * of code makes share a record, and the size of the mod's code bounds the number of records. */
#pragma once

#include "script/script.h"

/* Returns the record for the label and the function at two positive indexes. It lasts as long as the VM. [-0, +0] */
mw_cost *mw_cost_of(lua_State *L, int label, int function);
/* Pushes a list with a table for each callback that has run; lua/types/sys/budget.lua has its keys. [-0, +1] */
void mw_push_costs(lua_State *L);

mw_measurement mw_measurement_begin(lua_State *L, mw_cost *cost);
/* Adds the call to its record, and empties the measurement. It does nothing to an empty one. */
void mw_measurement_end(lua_State *L, mw_measurement *measurement);

/* A Lua function, (label, fn, ...), that calls `fn` as a part of the running callback but under a record of its own.
 * It catches nothing: if `fn` raises or yields, the callback ends the script's `inline_call`. */
int mw_cost_call(lua_State *L);
