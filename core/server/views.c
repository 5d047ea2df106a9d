#include "server/views.h"

#include "script/typed.h"

typedef struct {
    const mw_entity *entity;
    uint32_t field, player;
    mw_buf *out;
} view;

/* (view, value). The sandbox calls this inside the callback, so that a value which does not fit is the mod's error. */
static int accept_view(lua_State *L) {
    const view *work = lua_touserdata(L, 1);
    const mw_field *field = &work->entity->table->layout->fields[work->field];
    mw_encoder encoder = mw_scratch_encoder(L);
    mw_path path = MW_FIELD_PATH(work->entity->table, field);
    lua_settop(L, 2);
    if (lua_isnil(L, 2) && !field->type->optional) return 0;
    mw_encode_typed(&encoder, 2, field->type, field->clamp, &path);
    mw_write_raw(work->out, mw_buf_bytes(encoder.out));
    return 0;
}

static void run_view(lua_State *L, void *context) {
    const view *work = context;
    mw_script_of(L)->transactions.effects.cause.actor = work->player;
    mw_vm_push_entry(L, "view");
    lua_pushinteger(L, work->entity->table->id);
    lua_pushstring(L, work->entity->table->layout->fields[work->field].name);
    mw_handle_push(L, MW_TAG_ENTITY, work->entity->id);
    mw_handle_push(L, MW_TAG_PLAYER, work->player);
    lua_pushcfunction(L, accept_view);
    lua_pushlightuserdata(L, context);
    lua_call(L, 6, 0);
}

uint64_t mw_compute_view(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out) {
    mw_script *script = context;
    mw_instance *mod = script->instances[entity->table->mod];
    uint64_t started_ns = mw_monotonic_ns();
    script->transactions.read_only = true;
    script->state->world.commits.dependency = 0;
    if (mod) mw_script_run(mod, run_view, &(view){entity, field, player, out}, NULL);
    script->transactions.read_only = false;
    mw_await_dependency(script->state, mw_roster_player(&script->state->roster, player)->peer);
    script->state->world.commits.dependency = 0;
    return mw_monotonic_ns() - started_ns;
}
