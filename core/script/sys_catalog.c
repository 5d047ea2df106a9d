/* `moonwire.sys.catalog`: turns a checked schema into types, tables and messages. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "script/libraries.h"
#include "script/typed.h"
#include "store/load.h"

static lua_Integer int_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    lua_Integer value = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

static double float_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value;
}

static bool flag_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static const mw_type *type_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    const mw_type *type = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return type;
}

/* The caller owns the copy. An absent text is an empty one. */
static char *copy_text_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    char *copy = strdup(luaL_optstring(L, -1, ""));
    if (!copy) mw_raise_no_memory(L);
    lua_pop(L, 1);
    return copy;
}

static int option_field(lua_State *L, int table, const char *name, const char *const *options) {
    lua_getfield(L, table, name);
    int option = luaL_checkoption(L, -1, NULL, options);
    lua_pop(L, 1);
    return option;
}

/* The field's description is on top. */
static void define_field(lua_State *L, mw_field *field) {
    int spec = lua_gettop(L);
    field->name = copy_text_field(L, spec, "name");
    field->name_size = strlen(field->name);
    field->type = type_field(L, spec, "type");
    field->clamp = flag_field(L, spec, "clamp");
    field->stream_hz = float_field(L, spec, "stream");
    field->transient = flag_field(L, spec, "transient") || flag_field(L, spec, "viewer");
    field->index = flag_field(L, spec, "index");
    field->hidden = flag_field(L, spec, "hidden");
    if (field->type) {
        mw_encoder encoder = mw_scratch_encoder(L);
        mw_path path = {.name = field->name};
        if (lua_getfield(L, spec, "default") == LUA_TNIL) mw_type_write_zero(field->type, encoder.out);
        else mw_encode_typed(&encoder, lua_gettop(L), field->type, false, &path);
        mw_encode_check_size(&encoder, &path);
        if (!mw_cell_init(&field->initial, mw_buf_bytes(encoder.out))) mw_raise_no_memory(L);
    }
    lua_settop(L, spec);
}

static void define_fields(lua_State *L, mw_type *type) {
    if (lua_getfield(L, 1, "fields") != LUA_TTABLE) return;
    size_t count = (size_t)lua_rawlen(L, -1);
    type->fields = calloc(count + 1, sizeof *type->fields);
    if (!type->fields) mw_raise_no_memory(L);
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, i + 1);
        type->field_count++;
        define_field(L, &type->fields[i]);
        const mw_field *field = &type->fields[i];
        if (!field->type || field->hidden || i >= MW_MAX_FIELDS) continue;
        uint64_t bit = 1ULL << i;
        if (!flag_field(L, -1, "server")) *(field->stream_hz > 0 ? &type->stream_mask : &type->reliable_mask) |= bit;
        if (flag_field(L, -1, "viewer")) type->viewer_mask |= bit;
        if (flag_field(L, -1, "position")) type->position_mask |= bit;
        if (field->type->is_room) type->room_field = i;
        else if (field->type->refers) type->reference_mask |= bit;
        if (field->type->mentions) type->mention_mask |= bit;
    }
}

static int sys_define_type(lua_State *L) {
    static const char *const kinds[] = {"bool",   "int",    "float", "vector", "string", "bytes", "enum",
                                        "player", "entity", "list",  "record", "value",  NULL};
    luaL_checktype(L, 1, LUA_TTABLE);
    mw_type *type = mw_catalog_add_type(&mw_state_of(L)->catalog);
    if (!type && mw_state_of(L)->catalog.types.count < MW_MAX_TYPES) mw_raise_no_memory(L);
    if (!type) mw_raise(L, "a node knows at most %d distinct types until it is restarted", MW_MAX_TYPES);
    type->kind = (mw_kind)option_field(L, 1, "kind", kinds);
    type->name = copy_text_field(L, 1, "name");
    type->saved_as = copy_text_field(L, 1, "saved_as");
    type->optional = flag_field(L, 1, "optional");
    type->hidden = flag_field(L, 1, "hidden");
    type->saved = flag_field(L, 1, "saved");
    type->version = (uint32_t)int_field(L, 1, "version");
    type->is_angle = flag_field(L, 1, "angle");
    type->is_room = flag_field(L, 1, "is_room");
    type->bounded = flag_field(L, 1, "low");
    type->size = (uint32_t)int_field(L, 1, "size");
    type->table = (uint32_t)int_field(L, 1, "table");
    type->element = type_field(L, 1, "element");
    type->min = int_field(L, 1, "low");
    type->max = int_field(L, 1, "high");
    type->low = float_field(L, 1, "low");
    type->high = float_field(L, 1, "high");
    if (flag_field(L, 1, "step")) mw_type_set_step(type, float_field(L, 1, "step"));
    define_fields(L, type);
    type->refers = type->kind == MW_ENTITY || type->kind == MW_VALUE || type->reference_mask ||
                   (type->element && type->element->refers);
    type->mentions = type->kind == MW_PLAYER || type->kind == MW_VALUE || type->mention_mask ||
                     (type->element && type->element->mentions);
    lua_pushlightuserdata(L, type);
    return 1;
}

static uint32_t check_id(lua_State *L, int index) {
    lua_Integer id = luaL_checkinteger(L, index);
    return id > 0 && id < UINT32_MAX ? (uint32_t)id : UINT32_MAX;
}

