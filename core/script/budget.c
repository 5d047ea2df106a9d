/* Also the part of `moonwire.sys` that runs a mod's code under the budget, and measures it. */
#include "script/budget.h"

#include <stdio.h>
#include <string.h>

#include "base/upkeep.h"
#include "script/vm.h"

#define HOOK_INSTRUCTIONS 200
#define STEPS_PER_POLL 20000
#define LARGE_HEAP_BYTES (4 * MW_MIB)
#define STEP_BYTES (16 * MW_KIB)
#define MAX_GAP_NS (5 * MW_NS_PER_MS)
#define MAX_FRAMES 8
#define MAX_LEVELS 200

static const char costs_key;

static mw_budget *budget_of(lua_State *L) {
    return &mw_vm_of(L)->script->budget;
}

/* Written here, since no message handler can run once the hook is raising. */
static void write_verdict(lua_State *L, mw_budget *budget) {
    char *out = budget->verdict;
    size_t used = 0, room = sizeof budget->verdict;
    unsigned long ms = (unsigned long)(budget->allowed_ns / MW_NS_PER_MS);
    lua_Debug frame, last = {0};
    for (int level = 0, frames = 0; level < MAX_LEVELS && frames < MAX_FRAMES && lua_getstack(L, level, &frame);
         level++) {
        lua_getinfo(L, "Sl", &frame);
        if (frame.source[0] != '@' || strncmp(frame.source, "@moonwire/", 10) == 0) continue;
        if (frame.source == last.source && frame.currentline == last.currentline) continue;
        last = frame;
        int size = frames++ ? snprintf(out + used, room - used, "\nfrom %.90s:%d", frame.source + 1, frame.currentline)
                            : snprintf(out, room, "%.90s:%d: ran over its time budget of %lu ms", frame.source + 1,
                                       frame.currentline, ms);
        used += (size_t)size;
    }
    if (!used) (void)snprintf(out, room, "ran over its time budget of %lu ms", ms);
}

static void raise_if_overdue(lua_State *L, mw_budget *budget) {
    if (!budget->overdue || !budget->depth) return;
    if (!budget->verdict[0]) write_verdict(L, budget);
    mw_raise(L, "%s", budget->verdict);
}

static void hook(lua_State *L, lua_Debug *event);

/* Setting a hook walks the thread's whole stack. Done at every signal, that would leave a deep one no time to run. */
static void set_hook(const mw_budget *budget, lua_State *L) {
    int count = budget->overdue ? 1 : budget->watched ? 0 : HOOK_INSTRUCTIONS;
    if (lua_gethookcount(L) != count) lua_sethook(L, hook, count ? LUA_MASKCOUNT : 0, count);
}

static void hook(lua_State *L, lua_Debug *event) {
    (void)event;
    mw_budget *budget = budget_of(L);
    if (!budget->watched) mw_budget_poll(budget);
    raise_if_overdue(L, budget);
    set_hook(budget, L);
}

void mw_budget_poll(mw_budget *budget) {
    if (!budget->depth) return;
    uint64_t now_ns = mw_charged_ns();
    if (budget->seen_serial != budget->serial) {
        budget->seen_serial = budget->serial;
        budget->seen_ns = now_ns;
        budget->used_ns = 0;
    }
    /* A virtual machine that its host has paused counts the pause as CPU time, but gets no signal during it. */
    uint64_t gap_ns = now_ns > budget->seen_ns ? now_ns - budget->seen_ns : 0;
    budget->used_ns += budget->watched && gap_ns > MAX_GAP_NS ? MAX_GAP_NS : gap_ns;
    budget->seen_ns = now_ns;
    if (budget->used_ns >= budget->allowed_ns) budget->overdue = true;
    lua_State *running = budget->running;
    if (budget->overdue && running) set_hook(budget, running);
}

lua_State *mw_budget_switch(mw_budget *budget, lua_State *thread) {
    lua_State *last = budget->running;
    budget->running = thread;
    if (thread && (budget->overdue || !budget->watched)) set_hook(budget, thread);
    return last;
}

void mw_budget_step(lua_State *L, size_t work) {
    mw_budget *budget = budget_of(L);
    if (!budget->watched && (work >= STEPS_PER_POLL || (budget->steps += (uint32_t)work) >= STEPS_PER_POLL)) {
        budget->steps = 0;
        mw_budget_poll(budget);
    }
    raise_if_overdue(L, budget);
}

/* Upvalue 1 is the handler for every error but an overrun. */
static int handle_error(lua_State *L) {
    if (budget_of(L)->overdue) return 1;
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

/* The table that holds it keeps it alive. */
mw_cost *mw_cost_of(lua_State *L, int label) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &costs_key) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &costs_key);
    }
    lua_pushvalue(L, label);
    lua_rawget(L, -2);
    mw_cost *found = lua_touserdata(L, -1);
    if (!found) {
        lua_pushvalue(L, label);
        found = memset(lua_newuserdatauv(L, sizeof *found, 0), 0, sizeof *found);
        lua_rawset(L, -4);
    }
    lua_pop(L, 2);
    return found;
}

/* Some steps of the collector walk a whole table, and in a large heap can outlast the budget of whichever callback
 * they fall in. So a large heap is collected after callbacks, as long as it has room to spare. */
