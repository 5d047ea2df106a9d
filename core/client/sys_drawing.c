#include "client/sys_drawing.h"

#include <stdlib.h>

#include "client/state.h"
#include "script/handle.h"
#include "script/typed.h"
#include "script/vector.h"
#include "sync/mirror.h"
#include "world/family.h"

static int sys_sampled(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    double time_s = entity ? mw_mirror_sampled_s(&mw_state_of(L)->world, entity) : 0;
    if (time_s == 0) lua_pushnil(L);
    else lua_pushnumber(L, mw_game_time(&mw_state_of(L)->time, time_s));
    return 1;
}

static void push_numbers(lua_State *L, const mw_type *type, mw_numbers numbers) {
    if (type->kind == MW_VECTOR) mw_vector_push(L, numbers.axes, (int)type->size, false);
    else lua_pushnumber(L, numbers.axes[0]);
}

/* (entity, field). A name that is no field here is read in the usual way, which gives nil or words the error. */
static int sys_smooth(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    const mw_type *layout = entity ? entity->table->layout : NULL;
    int field = layout && lua_type(L, 2) == LUA_TSTRING ? mw_type_find(layout, mw_check_bytes(L, 2)) : -1;
    lua_settop(L, 2);
    if (field < 0 || !mw_world_holds(&mw_state_of(L)->world, layout, (uint32_t)field)) {
        lua_gettable(L, 1);
        return 1;
    }
    const mw_type *type = layout->fields[field].type;
    if (!mw_type_axes(type))
        mw_raise(L, "mw.smooth needs a number or a vector, and \"%s\" is neither", layout->fields[field].name);
    mw_numbers drawn;
    if (mw_smoothing_draw(&mw_client_of(mw_script_of(L))->smoothing, entity, (uint32_t)field, &drawn))
        push_numbers(L, type, drawn);
    else mw_push_typed(L, type, mw_entity_field(entity, (uint32_t)field), false);
    return 1;
}

/* (player, fn) */
static int sys_rewind_drawn(lua_State *L) {
    mw_script *script = mw_script_of(L);
    uint32_t player = (uint32_t)mw_handle_check(L, 1, MW_TAG_PLAYER);
    mw_stamp stamp =
        mw_is_predicting(L) ? script->prediction.stamp : mw_smoothing_stamp(&mw_client_of(script)->smoothing);
    return mw_call_rewound(L, 2, (mw_rewind){player, mw_stamp_drawn_s(stamp), 0, stamp.is_smoothed});
}

/* A rerun only repeats a jump that has been drawn already. */
static int sys_snap(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    mw_script *script = mw_script_of(L);
    if (!mw_entity_exists(entity) || script->prediction.is_rerun) return 0;
    mw_world *world = &script->state->world;
    mw_ids family = {0};
    bool ok = mw_family_list(world, entity, &family);
    for (size_t i = 0; ok && i < family.count; i++)
        mw_smoothing_teleport(&mw_client_of(script)->smoothing, mw_world_find(world, family.items[i]));
    free(family.items);
    if (!ok) mw_raise_no_memory(L);
    return 0;
}

static int sys_corrections(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)mw_client_of(mw_script_of(L))->predictor.corrections);
    return 1;
}

const luaL_Reg mw_sys_drawing[] = {
    {"sampled", sys_sampled}, {"smooth", sys_smooth},           {"rewind_drawn", sys_rewind_drawn},
    {"snap", sys_snap},       {"corrections", sys_corrections}, {NULL, NULL},
};
