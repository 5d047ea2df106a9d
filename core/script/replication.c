/* The part of `moonwire.sys` about where entities are seen, and what a client knows of their samples. */
#include "script/vm.h"
#include "sync/mirror.h"

/* Dead or alive; NULL once it is reaped. */
static mw_entity *check_entity(lua_State *L, int index) {
    return mw_map_get(&mw_state_of(L)->world.entities, mw_handle_check(L, index, MW_TAG_ENTITY));
}

static mw_replica *check_replica(lua_State *L, int index) {
    const mw_player *player = mw_roster_player(&mw_state_of(L)->roster, mw_handle_check(L, index, MW_TAG_PLAYER));
    return player && player->peer ? player->peer->replica : NULL;
}

static int sys_refresh(lua_State *L) {
    const mw_replica *replica = lua_isnoneornil(L, 2) ? NULL : check_replica(L, 2);
    if (replica || lua_isnoneornil(L, 2)) mw_sync_refresh(&mw_state_of(L)->sync, mw_check_slot(L, 1), replica);
    return 0;
}

static int sys_focus(lua_State *L) {
    mw_replica *replica = check_replica(L, 1);
    const mw_entity *entity = lua_isnoneornil(L, 2) ? NULL : check_entity(L, 2);
    if (replica && (entity || lua_isnoneornil(L, 2)))
        mw_sync_focus(replica, entity, luaL_optnumber(L, 3, 0), mw_vm_of(L)->id.slot);
    return 0;
}

static int sys_lift_focuses(lua_State *L) {
    const mw_roster *roster = &mw_state_of(L)->roster;
    uint32_t slot = mw_check_slot(L, 1);
    for (size_t i = 0; i < roster->online.count; i++) {
        mw_replica *replica = roster->online.items[i]->peer->replica;
        if (replica->focus.mod == slot) mw_sync_focus(replica, NULL, 0, MW_TRUSTED);
    }
    return 0;
}

static int sys_has_position(lua_State *L) {
    lua_pushboolean(L, mw_sync_locate(check_entity(L, 1), &(mw_point){0}));
    return 1;
}

static int sys_watchers(lua_State *L) {
    const mw_entity *entity = check_entity(L, 1);
    const mw_roster *roster = &mw_state_of(L)->roster;
    lua_Integer count = 0;
    for (size_t i = 0; entity && i < roster->online.count; i++) {
        const mw_replica *replica = roster->online.items[i]->peer->replica;
        count += replica->subscribed[entity->table->id] && mw_sync_visible(replica, entity);
    }
    lua_pushinteger(L, count);
    return 1;
}

static int sys_field_facts(lua_State *L) {
    const mw_entity *entity = check_entity(L, 1);
    int field = entity ? mw_type_find(entity->table->layout, mw_check_bytes(L, 2)) : -1;
    if (field < 0) return 0;
    const mw_type *layout = entity->table->layout;
    lua_pushinteger(L, entity->table->id);
    lua_pushnumber(L, layout->fields[field].stream_hz);
    lua_pushboolean(L, (int)((layout->reliable_mask | layout->stream_mask) >> field & 1));
    return 3;
}

static int sys_sampled(lua_State *L) {
    const mw_entity *entity = check_entity(L, 1);
    double time_s = entity ? mw_mirror_sampled_s(&mw_state_of(L)->world, entity) : 0;
    if (time_s == 0) {
        lua_pushnil(L);
        return 1;
    }
    lua_pushnumber(L, mw_game_time(mw_state_of(L), time_s));
    lua_pushnumber(L, time_s);
    return 2;
}

static int sys_heard(lua_State *L) {
    lua_pushnumber(L, mw_state_of(L)->heard_s);
    return 1;
}

/* The map has no key 0, so the one integer that would give it is refused. */
static uint64_t check_local_key(lua_State *L, int index) {
    int is_integer = 0;
    lua_Integer number = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
    if (!is_integer || number == LUA_MININTEGER)
        mw_raise(L, "a local id is an integer, not %s", luaL_tolstring(L, index, NULL));
    return (uint64_t)number ^ 1ULL << 63;
}

static int sys_bind(lua_State *L) {
    mw_entity *entity = check_entity(L, 1);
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
    mw_transaction_require(L);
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
    const mw_entity *entity = check_entity(L, 1);
    if (entity && entity->local_key) lua_pushinteger(L, (lua_Integer)(entity->local_key ^ 1ULL << 63));
    else lua_pushnil(L);
    return 1;
}

const luaL_Reg mw_sys_replication[] = {
    {"refresh", sys_refresh},
    {"focus", sys_focus},
    {"lift_focuses", sys_lift_focuses},
    {"has_position", sys_has_position},
    {"watchers", sys_watchers},
    {"field_facts", sys_field_facts},
    {"sampled", sys_sampled},
    {"heard", sys_heard},
    {"bind", sys_bind},
    {"bound", sys_bound},
    {"local_id", sys_local_id},
    {NULL, NULL},
};
