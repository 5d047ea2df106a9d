/* These functions recurse as deep as the type does, which the schema limits. */
#include "script/typed.h"

#include <math.h>

#include "script/frozen.h"
#include "script/phrase.h"
#include "script/vector.h"
#include "vm/shapes.h"

#define SLOTS_PER_LEVEL 8

static const char *const axes[] = {"x", "y", "z"};

const char *mw_push_hint(lua_State *L, const char *name, const mw_type *type) {
    luaL_checkstack(L, 8, NULL);
    mw_vm_push_entry(L, "hint");
    lua_pushstring(L, name);
    lua_newtable(L);
    for (uint32_t i = 0; i < type->field_count; i++) {
        lua_pushboolean(L, mw_field_is_public(&type->fields[i]));
        lua_setfield(L, -2, type->fields[i].name);
    }
    lua_call(L, 2, 1);
    return lua_tostring(L, -1);
}

static _Noreturn void mismatch(const mw_encoder *encoder, int index, const char *expected, const mw_path *path) {
    const char *advice = mw_is_phrase(encoder->L, index) ? "; use mw.translate, or a field of the type value" : "";
    mw_encode_fail(encoder, path, "expected %s, got %s%s", expected, mw_type_name(encoder->L, index), advice);
}

static lua_Integer check_int(const mw_encoder *encoder, int index, const mw_path *path) {
    lua_State *L = encoder->L;
    if (lua_type(L, index) != LUA_TNUMBER) mismatch(encoder, index, "an integer", path);
    int is_integer;
    lua_Integer value = lua_tointegerx(L, index, &is_integer);
    if (!is_integer) mw_encode_fail(encoder, path, "expected an integer, got %f", lua_tonumber(L, index));
    return value;
}

static void encode_int(const mw_encoder *encoder, lua_Integer value, const mw_type *type, bool clamp,
                       const mw_path *path) {
    if (type->bounded && (value < type->min || value > type->max)) {
        if (!clamp) {
            mw_encode_fail(encoder, path, "%I is outside %I..%I", value, (lua_Integer)type->min,
                           (lua_Integer)type->max);
        }
        value = value < type->min ? type->min : type->max;
    }
    mw_type_write_int(type, encoder->out, value);
}

static double check_float(const mw_encoder *encoder, int index, const mw_path *path) {
    if (lua_type(encoder->L, index) != LUA_TNUMBER) mismatch(encoder, index, "a number", path);
    return lua_tonumber(encoder->L, index);
}

static void encode_float(const mw_encoder *encoder, double value, const mw_type *type, bool clamp,
                         const mw_path *path) {
    if (type->is_angle && isfinite(value)) value = mw_type_wrap(type, value);
    if (type->bounded && !(value >= type->low && value <= type->high)) {
        if (!clamp || isnan(value)) mw_encode_fail(encoder, path, "%f is outside %f..%f", value, type->low, type->high);
        value = value < type->low ? type->low : type->high;
    }
    if (encoder->finite && !isfinite(value)) mw_encode_fail(encoder, path, "a client cannot send NaN or infinity");
    mw_type_write_float(type, encoder->out, value);
}

static void encode_string(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    if (lua_type(encoder->L, index) != LUA_TSTRING) mismatch(encoder, index, "a string", path);
    mw_bytes text = mw_check_bytes(encoder->L, index);
    if (text.size > type->size) {
        mw_encode_fail(encoder, path, "%I bytes is longer than %d", (lua_Integer)text.size, (int)type->size);
    }
    if (type->kind == MW_STRING && !mw_bytes_are_utf8(text)) mw_encode_fail(encoder, path, "not valid UTF-8");
    mw_write_blob(encoder->out, text);
}

/* [-0, +1] */
static const char *push_names(lua_State *L, const mw_type *type) {
    luaL_Buffer names;
    luaL_buffinit(L, &names);
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!mw_field_is_public(&type->fields[i])) continue;
        if (luaL_bufflen(&names)) luaL_addstring(&names, ", ");
        luaL_addstring(&names, type->fields[i].name);
    }
    if (!luaL_bufflen(&names)) luaL_addstring(&names, "none");
    luaL_pushresult(&names);
    return lua_tostring(L, -1);
}

