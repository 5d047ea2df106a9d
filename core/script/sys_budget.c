/* `moonwire.sys.budget`: running a mod's code within its limits, and measuring it. */
#include "base/upkeep.h"
#include "script/callback.h"
#include "script/libraries.h"
#include "vm/budget.h"

/* Upvalue 1 is the handler for every error but an overrun. */
static int handle_error(lua_State *L) {
    if (mw_budget_of(L)->overdue) return 1;
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int sys_handler(lua_State *L) {
    lua_settop(L, 1);
    lua_pushcclosure(L, handle_error, 1);
    return 1;
}

static int sys_metered(lua_State *L) {
    return mw_callback_from_lua(L, false);
}

static int sys_try(lua_State *L) {
    return mw_callback_results(L, mw_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0), 0);
}

static int sys_uncharged(lua_State *L) {
    mw_upkeep_begin();
    int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    mw_upkeep_end();
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int sys_separately(lua_State *L) {
    luaL_argcheck(L, mw_budget_of(L)->depth && lua_iscfunction(L, 1), 1, "a C function is needed, inside a callback");
    return mw_budget_call_separately(L, lua_gettop(L) - 1) == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int sys_separate_depth(lua_State *L) {
    lua_pushinteger(L, mw_budget_of(L)->separate_depth);
    return 1;
}

static int sys_set_allowance(lua_State *L) {
    mw_vm_of(L)->allowance_bytes = mw_check_unsigned(L, 1, INT64_MAX);
    return 0;
}

/* (fn, thread, ...) */
static int sys_switch(lua_State *L) {
    mw_budget *budget = mw_budget_of(L);
    luaL_checktype(L, 2, LUA_TTHREAD);
    lua_pushvalue(L, 2);
    lua_insert(L, 1); /* keeps the thread alive while the budget points at it */
    lua_State *last = mw_budget_switch(budget, lua_tothread(L, 1));
    int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    mw_budget_switch(budget, last);
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int sys_costs(lua_State *L) {
    mw_push_costs(L);
    return 1;
}

static int sys_used(lua_State *L) {
    lua_pushnumber(L, (double)mw_cpu_ns() / (double)mw_budget_of(L)->callback_ns);
    return 1;
}

static int sys_set_limits(lua_State *L) {
    mw_budget_of(L)->callback_ns = mw_check_unsigned(L, 1, INT32_MAX) * MW_NS_PER_MS;
    mw_vm_of(L)->runtime->memory_limit_bytes = mw_check_unsigned(L, 2, INT32_MAX) * MW_MIB;
    return 0;
}

const luaL_Reg mw_sys_budget[] = {
    {"handler", sys_handler},
    {"metered", sys_metered},
    {"call", mw_cost_call},
    {"try", sys_try},
    {"uncharged", sys_uncharged},
    {"separately", sys_separately},
    {"separate_depth", sys_separate_depth},
    {"set_allowance", sys_set_allowance},
    {"switch", sys_switch},
    {"costs", sys_costs},
    {"used", sys_used},
    {NULL, NULL},
};

const luaL_Reg mw_sys_budget_limits[] = {{"set_limits", sys_set_limits}, {NULL, NULL}};
