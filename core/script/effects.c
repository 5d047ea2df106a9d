/* What transactions do besides changing the world: sends, timers, and calls of listeners. They are gathered in one
 * list and carried out after the outermost commit, which is called settling. So no listener ever runs inside the code
 * that caused it. A listener's own effects go on the end of the list. */
#include <sodium.h>
#include <stdlib.h>

#include "script/vm.h"

/* A listener may cause its own event once, as one does that corrects the value which it was told of. */
#define FREE_REPEATS 1

static bool append(mw_script *script, mw_effect effect, mw_bytes data) {
    effect.depth = script->effect_depth;
    effect.origin = script->effect_origin;
    effect.actor = script->actor;
    if (!MW_RESERVE(script->effects, script->effects.count + 1) || !mw_cell_init(&effect.data, data)) return false;
    script->effects.items[script->effects.count++] = effect;
    return true;
}

static void require_room(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    mw_transaction_require(L);
    if (script->effects.count >= MW_MAX_EFFECTS) mw_raise(L, "too many sends, timers and events at once");
    if (!MW_RESERVE(script->effects, script->effects.count + 1)) mw_raise_no_memory(L);
}

void mw_effects_add(lua_State *L, mw_effect effect, mw_bytes data) {
    require_room(L);
    effect.vm = mw_vm_of(L)->id;
    if (!append(mw_vm_of(L)->script, effect, data)) mw_raise_no_memory(L);
}

/* The effect's subject is the value on top. [-1, +0] */
static void add_with_value(lua_State *L, mw_effect effect) {
    require_room(L); /* first, so that a refusal leaks no reference */
    effect.subject = luaL_ref(L, LUA_REGISTRYINDEX);
    mw_effects_add(L, effect, (mw_bytes){0});
}

void mw_effects_add_notice(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old) {
    mw_effect effect = {.kind = MW_EFFECT_NOTICE, .change = change, .field = field, .subject = (int64_t)entity->id};
    effect.trigger = (uint64_t)entity->table->id << 32 | field << 8 | change;
    if (!append(context, effect, old)) ((mw_script *)context)->notices_lost = true;
}

/* The VM that holds the effect's value, if it has one and that VM is not closed. */
static mw_vm *find_holder(const mw_script *script, const mw_effect *effect) {
    if (effect->kind < MW_EFFECT_CALL) return NULL;
    mw_vm *parked = script->parked[effect->vm.slot];
    return parked && parked->id.generation == effect->vm.generation ? parked : mw_vm_find(script, effect->vm);
}

static void discard(mw_script *script, mw_effect *effect) {
    mw_vm *vm = find_holder(script, effect);
    if (vm && lua_checkstack(vm->L, 2)) luaL_unref(vm->L, LUA_REGISTRYINDEX, (int)effect->subject);
    mw_cell_free(&effect->data);
}

/* ({ table, key, old value }) */
static int restore_entry(lua_State *L) {
    for (int i = 1; i <= 3; i++) lua_rawgeti(L, 1, i);
    lua_rawset(L, 2);
    return 0;
}

/* This runs no Lua, so it works even in a callback that is over its time budget. */
static void undo_assignment(lua_State *L, int reference) {
    if (!lua_checkstack(L, 2)) return;
    lua_pushcfunction(L, restore_entry);
    lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
}

void mw_effects_undo(mw_script *script, size_t count) {
    while (script->effects.count > count) {
        mw_effect effect = script->effects.items[--script->effects.count];
        mw_vm *vm = effect.kind == MW_EFFECT_UNDO ? find_holder(script, &effect) : NULL;
        if (vm) undo_assignment(vm->L, (int)effect.subject);
        script->unanswered -= effect.kind == MW_EFFECT_REQUEST;
        discard(script, &effect);
    }
}

void mw_effects_free(mw_script *script) {
    for (size_t i = 0; i < script->effects.count; i++) mw_cell_free(&script->effects.items[i].data);
    free(script->effects.items);
}

static void run_deferred(lua_State *L, void *context) {
    const mw_effect *effect = context;
    lua_rawgeti(L, LUA_REGISTRYINDEX, effect->subject);
    lua_call(L, 0, 0);
}

static void run_notice(lua_State *L, void *context) {
    static const char *const names[] = {"spawn", "change", "despawn"};
    const mw_effect *effect = context;
    const mw_entity *entity = mw_map_get(&mw_state_of(L)->world.entities, (uint64_t)effect->subject);
    mw_vm_push_entry(L, "notice");
    lua_pushinteger(L, entity->table->id);
    lua_pushstring(L, names[effect->change]);
    mw_handle_push(L, MW_TAG_ENTITY, entity->id);
    if (effect->change == MW_CHANGED) {
        const mw_field *field = &entity->table->layout->fields[effect->field];
        lua_pushstring(L, field->name);
        if (effect->data.small.size) mw_push_typed(L, field->type, mw_cell_bytes(&effect->data), true);
    }
    lua_call(L, lua_gettop(L) - 1, 0);
}

