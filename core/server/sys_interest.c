/* A server's part of `moonwire.sys.sync`: who sees which entity. */
#include "script/handle.h"
#include "server/libraries.h"
#include "server/state.h"
#include "sync/interest.h"
#include "sync/replica.h"

/* Takes a player, and returns NULL if they are away. */
static mw_replica *check_replica(lua_State *L, int index) {
    const mw_player *player = mw_roster_player(&mw_state_of(L)->roster, mw_handle_check(L, index, MW_TAG_PLAYER));
    return player && player->peer ? player->peer->replica : NULL;
}

static int sys_refresh(lua_State *L) {
    const mw_replica *replica = lua_isnoneornil(L, 2) ? NULL : check_replica(L, 2);
    if (replica || lua_isnoneornil(L, 2)) mw_sync_refresh(&mw_server_of(L)->sync, mw_check_slot(L, 1), replica);
    return 0;
}

static int sys_focus(lua_State *L) {
    mw_replica *replica = check_replica(L, 1);
    const mw_entity *entity = lua_isnoneornil(L, 2) ? NULL : mw_check_entity(L, 2);
    if (replica && (entity || lua_isnoneornil(L, 2)))
        mw_sync_focus(replica, entity, luaL_optnumber(L, 3, 0), mw_instance_of(L)->id.slot);
    return 0;
}

static int sys_has_focus(lua_State *L) {
    const mw_replica *replica = check_replica(L, 1);
    lua_pushboolean(L, replica && replica->focus.id);
    return 1;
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
    lua_pushboolean(L, mw_sync_locate(mw_check_entity(L, 1), &(mw_point){0}));
    return 1;
}

static int sys_watchers(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    const mw_roster *roster = &mw_state_of(L)->roster;
    lua_Integer count = 0;
    for (size_t i = 0; entity && i < roster->online.count; i++) {
        const mw_replica *replica = roster->online.items[i]->peer->replica;
        count += replica->subscribed[entity->table->id] && mw_sync_visible(replica, entity);
    }
    lua_pushinteger(L, count);
    return 1;
}

const luaL_Reg mw_sys_interest[] = {
    {"refresh", sys_refresh},
    {"focus", sys_focus},
    {"lift_focuses", sys_lift_focuses},
    {"has_position", sys_has_position},
    {"watchers", sys_watchers},
    {"has_focus", sys_has_focus},
    {NULL, NULL},
};
