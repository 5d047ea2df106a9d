/* The set of VMs: the trusted one, and the generations of each mod. */
#include <stdlib.h>

#include "script/vm.h"

mw_script *mw_script_create(mw_state *state) {
    mw_script *script = calloc(1, sizeof *script);
    if (!script) return NULL;
    script->state = state;
    script->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (script->c_locale && mw_reserve_open(&script->reserve) && mw_buf_grow(&script->scratch, MW_BUF_SMALL_BYTES))
        script->vms[MW_TRUSTED] = mw_vm_open(script, MW_TRUSTED, "moonwire.node", &script->scratch);
    if (!script->vms[MW_TRUSTED]) {
        mw_script_destroy(script);
        return NULL;
    }
    script->vms[MW_TRUSTED]->in_service = true;
    return script;
}

void mw_script_destroy(mw_script *script) {
    if (!script) return;
    mw_effects_free(script);
    for (size_t slot = 0; slot < MW_MAX_MODS; slot++) {
        mw_vm_close(script->vms[slot]);
        mw_vm_close(script->parked[slot]);
    }
    mw_reserve_close(&script->reserve);
    if (script->c_locale) freelocale(script->c_locale);
    free(script->pending.items);
    mw_buf_free(&script->scratch);
    mw_buf_free(&script->reply);
    free(script);
}

void mw_script_use_watchdog(mw_script *script) {
    script->budget.watched = true;
}

void mw_script_interrupt(mw_script *script) {
    mw_budget_poll(&script->budget);
}

mw_result mw_script_call(mw_script *script, const char *entry, mw_bytes args, mw_buf *out) {
    bool ok = mw_vm_call(script->vms[MW_TRUSTED], entry, args, out);
    if (out->failed || (!ok && script->failure == MW_ERROR_MEMORY)) return MW_NO_MEMORY;
    return ok ? MW_OK : MW_FAILED;
}

typedef struct {
    const char *entry;
    int64_t number;
    mw_bytes strings[2];
} notification;

static void run_notification(lua_State *L, void *context) {
    const notification *news = context;
    mw_vm_push_entry(L, news->entry);
    lua_pushinteger(L, news->number);
    for (int i = 0; i < 2; i++) mw_push_bytes(L, news->strings[i]);
    lua_call(L, lua_gettop(L) - 1, 0);
}

mw_error_code mw_script_notify(mw_script *script, const char *entry, int64_t number, mw_bytes first, mw_bytes second) {
    mw_vm_run(script->vms[MW_TRUSTED], run_notification, &(notification){entry, number, {first, second}}, NULL);
    return script->failure;
}

static uint32_t check_mod_slot(lua_State *L) {
    uint32_t slot = mw_check_slot(L, 1);
    luaL_argcheck(L, slot != MW_TRUSTED, 1, "not a mod's slot");
    return slot;
}

static int sys_open_vm(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    uint32_t slot = check_mod_slot(L);
    luaL_argcheck(L, !script->parked[slot], 1, "its last VM is undecided");
    mw_vm *vm = mw_vm_open(script, slot, "moonwire.sandbox", &script->scratch);
    if (!vm) {
        mw_push_bytes(L, mw_buf_bytes(&script->scratch));
        return lua_error(L);
    }
    script->parked[slot] = script->vms[slot];
    script->vms[slot] = vm;
    return 0;
}

static int sys_decide_vm(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    uint32_t slot = check_mod_slot(L);
    bool keep = lua_toboolean(L, 2);
    mw_vm_close(keep ? script->parked[slot] : script->vms[slot]);
    if (!keep) script->vms[slot] = script->parked[slot];
    if (script->vms[slot]) script->vms[slot]->in_service = true;
    script->parked[slot] = NULL;
    return 0;
}

static int sys_close_vm(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    uint32_t slot = check_mod_slot(L);
    mw_vm_close(script->vms[slot]);
    script->vms[slot] = NULL;
    return 0;
}

static int sys_vm_memory(lua_State *L) {
    const mw_vm *vm = mw_vm_of(L)->script->vms[mw_check_slot(L, 1)];
    lua_pushinteger(L, vm ? (lua_Integer)vm->memory_bytes : 0);
    return 1;
}

static int sys_set_tick(lua_State *L) {
    lua_Integer hz = luaL_checkinteger(L, 1);
    luaL_argcheck(L, hz >= 1 && hz <= 1000, 1, "the tick rate must be from 1 to 1000");
    mw_state_of(L)->tick_hz = (uint32_t)hz;
    return 0;
}

/* Without the tick time, the change starts now. */
static int sys_set_pace(lua_State *L) {
    mw_state *state = mw_state_of(L);
    state->pace.speed = luaL_checknumber(L, 1);
    state->pace.game_s = luaL_checknumber(L, 2);
    state->pace.tick_s = luaL_optnumber(L, 3, state->tick_s);
    state->game_s = mw_game_time(state, state->tick_s);
    lua_pushnumber(L, state->pace.tick_s);
    return 1;
}

static int sys_set_budgets(lua_State *L) {
    mw_budget *budget = &mw_vm_of(L)->script->budget;
    budget->callback_ns = (uint64_t)luaL_checkinteger(L, 1) * MW_NS_PER_MS;
    budget->memory_bytes = (size_t)luaL_checkinteger(L, 2) * MW_MIB;
    return 0;
}

static int sys_set_notices(lua_State *L) {
    mw_state_of(L)->has_notices = lua_toboolean(L, 1);
    return 0;
}

static int sys_call_game(lua_State *L) {
    const mw_state *state = mw_state_of(L);
    mw_buf *out = mw_scratch_encoder(L).out;
    size_t number = (size_t)luaL_checkinteger(L, 1);
    mw_bytes arguments = mw_check_bytes(L, 2);
    locale_t own = uselocale(mw_vm_of(L)->script->host_locale);
    bool ok = state->call_game(state->game, number, arguments, out);
    uselocale(own);
    lua_pushboolean(L, ok);
    mw_push_bytes(L, out->failed ? mw_bytes_of("") : mw_buf_bytes(out));
    return 2;
}

static int sys_rest(lua_State *L) {
    mw_state_of(L)->rest_until_s = luaL_checknumber(L, 1);
    return 0;
}

static int sys_clock(lua_State *L) {
    lua_pushnumber(L, (double)mw_monotonic_ns() / MW_NS_PER_S);
    return 1;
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

static int sys_bytes_sent(lua_State *L) {
    lua_pushinteger(
        L, (lua_Integer)(lua_toboolean(L, 2) ? mw_check_table(L, 1)->sent_bytes : mw_check_message(L, 1)->bytes));
    return 1;
}

const luaL_Reg mw_sys_mods[] = {
    {"set_notices", sys_set_notices}, {"clock", sys_clock},
    {"set_budgets", sys_set_budgets}, {"bytes_sent", sys_bytes_sent},
    {"set_pace", sys_set_pace},       {"open_vm", sys_open_vm},
    {"decide_vm", sys_decide_vm},     {"vm_memory", sys_vm_memory},
    {"set_tick", sys_set_tick},       {"rest", sys_rest},
    {"call_game", sys_call_game},     {"close_vm", sys_close_vm},
    {"tick_times", sys_tick_times},   {NULL, NULL},
};
