#include "vm/vm.h"

#include <lualib.h>

#include "os/engine_stack.h"
#include "vm/alarm.h"
#include "vm/budget.h"
#include "vm/embedded.h"
#include "vm/heap.h"
#include "vm/stoppable.h"

static const char entries_key;

bool mw_runtime_open(mw_runtime *runtime) {
    runtime->c_locale = mw_locale_open_c();
    return runtime->c_locale && mw_reserve_open(&runtime->reserve);
}

void mw_runtime_close(mw_runtime *runtime) {
    mw_reserve_close(&runtime->reserve);
    mw_locale_close(runtime->c_locale);
}

bool mw_vm_open(mw_vm *vm, mw_runtime *runtime, bool trusted) {
    vm->runtime = runtime;
    vm->trusted = trusted;
    vm->L = lua_newstate(mw_heap_allocate, vm);
    if (!vm->L) return false;
    *(mw_vm **)lua_getextraspace(vm->L) = vm;
    lua_gc(vm->L, LUA_GCSTOP); /* until mw_vm_start: starting makes little garbage, and a reload waits for it */
    return true;
}

void mw_vm_close(mw_vm *vm) {
    if (vm->L) lua_close(vm->L);
    mw_slabs_free(&vm->slabs);
}

typedef struct {
    mw_vm_body *body;
    void *context;
} job;

static int run_job(lua_State *L) {
    const job *work = lua_touserdata(L, 1);
    lua_pop(L, 1);
    work->body(L, work->context);
    return 0;
}

static int engine_stack_calls(const mw_runtime *runtime) {
    return runtime->outer_calls + mw_engine_stack_calls(runtime->budget.running);
}

bool mw_runtime_is_too_deep(const mw_runtime *runtime) {
    if (!runtime->depth) return false;
    uintptr_t used_bytes = runtime->stack_start - (uintptr_t)__builtin_frame_address(0); /* a stack grows downwards */
    return runtime->depth >= MW_MAX_CALL_DEPTH || used_bytes > MW_MAX_CALL_STACK_BYTES ||
           engine_stack_calls(runtime) > MW_MAX_ENGINE_STACK_CALLS || mw_stack_left_bytes() < MW_MIN_STACK_LEFT_BYTES;
}

/* The process may have other Lua states than the nodes'. */
static void answer_alarm(lua_State *L) {
    if (lua_getallocf(L, NULL) == mw_heap_allocate) mw_budget_poll(mw_budget_of(L));
}

bool mw_vm_start_alarm(void) {
    return mw_alarm_start(answer_alarm);
}

mw_error_code mw_vm_run(mw_vm *vm, mw_vm_body *body, void *context) {
    mw_runtime *runtime = vm->runtime;
    job work = {body, context};
    lua_pushcfunction(vm->L, run_job);
    lua_pushlightuserdata(vm->L, &work);
    mw_locale *locale = mw_locale_use(runtime->c_locale);
    if (!runtime->depth || locale != runtime->c_locale) runtime->host_locale = locale;
    if (!runtime->depth++) runtime->stack_start = (uintptr_t)__builtin_frame_address(0);
    if (!vm->trusted) runtime->budget.has_alarm = !runtime->budget.has_watchdog && mw_vm_start_alarm();
    lua_State *callee = vm->trusted ? NULL : vm->L;
    int outer_calls = runtime->outer_calls;
    runtime->outer_calls = engine_stack_calls(runtime) - mw_engine_stack_calls(callee); /* it may be running already */
    lua_State *caller = mw_budget_switch(&runtime->budget, callee);
    mw_error_code failure = mw_pcall(vm->L, 1, 0, 0);
    mw_budget_switch(&runtime->budget, caller);
    runtime->outer_calls = outer_calls;
    runtime->depth--;
    mw_locale_use(locale);
    return failure;
}

void mw_vm_open_libraries(lua_State *L) {
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_LOADLIBNAME, luaopen_package}, {LUA_COLIBNAME, luaopen_coroutine},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},   {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8}, {LUA_DBLIBNAME, luaopen_debug},     {NULL, NULL},
    };
    if (mw_vm_of(L)->trusted) {
        luaL_openlibs(L);
        return;
    }
    for (const luaL_Reg *library = libraries; library->name; library++, lua_pop(L, 1))
        luaL_requiref(L, library->name, library->func, true);
    mw_open_stoppable_strings(L);
    mw_open_stoppable_tables(L);
}

void mw_vm_start(lua_State *L, const char *module) {
    lua_getglobal(L, "package");
    lua_createtable(L, 1, 0);
    lua_pushcfunction(L, mw_embedded_search);
    lua_rawseti(L, -2, 1);
    lua_setfield(L, -2, "searchers");

    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &entries_key);
    lua_gc(L, LUA_GCRESTART);
    lua_gc(L, LUA_GCGEN, 0, 0); /* otherwise each message's garbage would pay for walking the mod's whole heap */
}

void mw_vm_push_entry(lua_State *L, const char *name) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &entries_key);
    if (lua_getfield(L, -1, name) != LUA_TFUNCTION) mw_raise(L, "there is no call named \"%s\"", name);
    lua_replace(L, -2);
}
