#include "script/listeners.h"

#include "script/typed.h"

const char *const mw_change_names[] = {
    [MW_SPAWNED] = "spawn", [MW_CHANGED] = "change", [MW_DESPAWNED] = "despawn", NULL};

static mw_effect_fn perform;

/* One for each mw_change. The effect's subject is the entity's id, and its data is the field's old value. A spawn's
 * `field` counts the entities that follow that one in its table, and were spawned with it. */
static const mw_effect_kind kinds[] = {[MW_SPAWNED] = {perform}, [MW_CHANGED] = {perform}, [MW_DESPAWNED] = {perform}};

typedef struct {
    const mw_effect *effect;
    const mw_entity *entity;
} notice;

static void run_listeners(lua_State *L, void *context) {
    const mw_effect *effect = ((const notice *)context)->effect;
    const mw_entity *entity = ((const notice *)context)->entity;
    mw_vm_push_entry(L, "notice");
    lua_pushinteger(L, entity->table->id);
    lua_pushstring(L, mw_change_names[effect->kind - kinds]);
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
    uint32_t followers = effect->kind == &kinds[MW_SPAWNED] ? effect->field : 0;
    for (; entity; entity = followers-- ? entity->next : NULL) {
        for (size_t slot = 0; slot < MW_MAX_MODS; slot++) {
            mw_instance *instance = script->instances[slot];
            if (instance && instance->observes[entity->table->id])
                mw_script_run(instance, run_listeners, &(notice){effect, entity}, NULL);
        }
    }
}

/* Adds a spawn to the last effect if it can, so that loading a large world does not queue one for every entity. Only a
 * server does this, since it frees no entity before it has settled, and not in a chain, whose calls are counted. */
static bool joins_last_spawn(mw_script *script, const mw_entity *entity, uint64_t trigger) {
    const mw_effects *effects = &script->transactions.effects;
    uint64_t last_id = script->last_spawn_id;
    script->last_spawn_id = entity->id;
    if (!script->state->world.is_server || effects->settling || !effects->queue.count) return false;
    mw_effect *last = &effects->queue.items[effects->queue.count - 1];
    if (last->kind != &kinds[MW_SPAWNED] || last->trigger != trigger || last->cause.actor != effects->cause.actor ||
        !entity->previous || entity->previous->id != last_id)
        return false;
    last->field++;
    return true;
}

void mw_listeners_queue(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old) {
    mw_script *script = context;
    mw_effect effect = {.kind = &kinds[change], .field = field, .subject = (int64_t)entity->id};
    effect.trigger = (uint64_t)entity->table->id << 32 | field << 8 | change;
    if (change == MW_SPAWNED && joins_last_spawn(script, entity, effect.trigger)) return;
    if (mw_effects_add(&script->transactions.effects, effect, old)) return;
    script->changes_lost = true;
    script->last_spawn_id = 0;
}
