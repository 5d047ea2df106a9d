#include <sys/stat.h>

#include "app/app.h"
#include "moonwire.h"
#include "script/codec.h"

#define NODE "moonwire.node"

typedef struct {
    mw_node *node;
    mw_buf args;
} box;

static mw_node *check_node(lua_State *L, int index) {
    const box *self = luaL_checkudata(L, index, NODE);
    luaL_argcheck(L, self->node, index, "the node is closed");
    return self->node;
}

static int node_call(lua_State *L) {
    mw_node *node = check_node(L, 1);
    mw_buf *args = &((box *)lua_touserdata(L, 1))->args;
    const char *name = luaL_checkstring(L, 2);
    mw_buf_clear(args);
    mw_encode_stack(L, 3, "argument", args);

    const void *data;
    size_t size;
    mw_watchdog_watch(node);
    mw_result result = mw_call(node, name, args->data, args->size, &data, &size);
    mw_watchdog_watch(NULL);
    if (result == MW_OK) return mw_decode_stack(L, (mw_bytes){data, size});
    mw_push_bytes(L, result == MW_FAILED ? (mw_bytes){data, size} : mw_bytes_of("not enough memory"));
    return lua_error(L);
}

static int node_update(lua_State *L) {
    mw_node *node = check_node(L, 1);
    uint64_t now_ns = (uint64_t)luaL_checkinteger(L, 2);
    mw_watchdog_watch(node);
    lua_pushinteger(L, (lua_Integer)mw_update(node, now_ns));
    mw_watchdog_watch(NULL);
    lua_pushboolean(L, mw_has_notices(node));
    return 2;
}

static int node_close(lua_State *L) {
    box *self = luaL_checkudata(L, 1, NODE);
    mw_destroy(self->node);
    mw_buf_free(&self->args);
    self->node = NULL;
    return 0;
}

static int core_node(lua_State *L) {
    box *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (box){0};
    luaL_setmetatable(L, NODE);
    self->node = mw_create();
    if (!self->node) mw_raise(L, "not enough memory for a node");
    return 1;
}

static int core_pair(lua_State *L) {
    uint64_t latency_ns = (uint64_t)luaL_optinteger(L, 3, 0);
    if (mw_pair(check_node(L, 1), check_node(L, 2), latency_ns) != MW_OK) mw_raise(L, "not enough memory");
    return 0;
}

static int core_identify(lua_State *L) {
    const mw_handle *handle = mw_handle_test(L, 1);
    if (!handle) return 0;
    lua_pushstring(L, mw_type_name(L, 1));
    lua_pushinteger(L, (lua_Integer)handle->id);
    return 2;
}

static int core_keep_files_private(lua_State *L) {
    (void)L;
    umask(S_IRWXG | S_IRWXO);
    return 0;
}

int luaopen_moonwire_core(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"call", node_call}, {"update", node_update}, {"close", node_close}, {"__gc", node_close}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"node", core_node},
                                         {"pair", core_pair},
                                         {"identify", core_identify},
                                         {"keep_files_private", core_keep_files_private},
                                         {NULL, NULL}};
    if (luaL_newmetatable(L, NODE)) mw_handles_open(L);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");

    luaL_newlib(L, functions);
    lua_pushliteral(L, MW_VERSION);
    lua_setfield(L, -2, "version");
    return 1;
}
