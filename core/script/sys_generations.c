/* `moonwire.sys.vms`: the life of a mod's VM. A reload opens a new generation, which parks the old one, and then
 * decides which of the two stays. To shorten its pause, the new VM can be made beforehand, and the old one closed
 * afterwards. */
#include "script/boot.h"
#include "script/libraries.h"

static uint32_t check_mod_slot(lua_State *L) {
    uint32_t slot = mw_check_slot(L, 1);
    luaL_argcheck(L, slot != MW_TRUSTED, 1, "not a mod's slot");
    return slot;
}

static mw_instance *take(mw_instance **place) {
    mw_instance *instance = *place;
    *place = NULL;
    return instance;
}

/* (slot, uses_spare) */
static int sys_open(lua_State *L) {
    mw_script *script = mw_script_of(L);
    uint32_t slot = check_mod_slot(L);
    luaL_argcheck(L, !script->parked[slot], 1, "its last VM is undecided");
    bool has_spare = lua_toboolean(L, 2) && script->spares[slot];
    mw_instance *instance = has_spare ? take(&script->spares[slot]) : mw_instance_open(script, slot);
    if (!instance) {
        mw_push_bytes(L, mw_buf_bytes(&script->scratch));
        return lua_error(L);
    }
    script->parked[slot] = script->instances[slot];
    script->instances[slot] = instance;
    lua_pushboolean(L, has_spare);
    return 1;
}

/* Puts one of a slot's two VMs in service, and returns the other. */
static mw_instance *choose(mw_script *script, uint32_t slot, bool keeps_new) {
    mw_instance *new = script->instances[slot], *old = take(&script->parked[slot]);
    script->instances[slot] = keeps_new ? new : old;
    if (script->instances[slot]) script->instances[slot]->vm.in_service = true;
    return keeps_new ? old : new;
}

/* (slot, keeps_new, closes_later) */
static int sys_decide(lua_State *L) {
    mw_script *script = mw_script_of(L);
    uint32_t slot = check_mod_slot(L);
    mw_instance_close(take(&script->retired[slot]));
    script->retired[slot] = choose(script, slot, lua_toboolean(L, 2));
    if (!lua_toboolean(L, 3)) mw_instance_close(take(&script->retired[slot]));
    return 0;
}

static int sys_keep_as_spare(lua_State *L) {
    mw_script *script = mw_script_of(L);
    uint32_t slot = check_mod_slot(L);
    mw_instance_close(script->spares[slot]);
    script->spares[slot] = choose(script, slot, false);
    return 0;
}

static int sys_close_unused(lua_State *L) {
    mw_script *script = mw_script_of(L);
    uint32_t slot = check_mod_slot(L);
    mw_instance_close(take(&script->spares[slot]));
    mw_instance_close(take(&script->retired[slot]));
    return 0;
}

static int sys_close(lua_State *L) {
    mw_instance_close(take(&mw_script_of(L)->instances[check_mod_slot(L)]));
    return 0;
}

static int sys_memory(lua_State *L) {
    const mw_instance *instance = mw_script_of(L)->instances[mw_check_slot(L, 1)];
    lua_pushinteger(L, instance ? (lua_Integer)instance->vm.memory_bytes : 0);
    return 1;
}

const luaL_Reg mw_sys_generations[] = {
    {"open", sys_open},
    {"decide", sys_decide},
    {"keep_as_spare", sys_keep_as_spare},
    {"close_unused", sys_close_unused},
    {"close", sys_close},
    {"memory", sys_memory},
    {NULL, NULL},
};