static void encode_enum(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    if (lua_type(L, index) != LUA_TSTRING) mismatch(encoder, index, "a name", path);
    int found = mw_type_find(type, mw_check_bytes(L, index));
    if (found < 0)
        mw_encode_fail(encoder, path, "\"%s\" is not one of %s", lua_tostring(L, index), push_names(L, type));
    mw_write_uint(encoder->out, (uint64_t)found);
}

static void encode_ref(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    const mw_handle *handle = mw_handle_test(encoder->L, index);
    bool wants_entity = type->kind == MW_ENTITY;
    if (!handle || (handle->tag == MW_TAG_ENTITY) != wants_entity) {
        mismatch(encoder, index, wants_entity ? "an entity" : "a player", path);
    }
    const mw_world *world = &encoder->state->world;
    const mw_entity *entity = type->table ? mw_map_get(&world->entities, handle->id) : NULL;
    if (entity && entity->table->id != type->table) {
        const mw_table *expected = mw_world_table(world, type->table);
        mw_encode_fail(encoder, path, "expected %s, got %s", expected ? expected->layout->name : "another type",
                       entity->table->layout->name);
    }
    mw_write_uint(encoder->out, handle->id);
}

static _Noreturn void refuse_axis(const mw_encoder *encoder, int index, const mw_path *axis) {
    mw_thaw(encoder->L, index);
    lua_pushstring(encoder->L, axis->name);
    lua_rawget(encoder->L, -2);
    mismatch(encoder, lua_gettop(encoder->L), "a number", axis);
}

static void encode_vector(const mw_encoder *encoder, int index, const mw_type *type, bool clamp, const mw_path *path) {
    double numbers[3] = {0};
    if (!lua_istable(encoder->L, index)) mismatch(encoder, index, "a table", path);
    luaL_checkstack(encoder->L, SLOTS_PER_LEVEL, NULL);
    uint32_t count = (uint32_t)mw_vector_read(encoder->L, index, numbers);
    for (uint32_t i = 0; i < type->size && i < 3; i++) {
        mw_path here = {.up = path, .name = axes[i]};
        if (i == count) refuse_axis(encoder, index, &here);
        encode_float(encoder, numbers[i], type, clamp, &here);
    }
}

static void encode_list(const mw_encoder *encoder, int table, const mw_type *type, bool clamp, const mw_path *path) {
    lua_State *L = encoder->L;
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
    if (count > type->size) mw_encode_fail(encoder, path, "%I items is more than %d", count, (int)type->size);
    mw_write_uint(encoder->out, (uint64_t)count);
    for (lua_Integer i = 1; i <= count; i++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, table, i) == LUA_TNIL) mw_encode_fail(encoder, path, "not a list: it has no item %I", i);
        mw_encode_typed(encoder, table + 1, type->element, clamp, &(mw_path){.up = path, .index = i});
    }
}

/* The field that the key of a traversal names. */
static int check_key(const mw_encoder *encoder, const mw_type *record, const mw_path *path) {
    lua_State *L = encoder->L;
    mw_bytes name = {0};
    if (lua_type(L, -2) == LUA_TSTRING) name.data = (const uint8_t *)lua_tolstring(L, -2, &name.size);
    int field = name.data ? mw_type_find(record, name) : -1;
    if (field >= 0) return field;
    mw_path stray = {.up = path, .key = lua_gettop(L) - 1};
    const char *hint = name.data ? mw_push_hint(L, lua_tostring(L, -2), record) : "";
    if (*hint) mw_encode_fail(encoder, &stray, "no such field%s", hint);
    mw_encode_fail(encoder, &stray, "no such field; there are: %s", push_names(L, record));
}

void mw_encode_check_keys(const mw_encoder *encoder, int index, const mw_type *record, const mw_path *path) {
    for (lua_pushnil(encoder->L); lua_next(encoder->L, index); lua_pop(encoder->L, 1)) check_key(encoder, record, path);
}

/* Pushes the shape (vm/shapes.h) of a record that has fields. A VM makes it at its first use, and keeps it in the
 * registry under the type's address, which no other type ever gets. */