static void pace_collector(lua_State *L, mw_vm *vm) {
    bool large = vm->memory_bytes > LARGE_HEAP_BYTES && vm->memory_bytes < mw_vm_memory_limit(vm) / 4 * 3;
    if (large != vm->collects_between) lua_gc(L, large ? LUA_GCSTOP : LUA_GCRESTART);
    uint64_t owed = vm->collects_between ? vm->allocated_bytes - vm->collected_at : 0;
    vm->collects_between = large;
    if (large && owed && owed < STEP_BYTES) return;
    vm->collected_at = vm->allocated_bytes;
    if (owed) lua_gc(L, LUA_GCSTEP, (int)(owed / MW_KIB));
}

mw_error_code mw_budget_call(lua_State *L, int handler, mw_cost *spent, uint64_t budgets, bool transacts) {
    mw_vm *vm = mw_vm_of(L);
    mw_budget *budget = budget_of(L);
    if (transacts) mw_transaction_begin(L);
    int open_marks = vm->script->open_marks;
    uint64_t started_ns = mw_monotonic_ns(), allocated = vm->allocated_bytes;
    if (!budget->depth) {
        budget->allowed_ns = budget->callback_ns * budgets;
        budget->serial = (budget->serial + 1) & 0xFFFFFFF;
    }
    budget->depth++;
    mw_error_code failure = mw_pcall(L, lua_gettop(L) - handler - 1, LUA_MULTRET, handler);
    budget->depth--;

    while (vm->script->open_marks > open_marks) mw_transaction_abort(vm->script);
    if (!budget->depth) pace_collector(L, vm);
    spent->calls++;
    spent->time_ns += mw_monotonic_ns() - started_ns;
    spent->allocated_bytes += vm->allocated_bytes - allocated;
    if (budget->verdict[0]) failure = MW_ERROR_OVERRUN;
    luaL_checkstack(L, 4, NULL);
    if (transacts) mw_transaction_finish(vm->script, !failure && !mw_find_denial(L, handler + 1));
    if (failure == MW_ERROR_OVERRUN) lua_pushstring(L, budget->verdict);
    if (!budget->depth) {
        budget->overdue = false;
        budget->verdict[0] = '\0';
    }
    return failure;
}

/* Returns what pcall does, and after an error its code too. The results lie above the slot `below`. */
static int return_outcome(lua_State *L, mw_error_code failure, int below) {
    luaL_checkstack(L, 2, NULL);
    lua_pushboolean(L, !failure);
    if (!failure) {
        lua_insert(L, below + 1);
        return lua_gettop(L) - below;
    }
    lua_insert(L, -2);
    lua_pushstring(L, mw_error_name(failure));
    return 3;
}

/* (label, budgets, handler, fn, ...) */
static int run_metered(lua_State *L, bool transacts) {
    return return_outcome(L, mw_budget_call(L, 3, mw_cost_of(L, 1), (uint64_t)luaL_checkinteger(L, 2), transacts), 3);
}

static int sys_try(lua_State *L) {
    return return_outcome(L, mw_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0), 0);
}

static int sys_uncharged(lua_State *L) {
    mw_upkeep_begin();
    int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    mw_upkeep_end();
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int sys_set_allowance(lua_State *L) {
    mw_vm_of(L)->allowance_bytes = (size_t)luaL_checkinteger(L, 1);
    return 0;
}

static int sys_metered(lua_State *L) {
    return run_metered(L, false);
}

static int sys_transact(lua_State *L) {
    return run_metered(L, true);
}

/* (fn, thread, ...): hooks are each thread's own, so the budget must know which is running. */
static int sys_switch(lua_State *L) {
    mw_budget *budget = budget_of(L);
    luaL_checktype(L, 2, LUA_TTHREAD);
    lua_pushvalue(L, 2);
    lua_insert(L, 1); /* keeps the thread alive while the budget points at it */
    lua_State *last = mw_budget_switch(budget, lua_tothread(L, 1));
    int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    mw_budget_switch(budget, last);
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int sys_costs(lua_State *L) {
    lua_newtable(L);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &costs_key) == LUA_TNIL) return lua_pop(L, 1), 1;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        const mw_cost *spent = lua_touserdata(L, -1);
        if (!spent->calls) continue;
        const uint64_t values[] = {spent->calls, spent->time_ns, spent->allocated_bytes};
        lua_pushvalue(L, -2);
        lua_createtable(L, 3, 0);
        for (int i = 0; i < 3; i++) {
            lua_pushinteger(L, (lua_Integer)values[i]);
            lua_rawseti(L, -2, i + 1);
        }
        lua_rawset(L, -6);
    }
    lua_pop(L, 1);
    return 1;
}

static int sys_budgets_used(lua_State *L) {
    lua_pushnumber(L, (double)mw_cpu_ns() / (double)budget_of(L)->callback_ns);
    return 1;
}

const luaL_Reg mw_sys_budget[] = {
    {"handler", sys_handler},
    {"metered", sys_metered},
    {"transact", sys_transact},
    {"try", sys_try},
    {"uncharged", sys_uncharged},
    {"set_allowance", sys_set_allowance},
    {"switch", sys_switch},
    {"costs", sys_costs},
    {"budgets_used", sys_budgets_used},
    {NULL, NULL},
};
