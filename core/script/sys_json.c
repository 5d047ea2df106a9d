/* `moonwire.sys.json`: Lua values to and from JSON, which yyjson reads and writes.
 *
 * Each block that yyjson asks for is a userdata. So it counts towards the mod's memory, and nothing leaks when an error
 * or the time budget ends a call halfway. */
#include <math.h>
#include <string.h>
#include <yyjson.h>

#include "script/frozen.h"
#include "script/libraries.h"
#include "script/phrase.h"
#include "script/plain.h"
#include "vm/budget.h"

#define SLOTS_PER_LEVEL 12
#define BYTES_PER_STEP 16
#define NULL_NAME "mw.json.null"

/* Both functions keep these at fixed places on the stack. lua/types/sys/json.lua describes the arguments. */
enum { INPUT = 1, NULL_VALUE, OBJECT_METATABLE, SORT, IS_PRETTY, BLOCKS };

/* Raises if there is no memory. The table at BLOCKS keeps the block alive. */
static void *take_block(void *context, size_t size) {
    lua_State *L = context;
    void *block = lua_newuserdatauv(L, size, 0);
    lua_rawsetp(L, BLOCKS, block);
    return block;
}

static void drop_block(void *context, void *block) {
    lua_pushnil(context);
    lua_rawsetp(context, BLOCKS, block);
}

static void *resize_block(void *context, void *block, size_t old_size, size_t size) {
    void *moved = memcpy(take_block(context, size), block, old_size < size ? old_size : size);
    drop_block(context, block);
    return moved;
}

static yyjson_alc push_allocator(lua_State *L) {
    lua_settop(L, BLOCKS - 1);
    lua_newtable(L);
    return (yyjson_alc){take_block, resize_block, drop_block, L};
}

static bool push_value(lua_State *L, yyjson_val *value, int depth);

static bool push_array(lua_State *L, yyjson_val *array, int depth) {
    lua_createtable(L, (int)yyjson_arr_size(array), 0);
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (lua_Integer place = 1; yyjson_arr_iter_has_next(&items); place++) {
        if (!push_value(L, yyjson_arr_iter_next(&items), depth)) return false;
        lua_rawseti(L, -2, place);
    }
    return true;
}

static bool push_object(lua_State *L, yyjson_val *object, int depth) {
    lua_createtable(L, 0, (int)yyjson_obj_size(object));
    lua_pushvalue(L, OBJECT_METATABLE);
    lua_setmetatable(L, -2);
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    while (yyjson_obj_iter_has_next(&members)) {
        yyjson_val *key = yyjson_obj_iter_next(&members), *value = yyjson_obj_iter_get_val(key);
        push_value(L, key, depth);
        if (yyjson_is_null(value)) lua_pushnil(L);
        else if (!push_value(L, value, depth)) return false;
        lua_rawset(L, -3);
    }
    return true;
}

/* [-0, +1] `depth` counts the arrays and objects around the value. Returns false, and leaves the stack untidy, if they
 * nest too deeply. */
static bool push_value(lua_State *L, yyjson_val *value, int depth) {
    mw_budget_step(L, 1);
    if (yyjson_is_ctn(value)) {
        if (depth == MW_MAX_VALUE_DEPTH) return false;
        luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
        return yyjson_is_arr(value) ? push_array(L, value, depth + 1) : push_object(L, value, depth + 1);
    }
    if (yyjson_is_str(value)) lua_pushlstring(L, yyjson_get_str(value), yyjson_get_len(value));
    else if (yyjson_is_bool(value)) lua_pushboolean(L, yyjson_get_bool(value));
    else if (yyjson_is_null(value)) lua_pushvalue(L, NULL_VALUE);
    else if (yyjson_is_real(value) || (yyjson_is_uint(value) && yyjson_get_uint(value) > INT64_MAX))
        lua_pushnumber(L, yyjson_get_num(value));
    else lua_pushinteger(L, yyjson_get_sint(value));
    return true;
}

/* Finds the first bracket that nests too deeply in a well-formed text, since yyjson keeps no positions. */
static size_t find_too_deep(mw_bytes text) {
    size_t at = 0;
    bool in_string = false;
    for (int depth = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte == '\\') at++;
        else if (byte == '"') in_string = !in_string;
        else if (!in_string) depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (depth > MW_MAX_VALUE_DEPTH) break;
    }
    return at;
}

/* Returns nil and a message to Lua. */
static int refuse(lua_State *L, mw_bytes text, size_t at, const char *why) {
    size_t line, column;
    yyjson_locate_pos((const char *)text.data, text.size, at < text.size ? at : text.size, &line, &column, NULL);
    lua_pushnil(L);
    lua_pushfstring(L, "line %I, column %I: %s", (lua_Integer)line, (lua_Integer)column, why);
    return 2;
}