static void push_shape(lua_State *L, const mw_type *record) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, record) != LUA_TNIL) return;
    lua_pop(L, 1);
    lua_createtable(L, 0, (int)record->field_count);
    for (uint32_t i = 0; i < record->field_count; i++) {
        lua_pushinteger(L, i);
        lua_setfield(L, -2, record->fields[i].name);
    }
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, record);
}

/* A field that is left out takes its default; a required reference has none. */
static void encode_record(const mw_encoder *encoder, int table, const mw_type *type, bool clamp, const mw_path *path) {
    lua_State *L = encoder->L;
    int shape = table + 1, count = (int)type->field_count;
    if (count) push_shape(L, type);
    if (!count || !lua_spreadshape(L, shape, table, count)) mw_encode_check_keys(encoder, table, type, path);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const mw_field *field = &type->fields[i];
        int value = shape + 1 + (int)i;
        if (lua_isnil(L, value) && !mw_type_is_ref(field->type) && !(encoder->lenient && field->type->optional)) {
            mw_write_raw(encoder->out, mw_cell_bytes(&field->initial));
        } else {
            mw_path here = {.up = path, .name = field->name};
            mw_encode_typed(encoder, value, field->type, clamp || field->clamp, &here);
        }
    }
}

static void encode_table(const mw_encoder *encoder, int index, const mw_type *type, bool clamp, const mw_path *path) {
    lua_State *L = encoder->L;
    if (!lua_istable(L, index)) mismatch(encoder, index, "a table", path);
    luaL_checkstack(L, (int)type->field_count + SLOTS_PER_LEVEL, NULL);
    mw_thaw(L, index);
    int table = lua_gettop(L);
    if (type->kind == MW_LIST) encode_list(encoder, table, type, clamp, path);
    else encode_record(encoder, table, type, clamp, path);
    lua_settop(L, table - 1);
}

void mw_encode_typed(const mw_encoder *encoder, int index, const mw_type *type, bool clamp, const mw_path *path) {
    if ((type->optional || (mw_type_is_ref(type) && encoder->lenient)) && lua_isnoneornil(encoder->L, index)) {
        mw_write_byte(encoder->out, 0);
        mw_encode_check_size(encoder, path);
        return;
    }
    if (mw_type_has_nil_byte(type)) mw_write_byte(encoder->out, 1);
    switch (type->kind) {
    case MW_BOOL:
        if (!lua_isboolean(encoder->L, index)) mismatch(encoder, index, "true or false", path);
        mw_write_byte(encoder->out, (uint8_t)lua_toboolean(encoder->L, index));
        break;
    case MW_INT: encode_int(encoder, check_int(encoder, index, path), type, clamp, path); break;
    case MW_FLOAT: encode_float(encoder, check_float(encoder, index, path), type, clamp, path); break;
    case MW_STRING:
    case MW_BYTES: encode_string(encoder, index, type, path); break;
    case MW_ENUM: encode_enum(encoder, index, type, path); break;
    case MW_PLAYER:
    case MW_ENTITY: encode_ref(encoder, index, type, path); break;
    case MW_VECTOR: encode_vector(encoder, index, type, clamp, path); break;
    case MW_LIST:
    case MW_RECORD: encode_table(encoder, index, type, clamp, path); break;
    case MW_VALUE: mw_encode_plain(encoder, index, path); break;
    }
    mw_encode_check_size(encoder, path);
}

static void check_vector_kind(const mw_encoder *encoder, int table, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    uint32_t count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
    if (count > type->size) mw_encode_fail(encoder, path, "expected only %s", type->size == 2 ? "x, y" : "x, y, z");
    for (uint32_t i = 0; i < type->size && i < 3; i++) {
        lua_pushstring(L, axes[i]);
        lua_rawget(L, table);
        check_float(encoder, lua_gettop(L), &(mw_path){.up = path, .name = axes[i]});
    }
}

static void check_list_kind(const mw_encoder *encoder, int table, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        mw_path here = {.up = path, .key = table + 1};
        if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1) mw_encode_fail(encoder, &here, "not a place in a list");
        mw_check_kind(encoder, table + 2, type->element, &here);
    }
}

