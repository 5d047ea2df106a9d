/* Calls a mod's handler for a message. This is a server's hottest path, so only a denial or an error passes through
 * Moonwire's own Lua. */
#pragma once

#include "server/state.h"

/* Pushes a handler's three arguments: the player; the fields; and for a hold whether it is down, for a predicted input
 * `dt`, or else nil. */
typedef void mw_push_arguments_fn(lua_State *L, void *context);

/* Runs the handler as a transaction. Returns 0 with the reply encoded in the server's `reply`, or 2 with a denial's
 * reason and text on top of the stack. Either way it leaves more on the stack below. */
int mw_handler_run(lua_State *L, const mw_message *message, mw_push_arguments_fn *push_arguments, void *context);
