#include "script/listeners.h"

#include "script/typed.h"

static mw_effect_fn perform;

/* One for each mw_change. The effect's subject is the entity's id, and its data is the field's old value. */
static const mw_effect_kind kinds[] = {[MW_SPAWNED] = {perform}, [MW_CHANGED] = {perform}, [MW_DESPAWNED] = {perform}};

static void run_listeners(lua_State *L, void *context) {
    static const char *const names[] = {"spawn", "change", "despawn"};
    const mw_effect *effect = context;
    const mw_entity *entity = mw_map_get(&mw_state_of(L)->world.entities, (uint64_t)effect->subject);
    mw_vm_push_entry(L, "notice");
    lua_pushinteger(L, entity->table->id);
    lua_pushstring(L, names[effect->kind - kinds]);
    mw_handle_push(L, MW_TAG_ENTITY, entity->id);
    if (effect->kind == &kinds[MW_CHANGED]) {
        const mw_field *field = &entity->table->layout->fields[effect->field];
        lua_pushstring(L, field->name);
        if (effect->data.small.size) mw_push_typed(L, field->type, mw_cell_bytes(&effect->data), true);
    }
    lua_call(L, lua_gettop(L) - 1, 0);
}

static void perform(void *context, const mw_effect *effect) {
    const mw_script *script = context;
    const mw_entity *entity = mw_map_get(&script->state->world.entities, (uint64_t)effect->subject);
    for (size_t slot = 0; entity && slot < MW_MAX_MODS; slot++) {
        mw_instance *instance = script->instances[slot];
        if (instance && instance->observes[entity->table->id])
            mw_script_run(instance, run_listeners, (void *)effect, NULL);
    }
}

void mw_listeners_queue(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old) {
    mw_script *script = context;
    mw_effect effect = {.kind = &kinds[change], .field = field, .subject = (int64_t)entity->id};
    effect.trigger = (uint64_t)entity->table->id << 32 | field << 8 | change;
    if (!mw_effects_add(&script->transactions.effects, effect, old)) script->changes_lost = true;
}
