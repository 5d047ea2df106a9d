/* Vectors in Lua: tables with the keys x, y and perhaps z, whose metatable gives them arithmetic and methods.
 *
 * A vector is either an ordinary table or, when it was read from a field, a read-only view (frozen.h). Each kind has
 * its own metatable. Nothing here needs a node, so a spec's own Lua state can have vectors too. */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* Prepares a state for the functions below. [-0, +0] */
void mw_vectors_open(lua_State *L);
/* Makes a vector of the table on top. A read-only one is a view, which takes the table's place. [-1, +1] */
void mw_vector_mark(lua_State *L, bool read_only);
/* Pushes a vector of the first `size` axes, which is 2 or 3. Needs six free slots. [-0, +1] */
void mw_vector_push(lua_State *L, const double axes[3], int size, bool read_only);
/* Whether the value at `index` is a vector of either kind. Needs two free slots, and never raises. [-0, +0] */
bool mw_is_vector(lua_State *L, int index);
/* Whether the table at `index` has numbers for x and y, and for z if it has that. Needs four free slots. [-0, +0] */
bool mw_has_axes(lua_State *L, int index);
/* Pushes `mw.vec`, which takes two or three numbers, or a table that has them. [-0, +1] */
void mw_vector_push_constructor(lua_State *L);
