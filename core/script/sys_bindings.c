/* `moonwire.sys.sync`: binding entities to the ids that this machine's game has for them. */
#include "script/handle.h"
#include "script/libraries.h"
#include "script/script.h"

static uint64_t check_local_key(lua_State *L, int index) {
    int is_integer = 0;
    lua_Integer number = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
    if (!is_integer || number == LUA_MININTEGER)
        mw_raise(L, "a local id is an integer, not %s", luaL_tolstring(L, index, NULL));
    return mw_local_key(number);
}

static int sys_bind(lua_State *L) {
    mw_entity *entity = mw_check_entity(L, 1);
    uint64_t key = lua_isnoneornil(L, 2) ? 0 : check_local_key(L, 2);
    if (!mw_entity_exists(entity)) {
        if (key) mw_raise(L, "cannot bind an entity that no longer exists");
        return 0;
    }
    mw_entity *holder = key ? mw_map_get(&entity->table->locals, key) : NULL;
    if (holder != entity && mw_entity_exists(holder)) {
        mw_raise(L, "%I already stands for %s#%I", lua_tointeger(L, 2), holder->table->layout->name,
                 (lua_Integer)holder->id);
    }
    mw_require_transaction(L);
    if (!mw_journal_bind(&mw_state_of(L)->world, entity, key)) mw_raise_no_memory(L);
    return 0;
}

static int sys_bound(lua_State *L) {
    const mw_entity *entity = mw_map_get(&mw_check_table(L, 1)->locals, check_local_key(L, 2));
    if (mw_entity_exists(entity)) mw_handle_push(L, MW_TAG_ENTITY, entity->id);
    else lua_pushnil(L);
    return 1;
}

static int sys_local_id(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    if (entity && entity->local_key) lua_pushinteger(L, mw_local_id_of(entity));
    else lua_pushnil(L);
    return 1;
}

const luaL_Reg mw_sys_bindings[] = {
    {"bind", sys_bind},
    {"bound", sys_bound},
    {"local_id", sys_local_id},
    {NULL, NULL},
};