static void perform_notice(mw_script *script, mw_effect *effect) {
    const mw_entity *entity = mw_map_get(&script->state->world.entities, (uint64_t)effect->subject);
    for (size_t slot = 0; entity && slot < MW_MAX_MODS; slot++) {
        mw_vm *vm = script->vms[slot];
        if (vm && vm->observes[entity->table->id]) mw_vm_run(vm, run_notice, effect, NULL);
    }
}

static void perform(mw_script *script, mw_effect *effect) {
    mw_vm *vm = mw_vm_find(script, effect->vm);
    if (effect->kind == MW_EFFECT_SEND) mw_perform_send(script, effect);
    else if (effect->kind == MW_EFFECT_REQUEST) mw_perform_request(script, effect);
    else if (effect->kind == MW_EFFECT_NOTICE) perform_notice(script, effect);
    else if (effect->kind != MW_EFFECT_UNDO && vm) mw_vm_run(vm, run_deferred, effect, NULL);
}

/* What listeners that keep setting each other off have cost, in one settling. */
typedef struct {
    size_t calls;
    uint64_t started_ns;
    bool reported;
} loop_cost;

/* Whether the listeners that the effect runs are already among those that led to it. */
static bool is_looping(const mw_script *script, const mw_effect *effect) {
    int repeats = 0;
    for (const mw_effect *link = effect; link->depth;) {
        link = &script->effects.items[link->origin];
        repeats += link->trigger == effect->trigger;
    }
    return repeats > FREE_REPEATS;
}

/* Only loops are limited. Work that is merely large, such as a listener for each row of a restored world, is all done.
 */
static bool may_perform(const mw_script *script, const mw_effect *effect, loop_cost *loops) {
    if (!effect->trigger) return true;
    if (effect->depth >= MW_MAX_CHAIN_DEPTH) return false;
    if (!is_looping(script, effect)) return true;
    if (++loops->calls > MW_MAX_CHAIN_CALLS) return false;
    if (loops->calls == 1) loops->started_ns = mw_cpu_ns();
    else if (mw_cpu_ns() - loops->started_ns > script->budget.callback_ns) loops->calls = MW_MAX_CHAIN_CALLS;
    return true;
}

static void settle_one(mw_script *script, size_t index, loop_cost *loops) {
    mw_effect effect = script->effects.items[index]; /* a copy: performing it may move the list */
    script->effect_depth = effect.depth + 1;
    script->effect_origin = (uint32_t)index;
    script->actor = effect.actor;
    if (may_perform(script, &effect, loops)) {
        perform(script, &effect);
    } else if (!loops->reported) {
        loops->reported = true;
        mw_bytes text = mw_bytes_of("listeners keep setting each other off; the rest of the chain was dropped");
        mw_script_notify(script, "fault", effect.vm.slot, text, (mw_bytes){0});
    }
    discard(script, &effect);
}

void mw_script_settle(mw_script *script) {
    if (script->settling || script->open_marks) return;
    if (script->notices_lost) {
        script->notices_lost = false;
        mw_bytes text = mw_bytes_of("not enough memory to tell an entity's listeners of a change");
        mw_script_notify(script, "fault", MW_TRUSTED, text, (mw_bytes){0});
    }
    if (!script->effects.count) return;
    script->settling = true;
    uint32_t actor = script->actor;
    loop_cost loops = {0};
    /* A "last call" runs only once every other effect has, including those that an earlier last call added. So there
     * are two cursors: `next` drains the ordinary effects before each step of `next_last`. */
    for (size_t next = 0, next_last = 0; next_last < script->effects.count; next_last++) {
        for (; next < script->effects.count; next++) {
            if (script->effects.items[next].kind != MW_EFFECT_LAST_CALL) settle_one(script, next, &loops);
        }
        if (script->effects.items[next_last].kind == MW_EFFECT_LAST_CALL) settle_one(script, next_last, &loops);
    }
    script->effects.count = 0;
    script->effect_depth = 0;
    script->actor = actor;
    script->settling = false;
}

static int sys_settle(lua_State *L) {
    mw_script_settle(mw_vm_of(L)->script);
    return 0;
}

/* (fn, trigger, last) */
static int sys_defer(lua_State *L) {
    mw_effect effect = {.kind = lua_toboolean(L, 3) ? MW_EFFECT_LAST_CALL : MW_EFFECT_CALL};
    if (!lua_isnoneornil(L, 2)) {
        mw_bytes name = mw_check_bytes(L, 2);
        crypto_shorthash((uint8_t *)&effect.trigger, name.data, name.size, mw_state_of(L)->world.hash_key);
    }
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    add_with_value(L, effect);
    return 0;
}

/* (table, key, value) */
static int sys_assign(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 3);
    if (!mw_vm_of(L)->script->open_marks && !mw_vm_of(L)->script->read_only) return lua_rawset(L, 1), 0;
    lua_createtable(L, 3, 0);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 2);
    lua_rawget(L, 1);
    for (int i = 3; i >= 1; i--) lua_rawseti(L, 4, i);
    add_with_value(L, (mw_effect){.kind = MW_EFFECT_UNDO});
    lua_rawset(L, 1);
    return 0;
}

const luaL_Reg mw_sys_effects[] = {{"settle", sys_settle}, {"defer", sys_defer}, {"assign", sys_assign}, {NULL, NULL}};
