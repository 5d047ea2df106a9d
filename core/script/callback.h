/* Runs a mod's callback: within its time budget, measured, and usually as a transaction. */
#pragma once

#include "script/costs.h"

/* Like mw_budget_call, but adds to `cost`, and leaves an overrun's message on top. With `as_transaction`, what the
 * callback did is undone if it raises or returns a denial. */
mw_error_code mw_callback_run(lua_State *L, int handler, mw_cost *cost, uint64_t budgets, bool as_transaction);
/* Like pcall, returns a status and then the results above index `below`, or the error. Its code follows an error. */
int mw_callback_results(lua_State *L, mw_error_code failure, int below);
/* Both of those, for a Lua function whose arguments are (label, owner, budgets, handler, fn, ...). `owner` is
 * the mod's function that `fn` is, or calls. */
int mw_callback_from_lua(lua_State *L, bool as_transaction);

/* Takes the value on top as the metatable of all denials, which are what mw.deny returns. [-1, +0] */
void mw_set_denial_metatable(lua_State *L);
/* Returns the index of the first denial on the stack from `first` up, or 0. */
int mw_find_denial(lua_State *L, int first);
/* mw_transaction_begin, raising if it fails. */
void mw_begin_or_raise(lua_State *L);
