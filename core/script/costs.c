#include "script/costs.h"

#include <string.h>

#define LINE_BITS 24 /* a mod's code is too small to have more lines */

/* The registry's table under this key has a table for each label, which has a record for each place. */
static const char costs_key;

static void push_labels(lua_State *L) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &costs_key) != LUA_TNIL) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &costs_key);
}

static void push_places(lua_State *L, int label) {
    push_labels(L);
    lua_pushvalue(L, label);
    if (lua_rawget(L, -2) != LUA_TNIL) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, label);
    lua_pushvalue(L, -2);
    lua_rawset(L, -4);
}

/* A script stays compiled for as long as its VM, so the address of its name identifies it. Functions from C and from
 * `load` have no file, and share the place 0. */
mw_cost *mw_cost_of(lua_State *L, int label, int function) {
    lua_Debug info;
    luaL_checktype(L, function, LUA_TFUNCTION);
    lua_pushvalue(L, function);
    lua_getinfo(L, ">S", &info);
    bool has_file = info.source[0] == '@';
    uint64_t place = has_file ? ((uint64_t)(uintptr_t)info.source << LINE_BITS) + (uint64_t)info.linedefined : 0;
    push_places(L, label);
    lua_rawgeti(L, -1, (lua_Integer)place);
    mw_cost *found = lua_touserdata(L, -1);
    if (!found) {
        found = memset(lua_newuserdatauv(L, sizeof *found, 1), 0, sizeof *found);
        found->line = info.linedefined > 0 ? info.linedefined : 1;
        lua_pushstring(L, has_file ? info.source + 1 : NULL);
        lua_setiuservalue(L, -2, 1);
        lua_rawseti(L, -3, (lua_Integer)place);
    }
    lua_pop(L, 3);
    return found;
}

/* Describes the record on top. [-0, +1] */
static void push_description(lua_State *L, const mw_cost *cost, int label) {
    lua_createtable(L, 0, 8);
    lua_pushvalue(L, label);
    lua_setfield(L, -2, "label");
    lua_getiuservalue(L, -2, 1);
    lua_setfield(L, -2, "file");
    mw_set_integer(L, "line", (uint64_t)cost->line);
    mw_set_integer(L, "calls", cost->calls);
    mw_set_integer(L, "time_ns", cost->time_ns);
    mw_set_integer(L, "self_ns", cost->self_ns);
    mw_set_integer(L, "worst_ns", cost->worst_ns);
    mw_set_integer(L, "allocated_bytes", cost->allocated_bytes);
}

void mw_push_costs(lua_State *L) {
    lua_newtable(L);
    int list = lua_gettop(L), label = list + 2;
    lua_Integer count = 0;
    push_labels(L);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
            const mw_cost *cost = lua_touserdata(L, -1);
            if (!cost->calls) continue;
            push_description(L, cost, label);
            lua_rawseti(L, list, ++count);
        }
    }
    lua_pop(L, 1);
}

mw_measurement mw_measurement_begin(lua_State *L, mw_cost *cost) {
    return (mw_measurement){cost, mw_monotonic_ns(), mw_script_of(L)->measured_ns, mw_vm_of(L)->allocated_bytes};
}

void mw_measurement_end(lua_State *L, mw_measurement *measurement) {
    mw_cost *cost = measurement->cost;
    if (!cost) return;
    uint64_t *measured_ns = &mw_script_of(L)->measured_ns;
    uint64_t time_ns = mw_monotonic_ns() - measurement->started_ns,
             self_ns = time_ns - (*measured_ns - measurement->measured_ns);
    *measured_ns += self_ns;
    cost->calls++;
    cost->time_ns += time_ns;
    cost->self_ns += self_ns;
    if (time_ns > cost->worst_ns) cost->worst_ns = time_ns;
    cost->allocated_bytes += mw_vm_of(L)->allocated_bytes - measurement->allocated_bytes;
    measurement->cost = NULL;
}

static int finish_call(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    mw_measurement_end(L, &mw_script_of(L)->inline_call);
    return lua_gettop(L) - 1;
}

int mw_cost_call(lua_State *L) {
    mw_script_of(L)->inline_call = mw_measurement_begin(L, mw_cost_of(L, 1, 2));
    lua_callk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, finish_call);
    return finish_call(L, LUA_OK, 0);
}
