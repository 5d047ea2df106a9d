/* `world.migrate` of `moonwire.sys.world`: takes a page of rows (store/pages.h) through a mod's migrations. It runs in
 * the mod's own VM, so that a row is never copied between two VMs as a table. */
#include "script/cells.h"
#include "script/libraries.h"
#include "script/placing.h"
#include "script/vector.h"
#include "store/pages.h"
#include "vm/shapes.h"

#define DOES_NOT_FIT "does not fit after its migrations: "
#define SLOTS_PER_LEVEL 8

/* The stack: the arguments, the rows' shape (vm/shapes.h), a row's plain values, and the migrated row. */
enum { TABLE = 1, PAGE, RUN_STEPS, SHAPE, VALUES, RESULT };

/* A row on the disk does not say which of its tables were vectors, so the type decides for the value on top. That value
 * was saved under an older schema, so any part of it may be missing or have another shape. [-0, +0] */
static void mark_vectors(lua_State *L, const mw_type *type) {
    if (!lua_istable(L, -1)) return;
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    if (type->kind == MW_VECTOR && mw_has_axes(L, -1)) mw_vector_mark(L, false);
    for (lua_Integer i = 1; type->kind == MW_LIST && i <= (lua_Integer)lua_rawlen(L, -1); i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, i);
        mark_vectors(L, type->element);
    }
    for (uint32_t i = 0; type->kind == MW_RECORD && i < type->field_count; i++, lua_pop(L, 1)) {
        lua_pushstring(L, type->fields[i].name);
        lua_rawget(L, -2);
        mark_vectors(L, type->fields[i].type);
    }
}

/* Pushes a field as a migration sees it. A public field that the row lacks, or that is transient, is read from the
 * entity, except that a setting which follows its default is nil. */
static void push_field(lua_State *L, const mw_entity *entity, uint32_t index, mw_bytes value) {
    const mw_type *layout = entity->table->layout;
    const mw_field *field = &layout->fields[index];
    bool is_fresh = (!value.size || field->transient) && mw_field_is_public(field) && entity->table->use != MW_SETTINGS;
    if (is_fresh ? layout->viewer_mask >> index & 1 : !value.size) lua_pushnil(L);
    else if (is_fresh) mw_push_typed(L, field->type, mw_entity_field(entity, index), false);
    else mw_decode_plain(&(mw_decoder){.L = L, .in = mw_reader_of(value)});
    if (!is_fresh) mark_vectors(L, field->type);
}

/* Pushes a row's fields as two tables, which share no table within them. [-0, +2] */
static void push_row_twice(lua_State *L, const mw_entity *entity, const mw_bytes *values) {
    const mw_type *layout = entity->table->layout;
    int old = lua_gettop(L) + 1, count = (int)layout->field_count;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].type->is_room) lua_pushnil(L);
        else push_field(L, entity, i, values[i]);
    }
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (lua_istable(L, old + (int)i)) push_field(L, entity, i, values[i]);
        else lua_pushvalue(L, old + (int)i);
    }
    lua_fillshape(L, SHAPE, count);
    lua_insert(L, old);
    lua_fillshape(L, SHAPE, count);
    lua_insert(L, old);
}

/* Raises for a key of the result that names no field. */
static void refuse_strays(lua_State *L, const mw_type *layout) {
    for (lua_pushnil(L); lua_next(L, RESULT); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING && mw_page_find_field(layout, mw_check_bytes(L, -2), 0) >= 0) continue;
        mw_raise(L, "is given \"%s\" by a migration, but has no such field", luaL_tolstring(L, -2, NULL));
    }
}

/* A setting that is left nil follows its default, unless it had been assigned nil. */
static void store_result(lua_State *L, mw_entity *entity, const mw_bytes *values) {
    mw_world *world = &mw_state_of(L)->world;
    const mw_table *table = entity->table;
    bool has_strays = !lua_spreadshape(L, SHAPE, RESULT, (int)table->layout->field_count);
    for (uint32_t i = 0; i < table->layout->field_count; i++) {
        int value = RESULT + 1 + (int)i;
        bool is_nil = lua_isnil(L, value), was_nil = values[i].size && values[i].data[0] == MW_TAG_NIL;
        const mw_field *field = &table->layout->fields[i];
        if (field->hidden || field->type->is_room || table->layout->viewer_mask >> i & 1) continue;
        bool follows_default = table->use == MW_SETTINGS && is_nil && !was_nil;
        mw_bytes cell = follows_default ? MW_NO_BYTES : mw_encode_cell(L, value, table, i, DOES_NOT_FIT);
        if (!mw_cell_is_allowed(world, entity, i, cell)) mw_raise(L, DOES_NOT_FIT MW_PARENT_REFUSED);
        bool is_plain = entity->unborn && i > MW_FIELD_AUDIENCE; /* a new parent or audience changes other rows too */
        if (!(is_plain ? mw_journal_fill : mw_journal_write)(world, entity, i, cell)) mw_raise_no_memory(L);
    }
    if (entity->parent) mw_place_with_parent(L, entity);
    if (has_strays) refuse_strays(L, table->layout);
}

/* A hidden field has its name from the disk, so that may be cut short by a zero byte, and equal another. [-0, +1] */
static void push_shape(lua_State *L, const mw_type *layout) {
    lua_createtable(L, 0, (int)layout->field_count);
    for (uint32_t i = 0; i < layout->field_count; i++, lua_pop(L, 1)) {
        if (lua_getfield(L, SHAPE, layout->fields[i].name) != LUA_TNIL) mw_raise(L, "malformed data");
        lua_pushinteger(L, i);
        lua_setfield(L, SHAPE, layout->fields[i].name);
    }
}

/* (table, page, run_steps) */
static int sys_migrate(lua_State *L) {
    const mw_table *table = mw_check_table(L, TABLE);
    const mw_type *layout = table->layout;
    mw_reader page = mw_reader_of(mw_check_bytes(L, PAGE));
    mw_require_transaction(L);
    lua_settop(L, RUN_STEPS);
    luaL_checkstack(L, RESULT + 2 * (int)layout->field_count + LUA_MINSTACK, NULL);
    push_shape(L, layout);
    mw_bytes *values = lua_newuserdatauv(L, layout->field_count * sizeof *values, 0);
    mw_entity *entity = NULL;
    for (mw_page_row row; mw_page_read(&page, &row); lua_settop(L, VALUES)) {
        entity = mw_world_find_next(&mw_state_of(L)->world, entity, (uint64_t)row.id);
        if (!entity || row.version >= layout->version) continue;
        if (entity->table != table || !mw_page_split(&row, layout, values)) mw_raise(L, "malformed data");
        lua_pushvalue(L, RUN_STEPS);
        lua_pushinteger(L, row.id);
        mw_decode_plain(&(mw_decoder){.L = L, .in = mw_reader_of(row.key)});
        lua_pushinteger(L, row.version);
        push_row_twice(L, entity, values);
        lua_call(L, 5, 1);
        luaL_checktype(L, RESULT, LUA_TTABLE);
        store_result(L, entity, values);
    }
    return 0;
}

const luaL_Reg mw_sys_migrate[] = {{"migrate", sys_migrate}, {NULL, NULL}};
