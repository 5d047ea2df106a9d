/* `moonwire.sys.network`: a node's identity and sockets. core/server/sys_listener.c adds a server's part, with these.
 */
#pragma once

#include "link/connect.h"
#include "script/script.h"

/* Reads a host and a port, from `index` on. */
mw_name mw_check_name(lua_State *L, int index);
/* Makes one of the hub's buffers a copy of the string at `index`. */
void mw_set_buffer(lua_State *L, mw_buf *buffer, int index);
/* Gives a link to the hub, and returns to Lua the id of its connection's peer, or `port` if it has no connection yet.
 * If the link is NULL, it returns nil and `error` instead. */
int mw_return_link(lua_State *L, mw_link *link, mw_conn *conn, const char *error, uint16_t port);