static bool starts_with(mw_bytes text, const char *mark) {
    return text.size >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0;
}

/* A JSON text starts with an ASCII character, so in UTF-16 it has either a byte order mark or a zero byte there. */
static bool is_utf16(mw_bytes text) {
    return starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF") ||
           (text.size >= 2 && !text.data[0] != !text.data[1]);
}

/* yyjson calls a comment an unexpected character, which would not tell an author what to change. */
static const char *explain(mw_bytes text, const yyjson_read_err *error) {
    size_t at = error->pos < text.size ? error->pos : text.size;
    mw_bytes rest = {text.data + at, text.size - at};
    return starts_with(rest, "//") || starts_with(rest, "/*") ? "JSON has no comments" : error->msg;
}

static int sys_decode(lua_State *L) {
    mw_bytes text = mw_check_bytes(L, INPUT);
    luaL_checktype(L, OBJECT_METATABLE, LUA_TTABLE);
    yyjson_alc allocator = push_allocator(L);
    if (text.size > MW_MAX_JSON_BYTES)
        return refuse(L, text, 0, lua_pushfstring(L, "the text is larger than %d bytes", (int)MW_MAX_JSON_BYTES));
    if (is_utf16(text)) return refuse(L, text, 0, "the text is UTF-16; save it as UTF-8");
    if (starts_with(text, "\xEF\xBB\xBF")) text = (mw_bytes){text.data + 3, text.size - 3};
    if (!text.size) return refuse(L, text, 0, "the text is empty");

    mw_budget_step(L, text.size / BYTES_PER_STEP);
    yyjson_read_err error;
    yyjson_doc *doc = yyjson_read_opts((char *)text.data, text.size, YYJSON_READ_NOFLAG, &allocator, &error);
    if (!doc) return refuse(L, text, error.pos, explain(text, &error));
    if (push_value(L, yyjson_doc_get_root(doc), 0)) return 1;
    const char *why = lua_pushfstring(L, "arrays and objects nest deeper than %d", MW_MAX_VALUE_DEPTH);
    return refuse(L, text, find_too_deep(text), why);
}

typedef struct {
    mw_encoder errors; /* only words the errors, with their paths */
    yyjson_mut_doc *doc;
    size_t least_bytes; /* the text will be at least this long, so one that is far too large is refused early */
    size_t indent;      /* spaces for each level */
    int depth;
} json_writer;

static yyjson_mut_val *make_value(json_writer *writer, int index, const mw_path *path);

static void check_size(const json_writer *writer, size_t size, const mw_path *path) {
    if (size <= MW_MAX_JSON_BYTES) return;
    mw_encode_fail(&writer->errors, path, "too large; the limit is %d bytes in all", (int)MW_MAX_JSON_BYTES);
}

static yyjson_mut_val *make_string(json_writer *writer, int index, const mw_path *path) {
    mw_bytes text = mw_check_bytes(writer->errors.L, index);
    check_size(writer, writer->least_bytes += text.size + 2, path);
    mw_budget_step(writer->errors.L, text.size / BYTES_PER_STEP);
    if (!mw_bytes_are_utf8(text)) mw_encode_fail(&writer->errors, path, "a string in JSON must be UTF-8");
    return yyjson_mut_strncpy(writer->doc, (const char *)text.data, text.size);
}

static yyjson_mut_val *make_array(json_writer *writer, int table, lua_Integer count, const mw_path *path) {
    lua_State *L = writer->errors.L;
    yyjson_mut_val *array = yyjson_mut_arr(writer->doc);
    for (lua_Integer place = 1; place <= count; place++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, table, place) == LUA_TNIL)
            mw_encode_fail(&writer->errors, path,
                           "the list has no item %I; fill a gap with " NULL_NAME ", or make the keys strings", place);
        yyjson_mut_arr_append(array, make_value(writer, lua_gettop(L), &(mw_path){.up = path, .index = place}));
    }
    return array;
}

/* The keys are sorted by the sandbox's table.sort, because the time budget can stop that. */
static yyjson_mut_val *make_object(json_writer *writer, int table, int count, const mw_path *path) {
    lua_State *L = writer->errors.L;
    lua_createtable(L, count, 0);
    int keys = lua_gettop(L), place = 0;
    for (lua_pushnil(L); lua_next(L, table);) {
        lua_copy(L, -2, -1);
        if (lua_type(L, -1) != LUA_TSTRING)
            mw_encode_fail(&writer->errors, &(mw_path){.up = path, .key = keys + 1},
                           "the keys of a table must be all strings, or else 1 to n");
        lua_rawseti(L, keys, ++place);
    }
    lua_pushvalue(L, SORT);
    lua_pushvalue(L, keys);
    lua_call(L, 1, 0);
    yyjson_mut_val *object = yyjson_mut_obj(writer->doc);
    for (place = 1; place <= count; place++, lua_pop(L, 2)) {
        lua_rawgeti(L, keys, place);
        yyjson_mut_val *key = make_string(writer, keys + 1, path);
        lua_pushvalue(L, keys + 1);
        lua_rawget(L, table);
        yyjson_mut_obj_add(object, key, make_value(writer, keys + 2, &(mw_path){.up = path, .key = keys + 1}));
    }
    lua_pop(L, 1);
    return object;
}

