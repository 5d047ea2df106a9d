/* `moonwire.sys.http`: libcurl's URL parser, and its exchanges as Lua objects. */
#include "os/http.h"
#include "server/libraries.h"
#include "vm/errors.h"
#include "vm/stack.h"

#define EXCHANGE "moonwire.exchange"

/* (wait) */
static int sys_load(lua_State *L) {
    mw_http_state state = mw_http_load(lua_toboolean(L, 1));
    if (state == MW_HTTP_LOADING) lua_pushnil(L);
    else lua_pushboolean(L, state == MW_HTTP_LOADED);
    return 1;
}

static void require_loaded(lua_State *L) {
    if (mw_http_load(false) != MW_HTTP_LOADED) mw_raise(L, "libcurl is not loaded");
}

static void set_text(lua_State *L, const char *key, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

static void set_bytes(lua_State *L, const char *key, const void *data, size_t size) {
    lua_pushlstring(L, data, size);
    lua_setfield(L, -2, key);
}

/* (url as a light userdata) */
static int push_url(lua_State *L) {
    const mw_url *url = lua_touserdata(L, 1);
    lua_createtable(L, 0, 4);
    set_text(L, "text", url->text);
    set_text(L, "scheme", url->scheme);
    set_text(L, "host", url->host);
    if (lua_stringtonumber(L, url->port)) lua_setfield(L, -2, "port");
    return 1;
}

/* (written, base) */
static int sys_parse_url(lua_State *L) {
    require_loaded(L);
    mw_url url;
    const char *problem = mw_url_parse(luaL_checkstring(L, 1), luaL_optstring(L, 2, NULL), &url);
    lua_pushcfunction(L, push_url);
    lua_pushlightuserdata(L, &url);
    bool has_failed = !problem && lua_pcall(L, 1, 1, 0) != LUA_OK;
    mw_url_free(&url);
    if (has_failed) mw_raise_no_memory(L);
    if (!problem) return 1;
    lua_pushnil(L);
    lua_pushstring(L, problem);
    return 2;
}

static int exchange_result(lua_State *L) {
    static const char *const outcomes[] = {"answered", "private", "too_large", "timeout", "certificate", "unreachable"};
    mw_http_exchange **exchange = luaL_checkudata(L, 1, EXCHANGE);
    const mw_http_result *result = *exchange ? mw_http_result_of(*exchange) : NULL;
    if (!result) return 0;
    lua_createtable(L, 0, 6);
    set_text(L, "outcome", outcomes[result->outcome]);
    set_text(L, "problem", result->problem);
    set_bytes(L, "address", result->refused, sizeof result->refused);
    if (result->outcome != MW_HTTP_ANSWERED) return 1;
    set_bytes(L, "headers", result->headers.data, result->headers.size);
    set_bytes(L, "body", result->body.data, result->body.size);
    lua_pushinteger(L, result->status);
    lua_setfield(L, -2, "status");
    return 1;
}

static int exchange_close(lua_State *L) {
    mw_http_exchange **exchange = luaL_checkudata(L, 1, EXCHANGE);
    mw_http_close(*exchange);
    *exchange = NULL;
    return 0;
}

/* Pushes an empty exchange. Its metatable is registered only once it is whole, since memory may run out. [-0, +1] */
static mw_http_exchange **push_exchange(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"result", exchange_result}, {"close", exchange_close}, {"__gc", exchange_close}, {NULL, NULL}};
    mw_http_exchange **exchange = lua_newuserdatauv(L, sizeof(mw_http_exchange *), 0);
    *exchange = NULL;
    mw_push_class(L, EXCHANGE, methods);
    lua_setmetatable(L, -2);
    return exchange;
}

/* (url, method, headers, body, addresses, timeout_ms, max_header_bytes, max_body_bytes) */
static int sys_start(lua_State *L) {
    require_loaded(L);
    mw_bytes addresses = mw_check_bytes(L, 5);
    mw_http_request request = {
        .url = luaL_checkstring(L, 1),
        .method = luaL_checkstring(L, 2),
        .headers = luaL_checkstring(L, 3),
        .addresses = addresses.data,
        .addresses_size = addresses.size,
        .timeout_ms = (uint32_t)mw_check_unsigned(L, 6, INT32_MAX),
        .max_header_bytes = (size_t)mw_check_unsigned(L, 7, INT32_MAX),
        .max_body_bytes = (size_t)mw_check_unsigned(L, 8, INT32_MAX),
    };
    request.body = luaL_optlstring(L, 4, NULL, &request.body_size);
    mw_http_exchange **exchange = push_exchange(L);
    *exchange = mw_http_start(&request);
    if (!*exchange) mw_raise_no_memory(L);
    return 1;
}

const luaL_Reg mw_sys_http[] = {{"load", sys_load}, {"parse_url", sys_parse_url}, {"start", sys_start}, {NULL, NULL}};
