/* `moonwire.sys.network`: a node's identity and sockets. core/server/sys_listener.c adds a server's part, with these.
 */
#pragma once

#include "link/connect.h"
#include "script/script.h"

/* Reads a host and a port, from `index` on. */
mw_name mw_check_name(lua_State *L, int index);
/* Gives a link to the hub and returns `port` to Lua. If the link is NULL, it returns nil and `error` instead. */
int mw_return_link(lua_State *L, mw_link *link, mw_conn *conn, const char *error, uint16_t port);
