#include "script/callback.h"

#include "vm/budget.h"
#include "vm/heap.h"

static const char denial_key;

void mw_set_denial_metatable(lua_State *L) {
    lua_rawsetp(L, LUA_REGISTRYINDEX, &denial_key);
}

int mw_find_denial(lua_State *L, int first) {
    for (int index = first, top = lua_gettop(L); index <= top; index++) {
        if (!lua_getmetatable(L, index)) continue;
        lua_rawgetp(L, LUA_REGISTRYINDEX, &denial_key);
        bool is_denial = lua_rawequal(L, -1, -2);
        lua_pop(L, 2);
        if (is_denial) return index;
    }
    return 0;
}

void mw_begin_or_raise(lua_State *L) {
    if (!mw_transaction_begin(&mw_script_of(L)->transactions)) mw_raise(L, "callbacks nest too deeply");
}

mw_error_code mw_callback_run(lua_State *L, int handler, mw_cost *cost, uint64_t budgets, bool as_transaction) {
    const mw_vm *vm = mw_vm_of(L);
    mw_script *script = mw_script_of(L);
    mw_transactions *transactions = &script->transactions;
    int outer_depth = transactions->depth;
    if (as_transaction) mw_begin_or_raise(L);
    mw_measurement measurement = mw_measurement_begin(L, cost), outer_call = script->inline_call;
    script->inline_call.cost = NULL;

    mw_error_code failure = mw_budget_call(L, handler, budgets);
    mw_measurement_end(L, &script->inline_call);
    script->inline_call = outer_call;
    mw_transaction_abort_to(transactions, outer_depth + as_transaction); /* any that the callback left open */
    if (!vm->runtime->budget.depth) mw_heap_collect(L);
    mw_measurement_end(L, &measurement);

    luaL_checkstack(L, 4, NULL);
    if (as_transaction && !failure && !mw_find_denial(L, handler + 1)) mw_transaction_commit(transactions);
    else mw_transaction_abort_to(transactions, outer_depth);
    if (failure == MW_ERROR_OVERRUN) lua_pushstring(L, vm->runtime->budget.overrun);
    return failure;
}

int mw_callback_results(lua_State *L, mw_error_code failure, int below) {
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

int mw_callback_from_lua(lua_State *L, bool as_transaction) {
    enum { LABEL = 1, OWNER, BUDGETS, HANDLER };
    mw_cost *cost = mw_cost_of(L, LABEL, OWNER);
    uint64_t budgets = mw_check_unsigned(L, BUDGETS, INT32_MAX);
    return mw_callback_results(L, mw_callback_run(L, HANDLER, cost, budgets, as_transaction), HANDLER);
}
