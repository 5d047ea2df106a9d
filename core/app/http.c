/* libmicrohttpd without a thread of its own: no call blocks, and the program's loop decides when it runs. */
#include <arpa/inet.h>
#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/app.h"
#include "os/resolve.h"
#include "vm/stack.h"
#include "wire/bytes.h"

/* libmicrohttpd is loaded only when it is needed, because it brings GnuTLS, which would add 3 MB to every process. */
#define LIBRARY "libmicrohttpd.so.12"
#define MHD(name) ((__typeof__(&MHD_##name))dlsym(RTLD_DEFAULT, "MHD_" #name))

#define SERVER "moonwire.http"
#define CONNECTION_BYTES ((size_t)16 * 1024) /* a request's line and headers must fit */
#define SILENCE_S 10U
#define MAX_BODY_BYTES ((size_t)64 * 1024)

typedef struct {
    struct MHD_Daemon *daemon;
    lua_State *L; /* while it runs; the table of callbacks is at index 2 */
} server;

/* What is kept of a request that got no answer at once. */
typedef struct {
    lua_Integer pending; /* the handler's number for it */
    mw_buf body;
    bool is_too_large;
} open_request;

/* One call of a callback, which lua/types/microhttpd.lua describes. */
typedef struct {
    server *owner;
    struct MHD_Connection *connection;
    const char *method, *path;
    const open_request *open; /* or NULL */
    lua_Integer pending;      /* the handler's number for a request that it will answer later, or 0 */
    struct MHD_Response *response;
    unsigned status;
    struct MHD_UpgradeResponseHandle *upgrade;
} exchange;

/* Runs `body` with the exchange and the callback of this name, if there is one. An error leaves the request unanswered.
 */
static void call_back(exchange *work, const char *name, lua_CFunction body) {
    lua_State *L = work->owner->L;
    if (!L) return;
    lua_pushcfunction(L, body);
    lua_pushlightuserdata(L, work);
    if (lua_getfield(L, 2, name) != LUA_TNIL) (void)lua_pcall(L, 2, 0, 0);
    lua_settop(L, 2);
}

static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind, const char *name, const char *value) {
    (void)kind;
    lua_State *L = context;
    luaL_Buffer lowered;
    luaL_buffinit(L, &lowered);
    for (; *name; name++) luaL_addchar(&lowered, (char)tolower((unsigned char)*name));
    luaL_pushresult(&lowered);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) lua_pushstring(L, value);
    else lua_pushfstring(L, "%s, %s", lua_tostring(L, -1), value);
    lua_remove(L, -2);
    lua_rawset(L, -3);
    return MHD_YES;
}

