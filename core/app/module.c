#include "api/node.h"
#include "app/app.h"
#include "gateway/gateway.h"
#include "os/doorbell.h"
#include "os/files.h"
#include "os/process.h"
#include "script/crypto.h"
#include "script/plain.h"
#include "script/unicode.h"
#include "script/vector.h"

#define NODE "moonwire.node"

typedef struct {
    mw_node *node;
    mw_buf args, out;
} box;

static mw_node *check_node(lua_State *L, int index) {
    const box *self = luaL_checkudata(L, index, NODE);
    luaL_argcheck(L, self->node, index, "the node is closed");
    return self->node;
}

static int node_call(lua_State *L) {
    mw_node *node = check_node(L, 1);
    box *self = lua_touserdata(L, 1);
    const char *name = luaL_checkstring(L, 2);
    mw_buf_clear(&self->args);
    mw_encode_stack(L, 3, "argument", &self->args);

    mw_watchdog_watch(node);
    mw_result result = mw_node_call(node, name, mw_buf_bytes(&self->args), &self->out);
    mw_watchdog_watch(NULL);
    if (result == MW_OK) return mw_decode_stack(L, mw_buf_bytes(&self->out));
    if (self->out.failed) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_buf_bytes(&self->out));
    return lua_error(L);
}

static int node_update(lua_State *L) {
    mw_node *node = check_node(L, 1);
    uint64_t now_ns = (uint64_t)luaL_checkinteger(L, 2);
    mw_watchdog_watch(node);
    lua_pushinteger(L, (lua_Integer)mw_update(node, now_ns));
    mw_watchdog_watch(NULL);
    mw_huge_pages_step();
    lua_pushboolean(L, node->core->state.has_notices);
    return 2;
}

/* Pushes true, or else nil and the node's message. */
static int push_result(lua_State *L, const mw_node *node, mw_result result) {
    if (result == MW_OK) {
        lua_pushboolean(L, true);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, mw_error(node));
    return 2;
}

static int node_speak(lua_State *L) {
    mw_node *node = check_node(L, 1);
    size_t size;
    const void *samples = luaL_checklstring(L, 2, &size);
    return push_result(L, node, mw_speak(node, samples, size / sizeof(int16_t), luaL_optnumber(L, 3, 0)));
}

static int node_stop_speaking(lua_State *L) {
    mw_node *node = check_node(L, 1);
    return push_result(L, node, mw_stop_speaking(node));
}

static int node_hear(lua_State *L) {
    mw_node *node = check_node(L, 1);
    lua_Integer count = luaL_checkinteger(L, 2);
    luaL_argcheck(L, count >= 0 && count <= MW_VOICE_RATE, 2, "at most a second of samples");
    size_t size = (size_t)count * sizeof(int16_t);
    void *samples = lua_newuserdatauv(L, size, 0);
    mw_result result = mw_hear(node, samples, (size_t)count);
    if (result != MW_OK) return push_result(L, node, result);
    lua_pushlstring(L, samples, size);
    return 1;
}

/* (node, gateway, players) */
static int node_listen_on(lua_State *L) {
    mw_node *node = check_node(L, 1);
    uint32_t players = (uint32_t)luaL_checkinteger(L, 3);
    if (!mw_listen_on_gateway(node, luaL_checkudata(L, 2, MW_GATEWAY), players)) mw_raise_no_memory(L);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, 1);
    return 0;
}

static int node_close(lua_State *L) {
    box *self = luaL_checkudata(L, 1, NODE);
    mw_destroy(self->node);
    mw_buf_free(&self->args);
    mw_buf_free(&self->out);
    self->node = NULL;
    return 0;
}

static int core_node(lua_State *L) {
    box *self = lua_newuserdatauv(L, sizeof *self, 1);
    *self = (box){0};
    luaL_setmetatable(L, NODE);
    self->node = mw_create();
    if (!self->node) mw_raise(L, "not enough memory for a node");
    return 1;
}

static int core_pair(lua_State *L) {
    uint64_t latency_ns = (uint64_t)luaL_optinteger(L, 3, 0);
    if (!mw_node_pair(check_node(L, 1), check_node(L, 2), latency_ns)) mw_raise_no_memory(L);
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
    mw_process_keep_files_private();
    return 0;
}

static int core_sync(lua_State *L) {
    lua_pushboolean(L, mw_file_sync(luaL_checkstring(L, 1)));
    return 1;
}

static int core_has_writer(lua_State *L) {
    lua_pushboolean(L, mw_file_has_writer(luaL_checkstring(L, 1)));
    return 1;
}

static int core_doorbell(lua_State *L) {
    intptr_t descriptor = mw_doorbell_open();
    lua_pushinteger(L, descriptor);
    return descriptor >= 0;
}

static int core_answer_doorbell(lua_State *L) {
    (void)L;
    mw_doorbell_answer();
    return 0;
}

int luaopen_moonwire_core(lua_State *L) {
    static const luaL_Reg methods[] = {{"call", node_call},   {"update", node_update},
                                       {"speak", node_speak}, {"stop_speaking", node_stop_speaking},
                                       {"hear", node_hear},   {"listen_on", node_listen_on},
                                       {"close", node_close}, {"__gc", node_close},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"node", core_node},
                                         {"pair", core_pair},
                                         {"sync", core_sync},
                                         {"doorbell", core_doorbell},
                                         {"answer_doorbell", core_answer_doorbell},
                                         {"has_writer", core_has_writer},
                                         {"identify", core_identify},
                                         {"keep_files_private", core_keep_files_private},
                                         {NULL, NULL}};
    if (luaL_newmetatable(L, NODE)) {
        mw_handles_open(L);
        mw_vectors_open(L);
    }
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");

    luaL_requiref(L, "moonwire.crypto", luaopen_moonwire_crypto, false);
    luaL_requiref(L, "moonwire.unicode", luaopen_moonwire_unicode, false);
    luaL_newlib(L, functions);
    mw_vector_push_constructor(L);
    lua_setfield(L, -2, "vec");
    lua_pushliteral(L, MW_VERSION);
    lua_setfield(L, -2, "version");
    return 1;
}