static int sys_define_table(lua_State *L) {
    static const char *const uses[] = {"entities", "settings", "occupants", NULL};
    mw_world *world = &mw_state_of(L)->world;
    const char *name = luaL_checkstring(L, 3);
    mw_table_use use = (mw_table_use)luaL_checkoption(L, 4, NULL, uses);
    if (!MW_RESERVE(world->occupant_tables, world->occupant_tables.count + 1)) mw_raise_no_memory(L);
    errno = 0;
    mw_table *table = mw_world_add_table(world, check_id(L, 1), mw_check_slot(L, 2));
    if (!table && errno == ENOMEM) mw_raise_no_memory(L);
    if (!table) mw_raise(L, "the table of %s has an id that is taken or too high", name);
    table->use = use;
    if (use == MW_OCCUPANTS) world->occupant_tables.items[world->occupant_tables.count++] = table;
    return 0;
}

static int sys_define_message(lua_State *L) {
    static const char *const kinds[] = {"request", "input", "hold", "event", NULL};
    uint32_t slot = mw_check_slot(L, 2);
    const char *name = luaL_checkstring(L, 3);
    mw_message_kind kind = (mw_message_kind)luaL_checkoption(L, 4, NULL, kinds);
    luaL_checktype(L, 5, LUA_TLIGHTUSERDATA);
    errno = 0;
    mw_message *message = mw_catalog_add_message(&mw_state_of(L)->catalog, check_id(L, 1), name);
    if (!message && errno == ENOMEM) mw_raise_no_memory(L);
    if (!message) mw_raise(L, "no room for %s: a node knows at most %d message layouts", name, MW_MAX_MESSAGES);
    message->mod = slot;
    message->kind = kind;
    message->fields = lua_touserdata(L, 5);
    message->reply = lua_touserdata(L, 6);
    return 0;
}

static int sys_offer(lua_State *L) {
    mw_message *message = mw_check_message(L, 1);
    message->current = lua_toboolean(L, 2);
    message->rate_per_s = luaL_optnumber(L, 3, 0);
    message->burst = luaL_optnumber(L, 4, 0);
    message->unreliable = lua_toboolean(L, 5);
    message->predicted = lua_toboolean(L, 6);
    message->is_paced_by_subject = lua_toboolean(L, 7);
    if (message->predicted) mw_state_of(L)->catalog.has_predicted = true;
    return 0;
}

typedef struct {
    const mw_entity *entity;
    const mw_field *from, *to;
    mw_bytes value;
    mw_buf *out;
} conversion;

/* A value changes type by way of Lua: it fits if a script could have written it. */
static int run_conversion(lua_State *L) {
    const conversion *work = lua_touserdata(L, 1);
    const mw_entity *entity = work->entity;
    mw_path path = MW_FIELD_PATH(entity->table, work->to);
    mw_push_typed(L, work->from->type, work->value, false);
    if (lua_isnil(L, 2) && mw_type_is_ref(work->to->type)) return 0;
    mw_encode_typed(&(mw_encoder){L, work->out, MW_MAX_VALUE_BYTES, mw_state_of(L)}, 2, work->to->type, work->to->clamp,
                    &path);
    return 0;
}

/* Unless memory ran out, a failure leaves the error, the row's id and its key on the stack. A client takes the default
 * instead, since the server's value is on its way, and so does a row that is about to be migrated. */
static bool convert(void *context, const mw_entity *entity, const mw_field *from, mw_bytes value, const mw_field *to,
                    mw_buf *out) {
    lua_State *L = context;
    conversion work = {entity, from, to, value, out};
    lua_pushcfunction(L, run_conversion);
    lua_pushlightuserdata(L, &work);
    mw_error_code failure = mw_pcall(L, 1, 0, 0);
    if (!failure) return true;
    if (failure == MW_ERROR_MEMORY) {
        lua_pop(L, 1);
        return false;
    }
    mw_buf_clear(out);
    if (mw_state_of(L)->world.is_server && !lua_toboolean(L, 3)) {
        lua_pushinteger(L, (lua_Integer)entity->id);
        lua_pushlightuserdata(L, (void *)&entity->key);
        return false;
    }
    lua_pop(L, 1);
    return true;
}

static int sys_reshape(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    uint32_t id = check_id(L, 1);
    luaL_argcheck(L, id < MW_MAX_TABLES && world->tables[id], 1, "no such entity type");
    luaL_checktype(L, 2, LUA_TLIGHTUSERDATA);
    lua_settop(L, 3);
    mw_require_transaction(L);
    const mw_type *old = world->tables[id]->layout, *new = lua_touserdata(L, 2);
    if (old && old != new && (old->position_mask || new->position_mask)) world->positions_reshaped = true;
    size_t mark = mw_journal_mark(world);
    if (mw_journal_reshape(world, world->tables[id], new, convert, L) && mw_load_spare_unchanged(world, mark)) return 0;
    if (lua_gettop(L) == 3) mw_raise_no_memory(L);
    const mw_cell *key = lua_touserdata(L, -1);
    lua_pop(L, 1);
    mw_decode_plain(&(mw_decoder){L, mw_reader_of(mw_cell_bytes(key))});
    return 3;
}

static int sys_bytes_sent(lua_State *L) {
    lua_pushinteger(
        L, (lua_Integer)(lua_toboolean(L, 2) ? mw_check_table(L, 1)->sent_bytes : mw_check_message(L, 1)->bytes));
    return 1;
}

const luaL_Reg mw_sys_catalog[] = {
    {"define_type", sys_define_type},
    {"define_table", sys_define_table},
    {"define_message", sys_define_message},
    {"offer", sys_offer},
    {"reshape", sys_reshape},
    {"bytes_sent", sys_bytes_sent},
    {NULL, NULL},
};