/* Pushes a table of the client's address and socket. */
static void push_connection(lua_State *L, const exchange *work) {
    mw_address from = mw_address_from_system(
        MHD(get_connection_info)(work->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
    char text[MW_ADDRESS_TEXT_BYTES];
    mw_address_text(&from, text);
    lua_newtable(L);
    lua_pushstring(L, text);
    lua_setfield(L, -2, "from");
    lua_pushinteger(L, MHD(get_connection_info)(work->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    lua_setfield(L, -2, "descriptor");
}

static void push_request(lua_State *L, const exchange *work) {
    push_connection(L, work);
    lua_pushstring(L, work->method);
    lua_setfield(L, -2, "method");
    lua_pushstring(L, work->path);
    lua_setfield(L, -2, "path");
    lua_pushstring(L, MHD(lookup_connection_value)(work->connection, MHD_GET_ARGUMENT_KIND, "name"));
    lua_setfield(L, -2, "name");
    lua_pushinteger(L, work->open ? work->open->pending : 0);
    lua_setfield(L, -2, "pending");
    if (work->open && !work->open->is_too_large) {
        lua_pushlstring(L, (const char *)work->open->body.data, work->open->body.size);
        lua_setfield(L, -2, "body");
    }
    lua_newtable(L);
    MHD(get_connection_values)(work->connection, MHD_HEADER_KIND, add_header, L);
    lua_setfield(L, -2, "headers");
}

/* These three take (exchange, callback). */

static int report_connection(lua_State *L) {
    push_connection(L, lua_touserdata(L, 1));
    lua_call(L, 1, 0);
    return 0;
}

static int report_upgrade(lua_State *L) {
    exchange *work = lua_touserdata(L, 1);
    push_request(L, work);
    lua_pushlightuserdata(L, work->upgrade);
    lua_call(L, 2, 0);
    work->upgrade = NULL;
    return 0;
}

static void on_upgrade(void *context, struct MHD_Connection *connection, void *state, const char *early,
                       size_t early_size, MHD_socket descriptor, struct MHD_UpgradeResponseHandle *upgrade) {
    (void)state, (void)early, (void)descriptor;
    exchange work = {context, connection, .upgrade = upgrade};
    if (!early_size) call_back(&work, "upgrade", report_upgrade); /* a WebSocket's client must wait for the answer */
    if (work.upgrade) MHD(upgrade_action)(upgrade, MHD_UPGRADE_ACTION_CLOSE);
}

static struct MHD_Response *respond_with_file(const char *path) {
    struct stat facts;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return NULL;
    struct MHD_Response *response =
        fstat(descriptor, &facts) == 0 ? MHD(create_response_from_fd64)((uint64_t)facts.st_size, descriptor) : NULL;
    if (!response) close(descriptor);
    return response;
}

static int build_response(lua_State *L) {
    enum { STATUS = 2, HEADERS, BODY, FILE_PATH };
    exchange *work = lua_touserdata(L, 1);
    push_request(L, work);
    lua_call(L, 1, 4);
    work->pending = lua_isnil(L, HEADERS) ? luaL_checkinteger(L, STATUS) : 0;
    if (work->pending) return 0;

    size_t size;
    const char *body = luaL_optlstring(L, BODY, "", &size);
    work->status = (unsigned)luaL_checkinteger(L, STATUS);
    if (work->status == MHD_HTTP_SWITCHING_PROTOCOLS)
        work->response = MHD(create_response_for_upgrade)(on_upgrade, work->owner);
    else if (!lua_isnil(L, FILE_PATH)) work->response = respond_with_file(luaL_checkstring(L, FILE_PATH));
    else work->response = MHD(create_response_from_buffer)(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    for (lua_pushnil(L); work->response && lua_next(L, HEADERS); lua_pop(L, 1))
        MHD(add_response_header)(work->response, lua_tostring(L, -2), lua_tostring(L, -1));
    return 0;
}

/* Answering at once leaves any body unread, and closes the connection. For a request that gets no answer yet, the
 * library calls this with each part of its body, and after the last again at each run. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body, size_t *body_size,
                                  void **state) {
    (void)version;
    open_request *open = *state;
    if (*body_size) {
        open->is_too_large = open->is_too_large || open->body.size + *body_size > MAX_BODY_BYTES;
        if (!open->is_too_large) mw_write_raw(&open->body, (mw_bytes){(const uint8_t *)body, *body_size});
        *body_size = 0;
        return open->body.failed ? MHD_NO : MHD_YES;
    }
    exchange work = {context, connection, method, path, open};
    call_back(&work, "request", build_response);
    if (open) { /* the client is waiting for the server, so its silence does not count */
        MHD(set_connection_option)(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
        MHD(set_connection_option)(connection, MHD_CONNECTION_OPTION_TIMEOUT, SILENCE_S);
    }
    if (work.response) {
        enum MHD_Result result = MHD(queue_response)(connection, work.status, work.response);
        MHD(destroy_response)(work.response);
        return result;
    }
    if (!open) *state = open = calloc(1, sizeof *open);
    if (open) open->pending = work.pending;
    return open && open->pending ? MHD_YES : MHD_NO;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection, (void)code;
    open_request *open = *state;
    if (open) mw_buf_free(&open->body);
    free(open);
    *state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code) {
    (void)state;
    call_back(&(exchange){context, connection}, code == MHD_CONNECTION_NOTIFY_STARTED ? "open" : "close",
              report_connection);
}

static int server_run(lua_State *L) {
    server *self = luaL_checkudata(L, 1, SERVER);
    luaL_argcheck(L, self->daemon, 1, "the server is closed");
    lua_settop(L, 2);
    self->L = L;
    MHD(run)(self->daemon);
    self->L = NULL;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD(get_timeout)(self->daemon, &wait_ms) != MHD_YES) return 0;
    lua_pushinteger(L, (lua_Integer)wait_ms);
    return 1;
}

static int server_release(lua_State *L) {
    luaL_checktype(L, 2, LUA_TLIGHTUSERDATA);
    MHD(upgrade_action)(lua_touserdata(L, 2), MHD_UPGRADE_ACTION_CLOSE);
    return 0;
}

static int server_cut(lua_State *L) {
    shutdown((int)luaL_checkinteger(L, 2), SHUT_RDWR);
    return 0;
}

static int server_close(lua_State *L) {
    server *self = luaL_checkudata(L, 1, SERVER);
    if (self->daemon) MHD(stop_daemon)(self->daemon);
    self->daemon = NULL;
    return 0;
}

/* (ip, port, most_connections) */
static int http_listen(lua_State *L) {
    const char *ip = luaL_checkstring(L, 1);
    uint16_t port = htons((uint16_t)luaL_checkinteger(L, 2));
    unsigned most = (unsigned)luaL_checkinteger(L, 3);
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = port};
    bool is_ipv6 = inet_pton(AF_INET6, ip, &ipv6.sin6_addr) == 1;
    luaL_argcheck(L, is_ipv6 || inet_pton(AF_INET, ip, &ipv4.sin_addr) == 1, 1, "not an IP address");
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_UPGRADE | (is_ipv6 ? MHD_USE_DUAL_STACK : 0);
    const void *address = is_ipv6 ? (const void *)&ipv6 : &ipv4;
    server *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (server){0};
    luaL_setmetatable(L, SERVER);
    self->daemon = MHD(start_daemon)(
        flags, 0, NULL, NULL, on_request, self, MHD_OPTION_SOCK_ADDR, address, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, self, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT, most,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_S, MHD_OPTION_END);
    if (!self->daemon) return luaL_fileresult(L, false, NULL);
    lua_pushinteger(L, MHD(get_daemon_info)(self->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    lua_pushinteger(L, MHD(get_daemon_info)(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    return 3;
}

int luaopen_moonwire_microhttpd(lua_State *L) {
    static const luaL_Reg methods[] = {{"run", server_run},     {"release", server_release}, {"cut", server_cut},
                                       {"close", server_close}, {"__gc", server_close},      {NULL, NULL}};
    static const luaL_Reg functions[] = {{"listen", http_listen}, {NULL, NULL}};
    if (!dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL))
        return luaL_error(L, "serving HTTP needs libmicrohttpd: %s", dlerror());
    mw_push_class(L, SERVER, methods);
    luaL_newlib(L, functions);
    return 1;
}