static void check_record_kind(const mw_encoder *encoder, int table, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    mw_encode_check_keys(encoder, table, type, path);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const mw_field *field = &type->fields[i];
        if (!mw_field_is_public(field)) continue;
        lua_pushstring(L, field->name);
        lua_rawget(L, table);
        mw_check_kind(encoder, table + 1, field->type, &(mw_path){.up = path, .name = field->name});
        lua_pop(L, 1);
    }
}

static void check_table_kind(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    if (!lua_istable(L, index)) mismatch(encoder, index, "a table", path);
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    mw_thaw(L, index);
    int table = lua_gettop(L);
    if (type->kind == MW_VECTOR) check_vector_kind(encoder, table, type, path);
    else if (type->kind == MW_LIST) check_list_kind(encoder, table, type, path);
    else check_record_kind(encoder, table, type, path);
    lua_settop(L, table - 1);
}

void mw_check_kind(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    bool can_be_nil = type->optional || mw_type_is_ref(type);
    if (type->kind == MW_VALUE || (can_be_nil && (lua_isnil(L, index) || luaL_testudata(L, index, "mw.none")))) return;
    bool is_string = lua_type(L, index) == LUA_TSTRING;
    if (type->kind == MW_ENUM && !is_string)
        mw_encode_fail(encoder, path, "expected one of %s, got %s", push_names(L, type), mw_type_name(L, index));
    switch (type->kind) {
    case MW_INT: check_int(encoder, index, path); break;
    case MW_FLOAT: check_float(encoder, index, path); break;
    case MW_STRING:
    case MW_BYTES:
        if (!is_string) mismatch(encoder, index, "a string", path);
        break;
    case MW_VECTOR:
    case MW_LIST:
    case MW_RECORD: check_table_kind(encoder, index, type, path); break;
    default: mw_encode_typed(encoder, index, type, false, path);
    }
}

/* Replaces the table on top of the stack, at `index`, with its axes. */
static void spread_axes(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path) {
    lua_State *L = encoder->L;
    mw_thaw(L, index);
    lua_replace(L, index);
    for (int i = 0; i < 3; i++) {
        lua_pushstring(L, axes[i]);
        lua_rawget(L, index);
    }
    if (type->size == 2 && !lua_isnil(L, -1)) mw_encode_fail(encoder, path, "cannot add a vec3 to a vec2");
    lua_settop(L, index + (int)type->size);
    lua_remove(L, index);
}

void mw_encode_sum(const mw_encoder *encoder, mw_bytes value, int first, const mw_field *field, const mw_path *path) {
    const mw_type *type = field->type;
    bool is_vector = type->kind == MW_VECTOR;
    if (is_vector && lua_gettop(encoder->L) == first && lua_istable(encoder->L, first))
        spread_axes(encoder, first, type, path);
    int count = is_vector ? (int)type->size : 1, given = lua_gettop(encoder->L) - first + 1;
    mw_reader reader = mw_reader_of(value);
    if (!is_vector && type->kind != MW_FLOAT && type->kind != MW_INT)
        mw_encode_fail(encoder, path, "only a field of type int, float, vec2 or vec3 can be added to");
    if (given != count)
        mw_encode_fail(encoder, path, "expected %d %s to add, got %d", count, is_vector ? "numbers" : "number", given);
    if (type->optional && !mw_read_byte(&reader)) mw_encode_fail(encoder, path, "cannot add to nil");
    if (type->optional) mw_write_byte(encoder->out, 1);
    if (type->kind == MW_INT) {
        lua_Integer amount = check_int(encoder, first, path), sum;
        if (__builtin_add_overflow(mw_type_read_int(type, &reader), amount, &sum)) {
            if (!field->clamp) mw_encode_fail(encoder, path, "adding %I does not fit in 64 bits", amount);
            sum = amount < 0 ? LUA_MININTEGER : LUA_MAXINTEGER;
        }
        encode_int(encoder, sum, type, field->clamp, path);
    } else {
        for (int i = 0; i < count && i < 3; i++) {
            const mw_path *here = is_vector ? &(mw_path){.up = path, .name = axes[i]} : path;
            double amount = check_float(encoder, first + i, here);
            encode_float(encoder, mw_type_read_float(type, &reader) + amount, type, field->clamp, here);
        }
    }
    mw_encode_check_size(encoder, path);
}

