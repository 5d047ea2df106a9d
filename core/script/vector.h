/* Vectors in Lua: tables with the keys x, y and perhaps z, whose metatable gives them arithmetic and methods.
 *
 * One that was read from a field is read-only, for the reason that frozen.h gives. It is no view, though: scripts read
 * so many that a second table, and a call for each axis, would cost 8% of a large world's tick. Each kind has
 * its own metatable. Nothing here needs a node, so a spec's own Lua state can have vectors too. */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* Prepares a state for the functions below. [-0, +0] */
void mw_vectors_open(lua_State *L);
/* Makes a vector of the table on top. [-0, +0] */
void mw_vector_mark(lua_State *L, bool read_only);
/* Pushes a vector of the first `size` axes, which is 2 or 3. Needs six free slots. [-0, +1] */
void mw_vector_push(lua_State *L, const double axes[3], int size, bool read_only);
/* Whether the value at `index` is a vector of either kind. Needs two free slots, and never raises. [-0, +0] */
bool mw_is_vector(lua_State *L, int index);
/* Reads the axes of the table at `index`, which may be a view. Returns how many of x, y and z, in that order, are
 * numbers. Needs two free slots. [-0, +0] */
int mw_vector_read(lua_State *L, int index, double axes[3]);
/* Whether the table at `index` has numbers for x and y, and for z if it has that. Needs four free slots. [-0, +0] */
bool mw_has_axes(lua_State *L, int index);
/* Pushes `mw.vec`, which takes two or three numbers, or a table that has them. [-0, +1] */
void mw_vector_push_constructor(lua_State *L);