/* [-0, +1] Pushes a table that can be read raw, and has what `pairs` finds in the one at `index`. */
static void push_contents(lua_State *L, int index) {
    mw_thaw(L, index);
    int top = lua_gettop(L);
    if (luaL_getmetafield(L, top, "__pairs") == LUA_TNIL) return;
    lua_pushvalue(L, top);
    lua_call(L, 1, 3);
    lua_newtable(L);
    lua_replace(L, top);
    for (;; lua_rawset(L, top)) {
        mw_budget_step(L, 1);
        for (int i = 1; i <= 3; i++) lua_pushvalue(L, top + i);
        lua_call(L, 2, 2);
        if (lua_isnil(L, -2)) break;
        lua_copy(L, -2, top + 3);
    }
    lua_settop(L, top);
}

static yyjson_mut_val *make_table(json_writer *writer, int index, const mw_path *path) {
    lua_State *L = writer->errors.L;
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    mw_path here = *path;
    here.table = lua_topointer(L, index);
    mw_encode_check_nesting(&writer->errors, &here);
    writer->depth++;

    int top = lua_gettop(L), count = 0;
    bool is_object = lua_getmetatable(L, index) && lua_rawequal(L, -1, OBJECT_METATABLE), is_list = true;
    push_contents(L, index);
    int table = lua_gettop(L);
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1), count++) {
        mw_budget_step(L, 1);
        is_list = is_list && lua_isinteger(L, -2);
    }
    yyjson_mut_val *made =
        is_list && !is_object ? make_array(writer, table, count, &here) : make_object(writer, table, count, &here);
    lua_settop(L, top);
    writer->depth--;
    return made;
}

/* [-0, +0] */
static yyjson_mut_val *make_value(json_writer *writer, int index, const mw_path *path) {
    lua_State *L = writer->errors.L;
    mw_budget_step(L, 1);
    if (writer->depth) check_size(writer, writer->least_bytes += 1 + writer->indent * (size_t)writer->depth, path);
    switch (lua_type(L, index)) {
    case LUA_TNIL: return yyjson_mut_null(writer->doc);
    case LUA_TBOOLEAN: return yyjson_mut_bool(writer->doc, lua_toboolean(L, index));
    case LUA_TSTRING: return make_string(writer, index, path);
    case LUA_TTABLE:
        if (mw_is_phrase(L, index)) mw_encode_fail(&writer->errors, path, "JSON has no phrase; use mw.translate");
        return make_table(writer, index, path);
    case LUA_TNUMBER:
        if (lua_isinteger(L, index)) return yyjson_mut_sint(writer->doc, lua_tointeger(L, index));
        if (!isfinite(lua_tonumber(L, index))) mw_encode_fail(&writer->errors, path, "JSON has no NaN or infinity");
        return yyjson_mut_real(writer->doc, lua_tonumber(L, index));
    default:
        if (lua_rawequal(L, index, NULL_VALUE)) return yyjson_mut_null(writer->doc);
        mw_encode_fail(&writer->errors, path, "JSON has no %s%s", mw_type_name(L, index),
                       mw_handle_test(L, index) ? "; give its id, or the fields that you need" : "");
    }
}

static int sys_encode(lua_State *L) {
    yyjson_alc allocator = push_allocator(L);
    bool is_pretty = lua_toboolean(L, IS_PRETTY);
    json_writer writer = {
        .errors = {.L = L, .preamble = "mw.json.encode: "},
        .doc = yyjson_mut_doc_new(&allocator),
        .indent = is_pretty ? 2 : 0,
    };
    mw_path root = {.name = "value"};
    yyjson_mut_doc_set_root(writer.doc, make_value(&writer, INPUT, &root));
    size_t size;
    yyjson_write_err error;
    yyjson_write_flag flags = is_pretty ? YYJSON_WRITE_PRETTY_TWO_SPACES : YYJSON_WRITE_NOFLAG;
    const char *text = yyjson_mut_write_opts(writer.doc, flags, &allocator, &size, &error);
    if (!text) mw_encode_fail(&writer.errors, &root, "%s", error.msg);
    check_size(&writer, size, &root);
    lua_pushlstring(L, text, size);
    return 1;
}

const luaL_Reg mw_sys_json[] = {{"decode", sys_decode}, {"encode", sys_encode}, {NULL, NULL}};
