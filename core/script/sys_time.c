/* `moonwire.sys.time`: the node's clocks, and for the trusted VM its tick. */
#include "script/libraries.h"
#include "script/script.h"

static int sys_now(lua_State *L) {
    lua_pushnumber(L, mw_state_of(L)->time.game_s);
    return 1;
}

static int sys_realtime(lua_State *L) {
    lua_pushnumber(L, mw_state_of(L)->time.real_s);
    return 1;
}

static int sys_backlog(lua_State *L) {
    lua_pushnumber(L, mw_state_of(L)->hub.backlog_s);
    return 1;
}

static int sys_end_idle(lua_State *L) {
    mw_state_of(L)->time.idle_until_s = 0;
    return 0;
}

static int sys_changed_nothing(lua_State *L) {
    mw_script_of(L)->inert_runs++;
    return 0;
}

const luaL_Reg mw_sys_time[] = {
    {"changed_nothing", sys_changed_nothing},
    {"end_idle", sys_end_idle},
    {"now", sys_now},
    {"realtime", sys_realtime},
    {"backlog", sys_backlog},
    {NULL, NULL},
};

static int sys_monotonic(lua_State *L) {
    lua_pushnumber(L, (double)mw_monotonic_ns() / MW_NS_PER_S);
    return 1;
}

static int sys_set_tick(lua_State *L) {
    lua_Integer hz = luaL_checkinteger(L, 1);
    luaL_argcheck(L, hz >= 1 && hz <= 1000, 1, "the tick rate must be from 1 to 1000");
    mw_state_of(L)->time.tick_hz = (uint32_t)hz;
    return 0;
}

/* (speed, game_s, tick_s). Without the tick time, the new pace starts now. */
static int sys_set_pace(lua_State *L) {
    mw_time *time = &mw_state_of(L)->time;
    time->pace = (mw_pace){luaL_optnumber(L, 3, time->tick_s), luaL_checknumber(L, 2), luaL_checknumber(L, 1)};
    mw_time_set(time, time->tick_s);
    lua_pushnumber(L, time->pace.tick_s);
    return 1;
}

static int sys_idle_until(lua_State *L) {
    mw_state_of(L)->time.idle_until_s = luaL_checknumber(L, 1);
    return 0;
}

static void set_number(lua_State *L, const char *name, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, name);
}

static int sys_tick_times(lua_State *L) {
    const mw_timing *timing = &mw_state_of(L)->timing;
    const mw_timing_span *recent = timing->recent.ticks ? &timing->recent : &timing->current;
    lua_newtable(L);
    set_number(L, "count", (double)timing->all.ticks);
    set_number(L, "sum_s", (double)timing->all.sum_ns / MW_NS_PER_S);
    set_number(L, "last_s", (double)timing->last_ns / MW_NS_PER_S);
    set_number(L, "pending_s", (double)timing->busy_ns / MW_NS_PER_S);
    set_number(L, "recent_mean_s", recent->ticks ? (double)recent->sum_ns / MW_NS_PER_S / (double)recent->ticks : 0);
    set_number(L, "recent_max_s", (double)recent->max_ns / MW_NS_PER_S);
    for (int i = 0; i < MW_TIMING_BUCKETS; i++) {
        lua_newtable(L);
        set_number(L, "bound_s", (double)(MW_TIMING_FIRST_NS << i) / MW_NS_PER_S);
        set_number(L, "count", (double)timing->buckets[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

const luaL_Reg mw_sys_tick[] = {
    {"monotonic", sys_monotonic},   {"set_tick", sys_set_tick},     {"set_pace", sys_set_pace},
    {"idle_until", sys_idle_until}, {"tick_times", sys_tick_times}, {NULL, NULL},
};
