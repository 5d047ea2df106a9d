#include "script/handle.h"

#include "script/phrase.h"

#define HANDLE_MAGIC 0x6D6F6F6EU

/* Their addresses are registry keys. */
static const char entity_cache_key, player_cache_key, entity_key, player_key;

void mw_handle_push_metatable(lua_State *L, mw_tag tag) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, tag == MW_TAG_ENTITY ? &entity_key : &player_key);
}

void mw_handle_push(lua_State *L, mw_tag tag, uint64_t id) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, tag == MW_TAG_ENTITY ? &entity_cache_key : &player_cache_key);
    if (lua_rawgeti(L, -1, (lua_Integer)id) == LUA_TNIL) {
        lua_pop(L, 1);
        *(mw_handle *)lua_newuserdatauv(L, sizeof(mw_handle), 0) = (mw_handle){id, .magic = HANDLE_MAGIC, .tag = tag};
        mw_handle_push_metatable(L, tag);
        lua_setmetatable(L, -2);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, (lua_Integer)id);
    }
    lua_replace(L, -2);
}

const mw_handle *mw_handle_test(lua_State *L, int index) {
    const mw_handle *handle = lua_touserdata(L, index); /* a light userdata fails the test of length */
    return handle && lua_rawlen(L, index) == sizeof *handle && handle->magic == HANDLE_MAGIC ? handle : NULL;
}

const char *mw_type_name(lua_State *L, int index) {
    const mw_handle *handle = mw_handle_test(L, index);
    if (handle) return handle->tag == MW_TAG_ENTITY ? "entity" : "player";
    if (luaL_testudata(L, index, "mw.none")) return "mw.none";
    if (luaL_testudata(L, index, "mw.json.null")) return "mw.json.null";
    if (mw_is_phrase(L, index)) return "phrase";
    return lua_isnone(L, index) ? "nil" : luaL_typename(L, index);
}

uint64_t mw_handle_check(lua_State *L, int index, mw_tag tag) {
    const mw_handle *handle = mw_handle_test(L, index);
    if (handle && handle->tag == tag) return handle->id;
    mw_raise(L, "expected %s, got %s", tag == MW_TAG_ENTITY ? "an entity" : "a player", mw_type_name(L, index));
}

static void register_metatable(lua_State *L, const void *key, const char *name) {
    lua_newtable(L);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__name");
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

/* A weak table of the live handles of one kind, by id. */
static void register_cache(lua_State *L, const char *key) {
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void mw_handles_open(lua_State *L) {
    register_metatable(L, &entity_key, "entity");
    register_metatable(L, &player_key, "player");
    register_cache(L, &entity_cache_key);
    register_cache(L, &player_cache_key);
}