/* A list cannot hold nil, so there a reference to what is gone stays a handle. */
static void decode_ref(mw_decoder *decoder, const mw_type *type, bool in_list) {
    mw_ref ref = mw_type_read_ref(type, &decoder->in);
    bool known = mw_ref_exists(decoder->state, ref);
    if (known && ref.tag == MW_TAG_ENTITY && decoder->is_visible)
        known = decoder->is_visible(decoder->viewer, mw_world_find_ref(&decoder->state->world, ref));
    if (!known && ref.id && ref.tag == MW_TAG_ENTITY) mw_world_reveal_entity(&mw_state_of(decoder->L)->world, NULL);
    if (known || ((in_list || type->is_room || decoder->keeps_references) && ref.id))
        mw_handle_push(decoder->L, ref.tag, ref.id);
    else lua_pushnil(decoder->L);
}

static void decode_list(mw_decoder *decoder, const mw_type *type) {
    int count = (int)mw_read_uint(&decoder->in, type->size);
    lua_createtable(decoder->L, count, 0);
    for (int i = 1; i <= count; i++) {
        if (mw_type_is_ref(type->element)) decode_ref(decoder, type->element, true);
        else mw_decode_typed(decoder, type->element);
        lua_rawseti(decoder->L, -2, i);
    }
}

static void decode_vector(mw_decoder *decoder, const mw_type *type) {
    double numbers[3] = {0};
    for (uint32_t i = 0; i < type->size && i < 3; i++) numbers[i] = mw_type_read_float(type, &decoder->in);
    luaL_checkstack(decoder->L, SLOTS_PER_LEVEL, NULL);
    mw_vector_push(decoder->L, numbers, (int)type->size, decoder->freeze);
}

static void decode_record(mw_decoder *decoder, const mw_type *type) {
    int count = (int)type->field_count;
    push_shape(decoder->L, type);
    for (int i = 0; i < count; i++) mw_decode_typed(decoder, type->fields[i].type);
    lua_fillshape(decoder->L, -1 - count, count);
    lua_replace(decoder->L, -2);
}

static void decode_table(mw_decoder *decoder, const mw_type *type) {
    lua_State *L = decoder->L;
    luaL_checkstack(L, (int)type->field_count + SLOTS_PER_LEVEL, NULL);
    if (type->kind == MW_LIST) decode_list(decoder, type);
    else if (type->field_count) decode_record(decoder, type);
    else lua_newtable(L);
    if (decoder->freeze) mw_freeze(L);
}

void mw_decode_typed(mw_decoder *decoder, const mw_type *type) {
    lua_State *L = decoder->L;
    mw_reader *in = &decoder->in;
    if (mw_type_has_nil_byte(type) && !mw_read_byte(in)) {
        lua_pushnil(L);
        return;
    }
    switch (type->kind) {
    case MW_BOOL: lua_pushboolean(L, mw_read_byte(in)); break;
    case MW_INT: lua_pushinteger(L, mw_type_read_int(type, in)); break;
    case MW_FLOAT: lua_pushnumber(L, mw_type_read_float(type, in)); break;
    case MW_STRING:
    case MW_BYTES: mw_push_bytes(L, mw_read_blob(in, type->size)); break;
    case MW_ENUM: lua_pushstring(L, type->fields[mw_read_uint(in, type->field_count - 1)].name); break;
    case MW_PLAYER:
    case MW_ENTITY: decode_ref(decoder, type, false); break;
    case MW_VECTOR: decode_vector(decoder, type); break;
    case MW_LIST:
    case MW_RECORD: decode_table(decoder, type); break;
    case MW_VALUE: mw_decode_plain(decoder); break;
    }
}

void mw_push_typed(lua_State *L, const mw_type *type, mw_bytes bytes, bool freeze) {
    mw_decode_typed(&(mw_decoder){L, mw_reader_of(bytes), mw_state_of(L), freeze}, type);
}
