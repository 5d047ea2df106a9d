/* A server's part of `moonwire.sys.sync` for mw.rewind and mw.teleport. */
#include "script/handle.h"
#include "server/libraries.h"
#include "server/stamps.h"
#include "sync/history.h"

static int sys_keep_history(lua_State *L) {
    mw_instance *mod = mw_instance_of(L);
    mod->script->rewinders += !mod->rewinds;
    mod->rewinds = true;
    return 0;
}

/* (player, fn) */
static int sys_rewind(lua_State *L) {
    uint32_t player = (uint32_t)mw_handle_check(L, 1, MW_TAG_PLAYER);
    sys_keep_history(L);
    return mw_call_rewound(L, 2, mw_rewind_for(mw_server_of(L), player));
}

static int sys_teleport(lua_State *L) {
    mw_entity *entity = mw_check_entity(L, 1);
    if (mw_entity_exists(entity)) mw_history_teleport(&mw_server_of(L)->sync, entity);
    return 0;
}

const luaL_Reg mw_sys_history[] = {
    {"keep_history", sys_keep_history}, {"rewind", sys_rewind}, {"teleport", sys_teleport}, {NULL, NULL}};
