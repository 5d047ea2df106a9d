/* `moonwire.sys.world`: finding and making entities, and reading and writing their fields through a handle. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script/frozen.h"
#include "script/libraries.h"
#include "script/listeners.h"
#include "script/placing.h"
#include "script/typed.h"
#include "vm/budget.h"
#include "world/family.h"
#include "world/rooms.h"

/* These two take the handle at index 1, which the caller has checked. */
static uint64_t self_id(lua_State *L) {
    return ((const mw_handle *)lua_touserdata(L, 1))->id;
}

static mw_entity *find_self(lua_State *L) {
    mw_handle *handle = lua_touserdata(L, 1);
    return mw_world_find_cached(&mw_state_of(L)->world, handle->id, &handle->cache);
}

/* A prediction leaves out what it would write to a `server` field. */
static bool is_write_skipped(lua_State *L, const mw_table *table, uint32_t field) {
    return mw_is_predicting(L) && !mw_world_holds(&mw_state_of(L)->world, table->layout, field);
}

/* The field's name as text, for an error. mw.add may have been given none. */
static const char *asked_name(lua_State *L) {
    lua_settop(L, 2);
    return luaL_tolstring(L, 2, NULL);
}

static _Noreturn void no_such_field(lua_State *L, const mw_table *table) {
    const char *name = asked_name(L);
    const char *hint = mw_push_hint(L, name, table->layout);
    if (table->use == MW_SETTINGS) mw_raise(L, "there is no setting named \"%s\"%s", name, hint);
    mw_raise(L, "%s has no field named \"%s\"%s", table->layout->name, name, hint);
}

static int find_field(lua_State *L, const mw_table *table, int index) {
    if (!table || lua_type(L, index) != LUA_TSTRING) return -1;
    return mw_type_find(table->layout, mw_check_bytes(L, index));
}

static void push_field(lua_State *L, const mw_entity *entity, uint32_t field) {
    const mw_type *layout = entity->table->layout;
    mw_script *script = mw_script_of(L);
    const mw_world *world = &script->state->world;
    if (!mw_world_holds(world, layout, field)) {
        mw_refuse_missing_field(L, layout, field);
        lua_pushnil(L);
        return;
    }
    mw_push_typed(L, layout->fields[field].type, mw_script_field(script, entity, field), true);
}

static bool despawn_family(mw_world *world, mw_entity *entity) {
    if (world->is_server) return mw_journal_despawn(world, entity);
    mw_ids family = {0};
    bool ok = mw_family_list(world, entity, &family);
    for (size_t i = family.count; ok && i-- > 0;) ok = mw_journal_despawn(world, mw_world_find(world, family.items[i]));
    free(family.items);
    return ok;
}

static int entity_despawn(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_entity *entity = mw_world_find(world, mw_handle_check(L, 1, MW_TAG_ENTITY));
    mw_require_authority(L);
    if (!lua_isnoneornil(L, 2)) mw_raise(L, "entity:despawn takes no argument");
    size_t mark = mw_journal_mark(world);
    if (entity && !(despawn_family(world, entity) && mw_rooms_clear_despawned(world, mark, false)))
        mw_raise_no_memory(L);
    return 0;
}

/* A despawned entity keeps its fields until its listeners have run; after that they read nil. */
static int entity_index(lua_State *L) {
    const mw_entity *entity = find_self(L);
    if (entity && entity->table->layout->hidden) entity = NULL;
    mw_world_reveal_entity(&mw_state_of(L)->world, entity);
    int field = find_field(L, entity ? entity->table : NULL, 2);
    const char *name = field < 0 && lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (field >= 0) push_field(L, entity, (uint32_t)field);
    else if (strcmp(name, "id") == 0) lua_pushinteger(L, (lua_Integer)self_id(L));
    else if (strcmp(name, "exists") == 0) lua_pushboolean(L, mw_entity_exists(entity));
    else if (strcmp(name, "despawn") == 0) lua_pushcfunction(L, entity_despawn);
    else if (!entity) lua_pushnil(L);
    else if (strcmp(name, "key") == 0) mw_decode_plain(&(mw_decoder){L, mw_reader_of(mw_cell_bytes(&entity->key))});
    else no_such_field(L, entity->table);
    return 1;
}

