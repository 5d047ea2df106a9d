/* The trusted VM's part of `moonwire.sys.world`: saving, restoring and migrating entities, past the checks that a mod
 * meets. */
#include "script/libraries.h"
#include "script/typed.h"
#include "store/rows.h"

static int sys_resume(lua_State *L) {
    mw_state_of(L)->world.last_id = (uint64_t)luaL_checkinteger(L, 1);
    return 0;
}

static mw_entity *check_row(lua_State *L) {
    mw_entity *entity = mw_check_entity(L, 1);
    luaL_argcheck(L, entity, 1, "no such entity");
    return entity;
}

static int sys_row(lua_State *L) {
    const mw_entity *entity = check_row(L);
    mw_buf *out = mw_scratch_encoder(L).out;
    mw_rows_encode(entity, true, out);
    if (out->failed) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_buf_bytes(out));
    return 1;
}

static int sys_revive(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_table *table = mw_check_table(L, 1);
    lua_Integer id = luaL_checkinteger(L, 2);
    mw_bytes key = mw_check_bytes(L, 3);
    mw_require_transaction(L);
    if (id < 1 || (uint64_t)id > world->last_id || mw_world_find(world, (uint64_t)id))
        mw_raise(L, "its id is not free");
    if (key.size && mw_world_find_key(world, table, key)) mw_raise(L, "another entity has its key");
    if (!mw_journal_spawn(world, table, (uint64_t)id, key)) mw_raise_no_memory(L);
    mw_handle_push(L, MW_TAG_ENTITY, (uint64_t)id);
    return 1;
}

/* Unlike an assignment, this reaches hidden fields, and lets a reference be missing. */
static int put(lua_State *L, bool is_change) {
    mw_entity *entity = check_row(L);
    const mw_type *layout = entity->table->layout;
    int number = mw_type_find_any(layout, luaL_checkstring(L, 2));
    if (number < 0) mw_raise(L, "%s has no field named \"%s\"", entity->table->layout->name, lua_tostring(L, 2));
    mw_require_transaction(L);

    const mw_field *field = &layout->fields[number];
    mw_encoder encoder = mw_scratch_encoder(L);
    encoder.lenient = true;
    if (field->hidden) encoder.limit = MW_MAX_COPY_BYTES; /* as a plain value, it is larger than it was with its type */
    mw_path path = {.up = &(mw_path){.name = entity->table->layout->name}, .name = field->name};
    if (!lua_isnone(L, 3)) mw_encode_typed(&encoder, 3, field->type, field->clamp, &path);
    else if (!entity->table->is_settings) mw_write_raw(encoder.out, mw_cell_bytes(&field->initial));
    mw_encode_check_size(&encoder, &path);

    mw_world *world = &encoder.state->world;
    const mw_handle *parent = number == MW_FIELD_PARENT ? mw_handle_test(L, 3) : NULL;
    if (parent && !mw_journal_may_adopt(mw_map_get(&world->entities, parent->id), entity))
        mw_raise(L, "its parents form a cycle");
    if (!(is_change ? mw_journal_write : mw_journal_convert)(world, entity, (uint32_t)number,
                                                             mw_buf_bytes(encoder.out)))
        mw_raise_no_memory(L);
    return 0;
}

static int sys_put(lua_State *L) {
    return put(L, true);
}

static int sys_convert(lua_State *L) {
    return put(L, false);
}

const luaL_Reg mw_sys_rows[] = {
    {"resume", sys_resume}, {"row", sys_row},         {"revive", sys_revive},
    {"put", sys_put},       {"convert", sys_convert}, {NULL, NULL},
};
