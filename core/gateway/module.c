/* `moonwire.gateway`, which lua/types/gateway.lua describes. */
#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/limits.h"
#include "gateway/rtc.h"
#include "gateway/sessions.h"
#include "vm/stack.h"

static mw_gateway *check_gateway(lua_State *L) {
    return luaL_checkudata(L, 1, MW_GATEWAY);
}

static mw_session *find_session(lua_State *L) {
    return mw_map_get(&check_gateway(L)->sessions, (uint64_t)luaL_checkinteger(L, 2));
}

/* (host, port), from `index` on */
static mw_addresses check_addresses(lua_State *L, int index) {
    mw_name name = {.port = (uint16_t)luaL_checkinteger(L, index + 1)};
    mw_addresses found;
    (void)snprintf(name.host, sizeof name.host, "%s", luaL_checkstring(L, index));
    mw_resolve(&name, &found);
    luaL_argcheck(L, found.count, index, "that is no address");
    return found;
}

static int gateway_open(lua_State *L) {
    mw_gateway *self = memset(lua_newuserdatauv(L, sizeof *self, 0), 0, sizeof *self);
    luaL_setmetatable(L, MW_GATEWAY);
    if (!mw_gateway_open(self)) return luaL_error(L, "cannot open the gateway: %s", strerror(errno));
    lua_pushinteger(L, self->epoll);
    return 2;
}

static int gateway_listen(lua_State *L) {
    mw_gateway *self = check_gateway(L);
    mw_addresses local = check_addresses(L, 2);
    mw_rtc_stop(self);
    if (!mw_rtc_listen(self, &local)) return luaL_fileresult(L, false, NULL);
    lua_pushlstring(L, (const char *)self->fingerprint, sizeof self->fingerprint);
    return 1;
}

/* (descriptor, ip, port) */
static int gateway_adopt(lua_State *L) {
    mw_gateway *self = check_gateway(L);
    mw_address origin = check_addresses(L, 3).items[0];
    size_t all, own;
    mw_gateway_count_pending(self, &origin, &all, &own);
    const mw_session *session = mw_gateway_adopt(self, (int)luaL_checkinteger(L, 2), &origin);
    if (!session) return 0;
    lua_pushinteger(L, (lua_Integer)session->route.call);
    lua_pushstring(L, session->password);
    lua_pushboolean(L, all >= MW_MAX_HANDSHAKES || own >= MW_MAX_HANDSHAKES_PER_ADDRESS);
    return 3;
}

static int gateway_tell(lua_State *L) {
    mw_session *session = find_session(L);
    if (session) mw_session_tell(session, mw_check_bytes(L, 3));
    return 0;
}

static int gateway_end_session(lua_State *L) {
    mw_session *session = find_session(L);
    if (session) mw_session_end(session, luaL_checkstring(L, 3));
    return 0;
}

static int gateway_tend(lua_State *L) {
    mw_gateway *self = check_gateway(L);
    mw_gateway_tend(self);
    lua_createtable(L, (int)self->ended.count, 0);
    for (size_t i = 0; i < self->ended.count; i++) {
        lua_pushinteger(L, (lua_Integer)self->ended.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    self->ended.count = 0;
    return 1;
}

static int gateway_receive(lua_State *L) {
    mw_carrier *carrier = &check_gateway(L)->base.carrier;
    mw_datagram datagram;
    if (!carrier->ops->receive(carrier, &datagram)) return 0;
    lua_pushinteger(L, (lua_Integer)datagram.route.call);
    lua_pushlstring(L, (const char *)datagram.data, datagram.size);
    return 2;
}

static int gateway_send(lua_State *L) {
    mw_gateway_carrier *base = &check_gateway(L)->base;
    mw_route route = {.call = (uint64_t)luaL_checkinteger(L, 2)};
    mw_bytes datagram = mw_check_bytes(L, 3);
    base->confirm(base, &route);
    base->carrier.ops->send(&base->carrier, &route, datagram.data, datagram.size);
    return 0;
}

static int gateway_flush(lua_State *L) {
    mw_carrier *carrier = &check_gateway(L)->base.carrier;
    carrier->ops->flush(carrier);
    return 0;
}

static int gateway_close(lua_State *L) {
    mw_gateway_close(check_gateway(L));
    return 0;
}

static int gateway_accept_key(lua_State *L) {
    const char *joined = lua_pushfstring(L, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", luaL_checkstring(L, 1));
    uint8_t digest[SHA_DIGEST_LENGTH], text[2 * SHA_DIGEST_LENGTH];
    SHA1((const uint8_t *)joined, strlen(joined), digest);
    EVP_EncodeBlock(text, digest, sizeof digest);
    lua_pushstring(L, (const char *)text);
    return 1;
}

static int gateway_raise_descriptor_limit(lua_State *L) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return luaL_error(L, "cannot read the limit on open files");
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    lua_pushinteger(L, limit.rlim_cur > INT32_MAX ? INT32_MAX : (lua_Integer)limit.rlim_cur);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_moonwire_gateway(lua_State *L) {
    static const luaL_Reg methods[] = {{"listen", gateway_listen},
                                       {"adopt", gateway_adopt},
                                       {"tell", gateway_tell},
                                       {"end_session", gateway_end_session},
                                       {"tend", gateway_tend},
                                       {"receive", gateway_receive},
                                       {"send", gateway_send},
                                       {"flush", gateway_flush},
                                       {"close", gateway_close},
                                       {"__gc", gateway_close},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", gateway_open},
                                         {"accept_key", gateway_accept_key},
                                         {"raise_descriptor_limit", gateway_raise_descriptor_limit},
                                         {NULL, NULL}};
    mw_push_class(L, MW_GATEWAY, methods);
    luaL_newlib(L, functions);
    return 1;
}