static void check_parent(const mw_encoder *encoder, int index, const mw_entity *child) {
    const mw_handle *handle = mw_handle_test(encoder->L, index);
    if (!handle) return;
    const mw_entity *parent = mw_world_find(&encoder->state->world, handle->id);
    mw_path path = MW_FIELD_PATH(child->table, &child->table->layout->fields[MW_FIELD_PARENT]);
    if (!parent) mw_encode_fail(encoder, &path, "that entity no longer exists");
    if (mw_journal_may_adopt(&encoder->state->world, parent, child)) return;
    mw_encode_fail(encoder, &path, "that would make a cycle, or more than %d levels", MW_MAX_FAMILY_DEPTH);
}

static void require_capacity(lua_State *L, const mw_table *table) {
    if (mw_state_of(L)->world.bytes[table->mod] < MW_MAX_ENTITY_BYTES) return;
    mw_raise(L, "a mod's entities take at most %d MiB; despawn some", (int)(MW_MAX_ENTITY_BYTES / MW_MIB));
}

/* The value at `index`; or with `addend`, the sum of its field and the stack from there up. */
static void encode_field(const mw_encoder *encoder, const mw_table *table, uint32_t number, int index,
                         const mw_entity *addend) {
    const mw_field *field = &table->layout->fields[number];
    mw_path path = MW_FIELD_PATH(table, field);
    if (table->layout->viewer_mask >> number & 1)
        mw_encode_fail(encoder, &path, "a viewer field is computed by mw.view");
    if (addend) mw_encode_sum(encoder, mw_entity_field(addend, number), index, field, &path);
    else mw_encode_typed(encoder, index, field->type, field->clamp, &path);
}

static void store_field(const mw_encoder *encoder, mw_entity *entity, uint32_t number, int index) {
    size_t size = encoder->out->size;
    if (size > sizeof(mw_cell) && size > sizeof(mw_cell) + mw_entity_field(entity, number).size)
        require_capacity(encoder->L, entity->table);
    if (number == MW_FIELD_PARENT) check_parent(encoder, index, entity);
    if (!mw_journal_write(&encoder->state->world, entity, number, mw_buf_bytes(encoder->out)))
        mw_raise_no_memory(encoder->L);
    if (number == MW_FIELD_PARENT) mw_place_with_parent(encoder->L, entity);
}

static _Noreturn void refuse_write(lua_State *L, const mw_table *table) {
    const char *name = asked_name(L);
    if (!strcmp(name, "id") || !strcmp(name, "key") || !strcmp(name, "exists"))
        mw_raise(L, "\"%s\" is read-only", name);
    no_such_field(L, table);
}

/* (entity, field, value ...) */
static int write_field(lua_State *L, bool adds) {
    mw_entity *entity = find_self(L);
    mw_require_authority(L);
    mw_encoder encoder = mw_scratch_encoder(L);
    if (!mw_entity_exists(entity)) mw_raise(L, "cannot set \"%s\": the entity no longer exists", asked_name(L));
    int field = find_field(L, entity->table, 2);
    if (field < 0) refuse_write(L, entity->table);
    if (is_write_skipped(L, entity->table, (uint32_t)field)) return 0;
    if (!adds && entity->table->layout->fields[field].type->is_room) return mw_place_entity(L, entity, 3), 0;
    encode_field(&encoder, entity->table, (uint32_t)field, 3, adds ? entity : NULL);
    store_field(&encoder, entity, (uint32_t)field, 3);
    return 0;
}

static int entity_newindex(lua_State *L) {
    return write_field(L, false);
}

static int sys_add(lua_State *L) {
    mw_handle_check(L, 1, MW_TAG_ENTITY);
    return write_field(L, true);
}

