/* `moonwire.sys.transaction`: transactions, and the two kinds of effect that hold a Lua value. */
#include <sodium.h>

#include "script/callback.h"
#include "script/libraries.h"

static mw_transactions *transactions_of(lua_State *L) {
    return &mw_script_of(L)->transactions;
}

static int sys_begin(lua_State *L) {
    mw_begin_or_raise(L);
    return 0;
}

static int sys_finish(lua_State *L) {
    mw_transactions *transactions = transactions_of(L);
    if (!transactions->depth) mw_raise(L, "no transaction is open");
    if (lua_toboolean(L, 1)) mw_transaction_commit(transactions);
    else mw_transaction_abort_to(transactions, transactions->depth - 1);
    return 0;
}

static int sys_run(lua_State *L) {
    return mw_callback_from_lua(L, true);
}

static int sys_touched(lua_State *L) {
    mw_require_transaction(L);
    lua_pushboolean(L, mw_transaction_has_changes(transactions_of(L)));
    return 1;
}

static int sys_settle(lua_State *L) {
    mw_script_settle(mw_script_of(L));
    return 0;
}

static int sys_set_denial(lua_State *L) {
    lua_settop(L, 1);
    mw_set_denial_metatable(L);
    return 0;
}

static int sys_find_denial(lua_State *L) {
    int index = mw_find_denial(L, 1);
    if (index) lua_pushvalue(L, index);
    else lua_pushnil(L);
    lua_pushinteger(L, index);
    return 2;
}

static int sys_actor(lua_State *L) {
    lua_pushinteger(L, transactions_of(L)->effects.cause.actor);
    return 1;
}

static int sys_act_for(lua_State *L) {
    transactions_of(L)->effects.cause.actor = (uint32_t)mw_check_unsigned(L, 1, UINT32_MAX);
    return 0;
}

static int sys_prediction(lua_State *L) {
    const mw_running_prediction *prediction = &mw_script_of(L)->prediction;
    if (prediction->serial) lua_pushinteger(L, (lua_Integer)prediction->serial);
    else lua_pushnil(L);
    lua_pushboolean(L, prediction->is_rerun);
    return 2;
}

static int sys_dependency(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_state_of(L)->world.commits.dependency);
    return 1;
}

/* (commit). Code that runs inside a transaction, or among its effects, also keeps the dependency that it finds. */
static int sys_resume_after(lua_State *L) {
    mw_commits *commits = &mw_state_of(L)->world.commits;
    const mw_transactions *transactions = transactions_of(L);
    if (!transactions->depth && !transactions->effects.queue.count) commits->dependency = 0;
    mw_depend_on(commits, mw_check_unsigned(L, 1, INT64_MAX));
    return 0;
}

/* Adds an effect whose subject is a registry reference to the value on top. [-1, +0] */
static void add_with_value(lua_State *L, mw_effect effect) {
    mw_reserve_effect(L); /* first, so that a refusal leaks no reference */
    effect.subject = luaL_ref(L, LUA_REGISTRYINDEX);
    mw_add_effect(L, effect, MW_NO_BYTES);
}

/* Returns the state whose registry has the effect's value, with room on its stack; or NULL if that VM is closed. */
static lua_State *find_holder(const mw_script *script, const mw_effect *effect) {
    const mw_instance *holder = script->parked[effect->source.slot];
    if (!holder || holder->id.generation != effect->source.generation) holder = mw_script_find(script, effect->source);
    return holder && lua_checkstack(holder->vm.L, 2) ? holder->vm.L : NULL;
}

static void release_value(void *script, const mw_effect *effect) {
    lua_State *L = find_holder(script, effect);
    if (L) luaL_unref(L, LUA_REGISTRYINDEX, (int)effect->subject);
}

static void run_deferred(lua_State *L, void *context) {
    const mw_effect *effect = context;
    lua_rawgeti(L, LUA_REGISTRYINDEX, effect->subject);
    lua_call(L, 0, 0);
}

static void perform_deferred(void *script, const mw_effect *effect) {
    mw_instance *instance = mw_script_find(script, effect->source);
    if (instance) mw_script_run(instance, run_deferred, (void *)effect, NULL);
}

/* A trigger is a name, or a function, which is identified by the place where it is written. */
static uint64_t check_trigger(lua_State *L, int index) {
    lua_Debug place = {0};
    if (lua_isfunction(L, index)) {
        lua_pushvalue(L, index);
        lua_getinfo(L, ">S", &place);
    } else {
        place.source = luaL_checklstring(L, index, &place.srclen);
    }
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)place.source, place.srclen, mw_state_of(L)->world.hash_key);
    return mw_load_u64(hash) + (uint64_t)place.linedefined;
}

/* (fn, trigger) */
static int defer_call(lua_State *L, const mw_effect_kind *kind) {
    mw_effect effect = {.kind = kind};
    if (!lua_isnoneornil(L, 2)) effect.trigger = check_trigger(L, 2);
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    add_with_value(L, effect);
    return 0;
}

/* (fn, trigger, last) */
static int sys_defer(lua_State *L) {
    static const mw_effect_kind call = {.perform = perform_deferred, .release = release_value};
    static const mw_effect_kind last_call = {.perform = perform_deferred, .release = release_value, .runs_last = true};
    return defer_call(L, lua_toboolean(L, 3) ? &last_call : &call);
}

/* (fn, trigger) */
static int sys_cue(lua_State *L) {
    static const mw_effect_kind cue = {.perform = perform_deferred, .release = release_value, .is_cue = true};
    return defer_call(L, &cue);
}

/* ({ table, key, old value }) */
static int restore_entry(lua_State *L) {
    for (int i = 1; i <= 3; i++) lua_rawgeti(L, 1, i);
    lua_rawset(L, 2);
    return 0;
}

/* This runs no Lua, so it works even in a callback that is over its time budget. */
static void undo_assignment(void *script, const mw_effect *effect) {
    lua_State *L = find_holder(script, effect);
    if (!L) return;
    lua_pushcfunction(L, restore_entry);
    lua_rawgeti(L, LUA_REGISTRYINDEX, effect->subject);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
}

/* (table, key, value) */
static int sys_assign(lua_State *L) {
    static const mw_effect_kind assignment = {.undo = undo_assignment, .release = release_value};
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 3);
    if (mw_is_predicting(L)) mw_raise(L, "it adds or removes a listener or the like, which could not be taken back");
    if (!transactions_of(L)->depth && !transactions_of(L)->read_only) return lua_rawset(L, 1), 0;
    lua_createtable(L, 3, 0);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 2);
    lua_rawget(L, 1);
    for (int i = 3; i >= 1; i--) lua_rawseti(L, 4, i);
    add_with_value(L, (mw_effect){.kind = &assignment});
    lua_rawset(L, 1);
    return 0;
}

const luaL_Reg mw_sys_transaction[] = {
    {"begin", sys_begin},
    {"finish", sys_finish},
    {"run", sys_run},
    {"touched", sys_touched},
    {"settle", sys_settle},
    {"set_denial", sys_set_denial},
    {"find_denial", sys_find_denial},
    {"actor", sys_actor},
    {"act_for", sys_act_for},
    {"prediction", sys_prediction},
    {"dependency", sys_dependency},
    {"resume_after", sys_resume_after},
    {"defer", sys_defer},
    {"cue", sys_cue},
    {"assign", sys_assign},
    {NULL, NULL},
};
