/* A server's part of `moonwire.sys.network`: the ways in which players can find and reach it. */
#include <errno.h>
#include <string.h>

#include "link/listen.h"
#include "link/relay_host.h"
#include "script/sys_network.h"
#include "server/libraries.h"

static int sys_listen(lua_State *L) {
    const char *error = "out of memory";
    mw_name name = mw_check_name(L, 1);
    lua_Integer players = luaL_checkinteger(L, 3);
    luaL_argcheck(L, players >= 0 && players <= UINT16_MAX, 3, "too many players");
    mw_link *link = mw_listen(&name, (uint32_t)players, &error);
    return mw_return_link(L, link, NULL, error, name.port);
}

static int sys_open_room(lua_State *L) {
    mw_name relay = mw_check_name(L, 1);
    mw_link *link = mw_relay_host(&relay, &mw_state_of(L)->hub.identity, lua_toboolean(L, 3));
    return mw_return_link(L, link, NULL, link ? "out of memory" : strerror(errno), 0);
}

static int sys_set_listing(lua_State *L) {
    mw_listing_set(&mw_state_of(L)->hub.listing, mw_check_bytes(L, 1));
    return 0;
}

static int sys_set_challenge(lua_State *L) {
    mw_set_buffer(L, &mw_state_of(L)->hub.challenge, 1);
    return 0;
}

const luaL_Reg mw_sys_listener[] = {
    {"set_challenge", sys_set_challenge}, {"listen", sys_listen}, {"open_room", sys_open_room},
    {"set_listing", sys_set_listing},     {NULL, NULL},
};