static int entity_tostring(lua_State *L) {
    uint64_t id = self_id(L);
    const mw_entity *entity = mw_map_get(&mw_state_of(L)->world.entities, id);
    lua_pushfstring(L, "%s#%I", entity ? entity->table->layout->name : "entity", (lua_Integer)id);
    return 1;
}

const luaL_Reg mw_sys_entity_methods[] = {
    {"__index", entity_index}, {"__newindex", entity_newindex}, {"__tostring", entity_tostring}, {NULL, NULL}};

/* The result lies in the scratch buffer. */
static mw_bytes encode_key(lua_State *L, int index) {
    mw_buf *out = mw_scratch_encoder(L).out;
    int is_integer = 0;
    lua_Integer number = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
    if (is_integer) mw_value_write_int(out, number);
    else if (lua_type(L, index) == LUA_TSTRING) mw_value_write_string(out, mw_check_bytes(L, index));
    else mw_raise(L, "a key is a string or an integer, not %s", mw_type_name(L, index));
    if (out->failed) mw_raise_no_memory(L);
    return mw_buf_bytes(out);
}

/* (entity, fields). The room comes last, so that it is checked against the parent's. */
static int fill_entity(lua_State *L) {
    bool has_room = false;
    mw_entity *entity = lua_touserdata(L, 1);
    mw_encoder encoder = mw_scratch_encoder(L);
    mw_encode_check_keys(&encoder, 2, entity->table->layout, &(mw_path){.name = entity->table->layout->name});
    for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
        uint32_t field = (uint32_t)find_field(L, entity->table, 3);
        bool is_room = entity->table->layout->fields[field].type->is_room;
        has_room = has_room || is_room;
        if (is_room || is_write_skipped(L, entity->table, field)) continue;
        mw_buf_clear(encoder.out);
        encode_field(&encoder, entity->table, field, 4, NULL);
        store_field(&encoder, entity, field, 4);
    }
    if (has_room && lua_getfield(L, 2, "room")) mw_place_entity(L, entity, 3);
    mw_handle_push(L, MW_TAG_ENTITY, entity->id);
    return 1;
}

static int sys_spawn(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_table *table = mw_check_table(L, 1);
    mw_require_authority(L);
    lua_settop(L, 3);
    if (!lua_istable(L, 2))
        mw_raise(L, "%s:spawn takes a table of fields, not %s", table->layout->name, mw_type_name(L, 2));
    if (table->layout->hidden) mw_raise(L, "%s is no longer in the schema", table->layout->name);
    mw_bytes key = lua_isnil(L, 3) ? (mw_bytes){0} : encode_key(L, 3);
    if (lua_rawlen(L, 3) > MW_MAX_KEY_BYTES) mw_raise(L, "a key has at most %d bytes", MW_MAX_KEY_BYTES);
    if (key.size && mw_world_find_key(world, table, key)) {
        mw_raise(L, "%s already has an entity with the key \"%s\"", table->layout->name, luaL_tolstring(L, 3, NULL));
    }
    require_capacity(L, table);
    size_t mark = mw_journal_mark(world);
    mw_spawner spawner = mw_script_of(L)->spawner;
    mw_entity *entity =
        spawner.spawn ? spawner.spawn(L, spawner.context, table, key) : mw_journal_spawn(world, table, 0, key);
    if (!entity) mw_raise_no_memory(L);

    /* A mod may catch the error, and must not be left with half an entity. */
    lua_pushcfunction(L, fill_entity);
    lua_pushlightuserdata(L, entity);
    mw_thaw(L, 2);
    if (lua_pcall(L, 2, 1, 0) == LUA_OK) return 1;
    mw_journal_undo(world, mark);
    return lua_error(L);
}

static int sys_get(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    const mw_table *table = mw_check_table(L, 1);
    const mw_entity *entity = mw_world_find_key(world, table, encode_key(L, 2));
    if (entity) mw_world_reveal_entity(world, entity);
    else mw_world_reveal_table(world, table);
    if (mw_entity_exists(entity)) mw_handle_push(L, MW_TAG_ENTITY, entity->id);
    else lua_pushnil(L);
    return 1;
}

