#include "script/script.h"

#include "script/handle.h"

mw_instance *mw_script_find(const mw_script *script, mw_instance_id id) {
    mw_instance *instance = script->instances[id.slot];
    return instance && instance->id.generation == id.generation ? instance : NULL;
}

static void report(const mw_instance *instance, mw_bytes text, mw_buf *error) {
    mw_script *script = instance->script;
    if (error) {
        mw_buf_clear(error);
        mw_write_raw(error, text);
    } else if (!script->reporting) {
        script->reporting = true;
        mw_script_notify(script, "fault", instance->id.slot, text, MW_NO_BYTES);
        script->reporting = false;
    }
}

mw_error_code mw_script_run(mw_instance *instance, mw_vm_body *body, void *context, mw_buf *error) {
    mw_script *script = instance->script;
    mw_transactions *transactions = &script->transactions;
    lua_State *L = instance->vm.L;
    /* The trusted VM is let in past the limit, so that reaching it can be logged. */
    if ((!instance->vm.trusted && mw_runtime_is_too_deep(&script->runtime)) || !lua_checkstack(L, 2)) {
        report(instance, mw_bytes_of("calls between mods nest too deeply"), error);
        return MW_ERROR_OTHER;
    }
    if (!script->state->hub.is_server) script->state->time.idle_until_s = 0;
    script->trusted_runs += instance->vm.trusted;
    int depth = transactions->depth;
    uint32_t actor = transactions->effects.cause.actor;
    mw_error_code failure = mw_vm_run(&instance->vm, body, context);
    mw_transaction_abort_to(transactions, depth);
    transactions->effects.cause.actor = actor;
    if (failure) {
        report(instance, lua_type(L, -1) == LUA_TSTRING ? mw_check_bytes(L, -1) : mw_bytes_of("unknown error"), error);
        lua_pop(L, 1);
    }
    return failure;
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
    notification news = {entry, number, {first, second}};
    return mw_script_run(script->instances[MW_TRUSTED], run_notification, &news, NULL);
}

void mw_script_settle(mw_script *script) {
    if (script->transactions.depth || script->transactions.effects.settling) return;
    if (script->changes_lost) {
        script->changes_lost = false;
        mw_bytes text = mw_bytes_of("not enough memory to tell an entity's listeners of a change");
        mw_script_notify(script, "fault", MW_TRUSTED, text, MW_NO_BYTES);
    }
    mw_effects_settle(&script->transactions.effects, script->runtime.budget.callback_ns);
}

void mw_script_dispatch(mw_script *script, const char *entry, int64_t number, mw_bytes first, mw_bytes second) {
    mw_script_notify(script, entry, number, first, second);
    mw_script_settle(script);
}

mw_entity *mw_check_entity(lua_State *L, int index) {
    return mw_map_get(&mw_state_of(L)->world.entities, mw_handle_check(L, index, MW_TAG_ENTITY));
}

mw_peer *mw_check_peer(lua_State *L, int index) {
    return mw_hub_peer(&mw_state_of(L)->hub, (uint64_t)luaL_checkinteger(L, index));
}

mw_table *mw_check_table(lua_State *L, int index) {
    mw_table *table = mw_world_table(&mw_state_of(L)->world, (uint64_t)luaL_checkinteger(L, index));
    if (!table) mw_raise(L, "no such entity type");
    return table;
}

mw_message *mw_check_message(lua_State *L, int index) {
    mw_message *message = mw_catalog_message(&mw_state_of(L)->catalog, (uint64_t)luaL_checkinteger(L, index));
    if (!message) mw_raise(L, "no such message");
    return message;
}

uint32_t mw_check_slot(lua_State *L, int index) {
    lua_Integer slot = luaL_checkinteger(L, index);
    if (slot < 0 || slot >= MW_MAX_MODS) mw_raise(L, "a node runs at most %d mods", MW_MAX_MODS - 1);
    return (uint32_t)slot;
}

void mw_refuse_missing_field(lua_State *L, const mw_type *layout, uint32_t field) {
    if (mw_is_predicting(L))
        mw_raise(L, "it reads %s.%s, which only the server has", layout->name, layout->fields[field].name);
}

int mw_call_rewound(lua_State *L, int index, mw_rewind rewind) {
    mw_script *script = mw_script_of(L);
    mw_rewind outer = script->rewind;
    bool was_read_only = script->transactions.read_only;
    script->rewind = rewind;
    script->transactions.read_only = true;
    int status = lua_pcall(L, lua_gettop(L) - index, LUA_MULTRET, 0);
    script->rewind = outer;
    script->transactions.read_only = was_read_only;
    return status == LUA_OK ? lua_gettop(L) - index + 1 : lua_error(L);
}

void mw_require_transaction(lua_State *L) {
    const mw_transactions *transactions = &mw_script_of(L)->transactions;
    if (transactions->read_only && mw_script_of(L)->rewind.player)
        mw_raise(L, "mw.rewind's function only reads; return what it finds, and change or send things after it");
    if (transactions->read_only) mw_raise(L, "a view only reads; it cannot change or send anything");
    if (!transactions->depth) mw_raise(L, "nothing can be changed outside a callback");
}

void mw_require_authority(lua_State *L) {
    if (!mw_state_of(L)->world.is_server && !mw_is_predicting(L))
        mw_raise(L, "only the server changes entities and settings; send a request");
    mw_require_transaction(L);
}

void mw_reserve_effect(lua_State *L) {
    mw_effects *effects = &mw_script_of(L)->transactions.effects;
    mw_require_transaction(L);
    if (effects->queue.count >= MW_MAX_EFFECTS) mw_raise(L, "too many sends, timers and events at once");
    if (!MW_RESERVE(effects->queue, effects->queue.count + 1)) mw_raise_no_memory(L);
}

void mw_add_effect(lua_State *L, mw_effect effect, mw_bytes data) {
    mw_reserve_effect(L);
    mw_script *script = mw_script_of(L);
    effect.source = mw_instance_of(L)->id;
    bool is_skipped =
        mw_is_predicting(L) && effect.kind->perform && (!effect.kind->is_cue || script->prediction.is_rerun);
    if (is_skipped && effect.kind->release) effect.kind->release(script, &effect);
    if (!is_skipped && !mw_effects_add(&script->transactions.effects, effect, data)) mw_raise_no_memory(L);
}
