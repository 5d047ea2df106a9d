/* libmicrohttpd without a thread of its own: no call blocks, and the program's loop decides when it runs. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <lauxlib.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

#include "app/app.h"

/* libmicrohttpd is loaded only when it is needed, because it brings GnuTLS, which would add 3 MB to every process. */
#define LIBRARY "libmicrohttpd.so.12"
#define MHD(name) ((__typeof__(&MHD_##name))dlsym(RTLD_DEFAULT, "MHD_" #name))

#define SERVER "moonwire.http"
#define MAX_CONNECTIONS 512U
#define CONNECTION_BYTES ((size_t)16 * 1024) /* a request's line and headers must fit */
#define SILENCE_S 10U

typedef struct {
    struct MHD_Daemon *daemon;
    lua_State *L; /* while it runs; the handler is at index 2 */
} server;

typedef struct {
    struct MHD_Connection *connection;
    const char *method, *path;
    intptr_t pending; /* the handler's number for a request that it will answer later, or 0 */
    struct MHD_Response *response;
    unsigned status;
} exchange;

static void push_value(lua_State *L, const exchange *work, enum MHD_ValueKind kind, const char *name) {
    lua_pushstring(L, MHD(lookup_connection_value)(work->connection, kind, name));
}

/* Pushes the client's IP address. A socket that serves both families reports an IPv4 client as "::ffff:a.b.c.d". */
static void push_client(lua_State *L, const exchange *work) {
    const struct sockaddr *from =
        MHD(get_connection_info)(work->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    socklen_t size = from->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    char ip[NI_MAXHOST] = "";
    getnameinfo(from, size, ip, sizeof ip, NULL, 0, NI_NUMERICHOST);
    lua_pushstring(L, ip);
}

/* (exchange, handler) */
static int build_response(lua_State *L) {
    exchange *work = lua_touserdata(L, 1);
    lua_pushstring(L, work->method);
    lua_pushstring(L, work->path);
    push_value(L, work, MHD_GET_ARGUMENT_KIND, "name");
    push_value(L, work, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    push_client(L, work);
    lua_pushinteger(L, work->pending);
    lua_call(L, 6, 3);
    work->pending = lua_isnil(L, 3) ? (intptr_t)luaL_checkinteger(L, 2) : 0;
    if (work->pending) return 0;

    size_t size;
    const char *body = luaL_checklstring(L, 4, &size);
    work->status = (unsigned)luaL_checkinteger(L, 2);
    work->response = MHD(create_response_from_buffer)(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    for (lua_pushnil(L); work->response && lua_next(L, 3); lua_pop(L, 1))
        MHD(add_response_header)(work->response, lua_tostring(L, -2), lua_tostring(L, -1));
    return 0;
}

/* Answering at once leaves any body unread, and closes the connection. For a request that gets no answer yet, the
 * library calls this again at each run, and first with each part of its body, which is dropped. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body, size_t *body_size,
                                  void **state) {
    (void)version, (void)body;
    if (*body_size) {
        *body_size = 0;
        return MHD_YES;
    }
    lua_State *L = ((server *)context)->L;
    exchange work = {connection, method, path, (intptr_t)*state};
    lua_pushcfunction(L, build_response);
    lua_pushlightuserdata(L, &work);
    lua_pushvalue(L, 2);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK) lua_pop(L, 1);
    memcpy((void *)state, &work.pending, sizeof work.pending);
    if (!work.response) return work.pending ? MHD_YES : MHD_NO;
    enum MHD_Result result = MHD(queue_response)(connection, work.status, work.response);
    MHD(destroy_response)(work.response);
    return result;
}

static int server_run(lua_State *L) {
    server *self = luaL_checkudata(L, 1, SERVER);
    self->L = L;
    MHD(run)(self->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD(get_timeout)(self->daemon, &wait_ms) != MHD_YES) return 0;
    lua_pushinteger(L, (lua_Integer)wait_ms);
    return 1;
}

static int server_close(lua_State *L) {
    const server *self = luaL_checkudata(L, 1, SERVER);
    if (self->daemon) MHD(stop_daemon)(self->daemon);
    return 0;
}

static int http_listen(lua_State *L) {
    const char *ip = luaL_checkstring(L, 1);
    uint16_t port = htons((uint16_t)luaL_checkinteger(L, 2));
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = port};
    bool is_ipv6 = inet_pton(AF_INET6, ip, &ipv6.sin6_addr) == 1;
    luaL_argcheck(L, is_ipv6 || inet_pton(AF_INET, ip, &ipv4.sin_addr) == 1, 1, "not an IP address");
    unsigned flags = MHD_USE_EPOLL | (is_ipv6 ? MHD_USE_DUAL_STACK : 0);
    const void *address = is_ipv6 ? (const void *)&ipv6 : &ipv4;
    server *self = lua_newuserdatauv(L, sizeof *self, 0);
    self->daemon = NULL;
    luaL_setmetatable(L, SERVER);
    self->daemon = MHD(start_daemon)(flags, 0, NULL, NULL, on_request, self, MHD_OPTION_SOCK_ADDR, address,
                                     MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                                     CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_S, MHD_OPTION_END);
    if (!self->daemon) return luaL_fileresult(L, false, NULL);
    lua_pushinteger(L, MHD(get_daemon_info)(self->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    lua_pushinteger(L, MHD(get_daemon_info)(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    return 3;
}

int luaopen_moonwire_microhttpd(lua_State *L) {
    static const luaL_Reg methods[] = {{"run", server_run}, {"__gc", server_close}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"listen", http_listen}, {NULL, NULL}};
    if (!dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL)) return luaL_error(L, "--http needs libmicrohttpd: %s", dlerror());
    luaL_newmetatable(L, SERVER);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