static int sys_entity(lua_State *L) {
    mw_handle_push(L, MW_TAG_ENTITY, (uint64_t)luaL_checkinteger(L, 1));
    return 1;
}

static int sys_all(lua_State *L) {
    const mw_table *table = mw_check_table(L, 1);
    uint64_t *ids = lua_newuserdatauv(L, (table->count + 1) * sizeof *ids, 0);
    size_t count = mw_table_ids(table, ids);
    mw_world_reveal_table(&mw_state_of(L)->world, table);
    mw_budget *budget = mw_budget_of(L);
    if (mw_budget_waste(budget, count)) {
        (void)snprintf(budget->advice, sizeof budget->advice,
                       "; it listed every %.120s: to visit fewer, give each a filter on an indexed field",
                       table->layout->name);
    }
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        mw_handle_push(L, MW_TAG_ENTITY, ids[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* (table, field) */
static const mw_field *check_field(lua_State *L) {
    const mw_table *table = mw_check_table(L, 1);
    int field = mw_type_find(table->layout, mw_check_bytes(L, 2));
    if (field < 0) no_such_field(L, table);
    return &table->layout->fields[field];
}

static int sys_default(lua_State *L) {
    const mw_field *field = check_field(L);
    mw_push_typed(L, field->type, mw_cell_bytes(&field->initial), true);
    return 1;
}

/* (table, field, wanted) */
static int sys_check_condition(lua_State *L) {
    const mw_field *field = check_field(L);
    mw_encoder encoder = mw_scratch_encoder(L);
    encoder.preamble = "the filter can never match: ";
    mw_path path = MW_FIELD_PATH(mw_check_table(L, 1), field);
    if (!lua_isnoneornil(L, 3)) mw_check_kind(&encoder, 3, field->type, &path);
    lua_pushboolean(L, mw_type_is_scalar(field->type));
    return 1;
}

static int sys_fields(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    mw_world_reveal_entity(&mw_state_of(L)->world, entity);
    if (!entity || entity->table->layout->hidden) return 0;
    const mw_type *layout = entity->table->layout;
    lua_newtable(L);
    for (uint32_t i = 0; i < layout->field_count && i < MW_MAX_FIELDS; i++) {
        if (!mw_field_is_public(&layout->fields[i])) continue;
        push_field(L, entity, i);
        lua_setfield(L, -2, layout->fields[i].name);
    }
    return 1;
}

static int sys_is_saved(lua_State *L) {
    const mw_entity *entity = mw_world_find(&mw_state_of(L)->world, mw_handle_check(L, 1, MW_TAG_ENTITY));
    lua_pushboolean(L, entity && entity->table->layout->saved);
    return 1;
}

/* (table, change), where no change stands for all three. */
static int sys_observe(lua_State *L) {
    mw_table *table = mw_check_table(L, 1);
    table->observed |=
        (uint8_t)(lua_isnoneornil(L, 2) ? MW_ALL_CHANGES : 1 << luaL_checkoption(L, 2, NULL, mw_change_names));
    mw_instance_of(L)->observes[table->id] = true;
    return 0;
}

static int sys_is_sent(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    int field = entity ? mw_type_find(entity->table->layout, mw_check_bytes(L, 2)) : -1;
    if (field < 0) return 0;
    const mw_type *layout = entity->table->layout;
    lua_pushboolean(L, (int)((layout->reliable_mask | layout->stream_mask) >> field & 1));
    return 1;
}

const luaL_Reg mw_sys_world[] = {
    {"spawn", sys_spawn},     {"get", sys_get},           {"entity", sys_entity},
    {"all", sys_all},         {"default", sys_default},   {"check_condition", sys_check_condition},
    {"is_sent", sys_is_sent}, {"observe", sys_observe},   {"fields", sys_fields},
    {"add", sys_add},         {"is_saved", sys_is_saved}, {NULL, NULL},
};
