#include "script/handle.h"

#define HANDLE_MAGIC 0x6D6F6F6E77697265ULL

/* Their addresses are registry keys. */
static const char entity_cache_key, player_cache_key, entity_key, player_key, frozen_key;

mw_bytes mw_check_bytes(lua_State *L, int index) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    return (mw_bytes){(const uint8_t *)text, size};
}

void mw_push_bytes(lua_State *L, mw_bytes bytes) {
    lua_pushlstring(L, (const char *)bytes.data, bytes.size);
}

void mw_handle_push_metatable(lua_State *L, mw_tag tag) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, tag == MW_TAG_ENTITY ? &entity_key : &player_key);
}

void mw_handle_push(lua_State *L, mw_tag tag, uint64_t id) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, tag == MW_TAG_ENTITY ? &entity_cache_key : &player_cache_key);
    if (lua_rawgeti(L, -1, (lua_Integer)id) == LUA_TNIL) {
        lua_pop(L, 1);
        *(mw_handle *)lua_newuserdatauv(L, sizeof(mw_handle), 0) = (mw_handle){HANDLE_MAGIC, id, .tag = (uint8_t)tag};
        mw_handle_push_metatable(L, tag);
        lua_setmetatable(L, -2);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, (lua_Integer)id);
    }
    lua_replace(L, -2);
}

mw_handle *mw_handle_test(lua_State *L, int index) {
    mw_handle *handle = lua_touserdata(L, index); /* a light one has no length */
    return handle && lua_rawlen(L, index) == sizeof *handle && handle->magic == HANDLE_MAGIC ? handle : NULL;
}

const char *mw_type_name(lua_State *L, int index) {
    const mw_handle *handle = mw_handle_test(L, index);
    if (handle) return handle->tag == MW_TAG_ENTITY ? "entity" : "player";
    return lua_isnone(L, index) ? "nil" : luaL_typename(L, index);
}

mw_handle *mw_handle_require(lua_State *L, int index, mw_tag tag) {
    mw_handle *handle = mw_handle_test(L, index);
    if (handle && handle->tag == tag) return handle;
    mw_raise(L, "expected %s, got %s", tag == MW_TAG_ENTITY ? "an entity" : "a player", mw_type_name(L, index));
}

uint64_t mw_handle_check(lua_State *L, int index, mw_tag tag) {
    return mw_handle_require(L, index, tag)->id;
}

/* A view is a table, so that `type` says so, whose only entry is the real one under a private key. */
void mw_freeze(lua_State *L) {
    lua_createtable(L, 0, 1);
    lua_insert(L, -2);
    lua_rawsetp(L, -2, &frozen_key);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &frozen_key);
    lua_setmetatable(L, -2);
}

void mw_thaw(lua_State *L, int index) {
    if (lua_istable(L, index)) {
        if (lua_rawgetp(L, index, &frozen_key) == LUA_TTABLE) return;
        lua_pop(L, 1);
    }
    lua_pushvalue(L, index);
}

static int frozen_index(lua_State *L) {
    mw_thaw(L, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    return 1;
}

static int frozen_newindex(lua_State *L) {
    mw_raise(L, "cannot set \"%s\" inside an entity's field; change an mw.copy of it and assign the whole field",
             luaL_tolstring(L, 2, NULL));
}

static int frozen_len(lua_State *L) {
    mw_thaw(L, 1);
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
    return 1;
}

static int frozen_next(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    mw_thaw(L, 1);
    lua_pushvalue(L, 2);
    return lua_next(L, -2) ? 2 : 0;
}

static int frozen_pairs(lua_State *L) {
    lua_pushcfunction(L, frozen_next);
    lua_pushvalue(L, 1);
    return 2;
}

static void register_metatable(lua_State *L, const void *key, const char *name, const luaL_Reg *methods) {
    lua_newtable(L);
    if (methods) luaL_setfuncs(L, methods, 0);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__name");
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

/* The live handles of one kind, by id. Players have their own: their ids are dense, so Lua makes it an array. */
static void register_cache(lua_State *L, const char *key) {
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void mw_handles_open(lua_State *L) {
    static const luaL_Reg frozen[] = {
        {"__index", frozen_index},
        {"__newindex", frozen_newindex},
        {"__len", frozen_len},
        {"__pairs", frozen_pairs},
        {NULL, NULL},
    };
    register_metatable(L, &entity_key, "entity", NULL);
    register_metatable(L, &player_key, "player", NULL);
    register_metatable(L, &frozen_key, "read-only table", frozen);
    register_cache(L, &entity_cache_key);
    register_cache(L, &player_cache_key);
}
