/* `moonwire.udp`: the core's UDP carrier, for the relay and for `find`. libuv's sockets cannot answer from the address
 * that was called. */
#include <errno.h>
#include <lauxlib.h>

#include "app/app.h"
#include "link/route.h"
#include "script/sys_network.h"
#include "vm/stack.h"

#define CARRIER "moonwire.udp"
#define LOOKUP "moonwire.lookup"

static mw_carrier *check_carrier(lua_State *L) {
    mw_carrier **box = luaL_checkudata(L, 1, CARRIER);
    luaL_argcheck(L, *box, 1, "the socket is closed");
    return *box;
}

static mw_addresses resolve(lua_State *L) {
    mw_name name = mw_check_name(L, 1);
    mw_addresses found;
    mw_resolve(&name, &found);
    return found;
}

static int free_lookup(lua_State *L) {
    mw_lookup_free(*(mw_lookup **)lua_touserdata(L, 1));
    return 0;
}

static int poll_lookup(lua_State *L) {
    const mw_addresses *found = mw_lookup_result(*(mw_lookup **)lua_touserdata(L, lua_upvalueindex(1)));
    if (!found) return 0;
    lua_newtable(L);
    for (size_t i = 0; i < found->count; i++) {
        char text[MW_ADDRESS_TEXT_BYTES];
        mw_address_text(&found->items[i], text);
        lua_pushstring(L, text);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int udp_look_up(lua_State *L) {
    mw_name name = mw_check_name(L, 1);
    mw_lookup **box = lua_newuserdatauv(L, sizeof(mw_lookup *), 0);
    *box = NULL;
    luaL_setmetatable(L, LOOKUP);
    *box = mw_lookup_start(&name);
    if (!*box) return luaL_error(L, "not enough memory");
    lua_pushcclosure(L, poll_lookup, 1);
    return 1;
}

static int udp_open(lua_State *L) {
    mw_addresses local = resolve(L);
    mw_carrier **box = lua_newuserdatauv(L, sizeof(mw_carrier *), 0);
    *box = local.count ? mw_udp_open(&local) : NULL;
    if (!*box) {
        lua_pushnil(L);
        if (local.count) lua_pushstring(L, strerror(errno));
        else if (strchr(lua_tostring(L, 1), '%')) lua_pushliteral(L, "that address has an unknown zone");
        else lua_pushliteral(L, "that name has no address");
        return 2;
    }
    luaL_setmetatable(L, CARRIER);
    lua_pushinteger(L, (*box)->port);
    return 2;
}

static int udp_route(lua_State *L) {
    mw_addresses found = resolve(L);
    if (!found.count) return 0;
    lua_pushlstring(L, (const char *)&(mw_route){{found.items[0]}}, sizeof(mw_route));
    return 1;
}

static int carrier_descriptors(lua_State *L) {
    const mw_carrier *carrier = check_carrier(L);
    for (int is_ipv4 = 0; is_ipv4 <= 1; is_ipv4++) {
        const mw_socket *socket = mw_udp_socket(carrier, is_ipv4);
        if (socket) lua_pushinteger(L, mw_socket_descriptor(socket));
    }
    return lua_gettop(L) - 1;
}

static int carrier_receive(lua_State *L) {
    mw_carrier *carrier = check_carrier(L);
    mw_datagram datagram;
    char sender[MW_ADDRESS_TEXT_BYTES];
    if (!carrier->ops->receive(carrier, &datagram)) return 0;
    mw_address_text(&datagram.route.udp.remote, sender);
    lua_pushlstring(L, (const char *)datagram.data, datagram.size);
    lua_pushstring(L, sender);
    lua_pushlstring(L, (const char *)&datagram.route, sizeof datagram.route);
    return 3;
}

static int carrier_send(lua_State *L) {
    mw_carrier *carrier = check_carrier(L);
    size_t size, route_size;
    const char *data = luaL_checklstring(L, 2, &size), *bytes = luaL_checklstring(L, 3, &route_size);
    mw_route route;
    luaL_argcheck(L, route_size == sizeof route, 3, "that is no route");
    memcpy(&route, bytes, sizeof route);
    carrier->ops->send(carrier, &route, data, size);
    return 0;
}

static int carrier_flush(lua_State *L) {
    mw_carrier *carrier = check_carrier(L);
    carrier->ops->flush(carrier);
    return 0;
}

static int carrier_close(lua_State *L) {
    mw_carrier **box = luaL_checkudata(L, 1, CARRIER);
    if (*box) (*box)->ops->close(*box);
    *box = NULL;
    return 0;
}

int luaopen_moonwire_udp(lua_State *L) {
    static const luaL_Reg methods[] = {{"descriptors", carrier_descriptors},
                                       {"receive", carrier_receive},
                                       {"send", carrier_send},
                                       {"flush", carrier_flush},
                                       {"close", carrier_close},
                                       {"__gc", carrier_close},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"open", udp_open}, {"route", udp_route}, {"look_up", udp_look_up}, {NULL, NULL}};
    luaL_newmetatable(L, LOOKUP);
    lua_pushcfunction(L, free_lookup);
    lua_setfield(L, -2, "__gc");
    mw_push_class(L, CARRIER, methods);
    luaL_newlib(L, functions);
    return 1;
}
