#include "script/plain.h"

#include <ctype.h>
#include <stdlib.h>

#include "script/frozen.h"
#include "script/phrase.h"
#include "script/vector.h"

#define SLOTS_PER_LEVEL 8
#define MAX_GATHERED_PAIRS 4096

mw_encoder mw_scratch_encoder(lua_State *L) {
    mw_script *script = mw_script_of(L);
    mw_buf_clear(&script->scratch);
    return (mw_encoder){L, &script->scratch, MW_MAX_VALUE_BYTES, script->state};
}

static bool is_identifier(const char *text) {
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_') end++;
    return end > text && !*end && !isdigit((unsigned char)*text);
}

/* [-0, +1] */
static void push_path(lua_State *L, const mw_path *path) {
    if (!path->up) {
        lua_pushstring(L, path->name);
        return;
    }
    push_path(L, path->up);
    int kind = path->key ? lua_type(L, path->key) : LUA_TNONE;
    const char *name = kind == LUA_TSTRING ? lua_tostring(L, path->key) : path->name;
    if (name) lua_pushfstring(L, is_identifier(name) ? ".%s" : "[\"%s\"]", name);
    else if (!path->key) lua_pushfstring(L, "[%I]", path->index);
    else if (lua_isinteger(L, path->key)) lua_pushfstring(L, "[%I]", lua_tointeger(L, path->key));
    else lua_pushfstring(L, "[<%s>]", mw_type_name(L, path->key));
    lua_concat(L, 2);
}

void mw_encode_fail(const mw_encoder *encoder, const mw_path *path, const char *format, ...) {
    lua_State *L = encoder->L;
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    lua_pushstring(L, encoder->preamble ? encoder->preamble : "");
    push_path(L, path);
    lua_pushliteral(L, ": ");
    va_list args;
    va_start(args, format);
    lua_pushvfstring(L, format, args);
    va_end(args);
    lua_concat(L, 4);
    lua_error(L);
    abort();
}

void mw_encode_check_size(const mw_encoder *encoder, const mw_path *path) {
    if (encoder->out->failed) mw_raise_no_memory(encoder->L);
    if (encoder->out->size <= encoder->limit) return;
    mw_encode_fail(encoder, path, "too large; the limit is %I bytes in all", (lua_Integer)encoder->limit);
}

void mw_encode_check_nesting(const mw_encoder *encoder, const mw_path *here) {
    int depth = 1;
    for (const mw_path *outer = here->up; outer; outer = outer->up) {
        if (outer->table == here->table) mw_encode_fail(encoder, here, "a table cannot contain itself");
        depth += outer->table != NULL;
    }
    if (depth > MW_MAX_VALUE_DEPTH) mw_encode_fail(encoder, here, "tables nest deeper than %d", MW_MAX_VALUE_DEPTH);
}

static void encode_table(const mw_encoder *encoder, int index, const mw_path *path) {
    lua_State *L = encoder->L;
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    uint8_t tag = mw_is_vector(L, index) ? MW_TAG_VECTOR : MW_TAG_TABLE;
    mw_thaw(L, index);
    int table = lua_gettop(L);
    mw_path here = *path;
    here.table = lua_topointer(L, table);
    mw_encode_check_nesting(encoder, &here);

    lua_Integer count = 0;
    for (; lua_rawgeti(L, table, count + 1) != LUA_TNIL; count++) lua_pop(L, 1);
    lua_pop(L, 1);
    mw_write_byte(encoder->out, tag);
    mw_write_uint(encoder->out, (uint64_t)count);
    for (lua_Integer i = 1; i <= count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, table, i);
        mw_encode_plain(encoder, table + 1, &(mw_path){.up = &here, .index = i});
    }
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        lua_Integer place = lua_isinteger(L, table + 1) ? lua_tointeger(L, table + 1) : 0;
        if (place >= 1 && place <= count) continue;
        mw_path entry = {.up = &here, .key = table + 1};
        mw_encode_plain(encoder, table + 1, &entry);
        mw_encode_plain(encoder, table + 2, &entry);
    }
    mw_write_byte(encoder->out, MW_TAG_NIL);
    lua_pop(L, 1);
}

void mw_encode_plain(const mw_encoder *encoder, int index, const mw_path *path) {
    lua_State *L = encoder->L;
    mw_buf *out = encoder->out;
    const mw_handle *handle = mw_handle_test(L, index);
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: mw_write_byte(out, MW_TAG_NIL); break;
    case LUA_TBOOLEAN: mw_write_byte(out, lua_toboolean(L, index) ? MW_TAG_TRUE : MW_TAG_FALSE); break;
    case LUA_TSTRING: mw_value_write_string(out, mw_check_bytes(L, index)); break;
    case LUA_TTABLE: encode_table(encoder, index, path); break;
    case LUA_TNUMBER:
        if (lua_isinteger(L, index)) mw_value_write_int(out, lua_tointeger(L, index));
        else mw_value_write_float(out, lua_tonumber(L, index));
        break;
    default:
        if (!handle) mw_encode_fail(encoder, path, "a %s is not plain data", mw_type_name(L, index));
        mw_write_byte(out, (uint8_t)handle->tag);
        mw_write_uint(out, handle->id);
    }
    mw_encode_check_size(encoder, path);
}

void mw_encode_stack(lua_State *L, int first, const char *what, mw_buf *out) {
    mw_encoder encoder = {L, out, MW_MAX_COPY_BYTES, NULL};
    mw_path root = {.name = what};
    for (int i = first, top = lua_gettop(L); i <= top; i++) {
        mw_path place = {.up = &root, .index = i - first + 1};
        mw_encode_plain(&encoder, i, top > first ? &place : &root);
    }
}

/* [-0, +1] Pairs are not counted on the wire, so they wait on the stack until their table can be made at its size. */
static void gather_pairs(mw_decoder *decoder) {
    lua_State *L = decoder->L;
    int table = lua_gettop(L) + 1, pairs = 0;
    lua_pushnil(L);
    for (; pairs < MAX_GATHERED_PAIRS && decoder->in.left && *decoder->in.next != MW_TAG_NIL; pairs++) {
        luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
        mw_decode_plain(decoder);
        mw_decode_plain(decoder);
    }
    lua_createtable(L, 0, pairs);
    lua_replace(L, table);
    while (pairs--) lua_rawset(L, table);
}

static void decode_table(mw_decoder *decoder, mw_tag tag) {
    lua_State *L = decoder->L;
    luaL_checkstack(L, SLOTS_PER_LEVEL, NULL);
    int count = (int)mw_read_uint(&decoder->in, INT32_MAX);
    if (count) lua_createtable(L, count, 0);
    else gather_pairs(decoder);
    for (int i = 1; i <= count; i++) {
        mw_decode_plain(decoder);
        lua_rawseti(L, -2, i);
    }
    for (mw_decode_plain(decoder); !lua_isnil(L, -1); mw_decode_plain(decoder)) {
        mw_decode_plain(decoder);
        lua_rawset(L, -3);
    }
    lua_pop(L, 1);
    if (tag == MW_TAG_VECTOR) mw_vector_mark(L, decoder->freeze);
    else if (!(count && mw_phrase_restore(L)) && decoder->freeze) mw_freeze(L);
}

void mw_decode_plain(mw_decoder *decoder) {
    lua_State *L = decoder->L;
    mw_reader *in = &decoder->in;
    mw_tag tag = (mw_tag)mw_read_uint(in, MW_LAST_TAG);
    switch (tag) {
    case MW_TAG_NIL: lua_pushnil(L); break;
    case MW_TAG_FALSE:
    case MW_TAG_TRUE: lua_pushboolean(L, tag == MW_TAG_TRUE); break;
    case MW_TAG_INT: lua_pushinteger(L, mw_read_int(in)); break;
    case MW_TAG_FLOAT: lua_pushnumber(L, mw_read_f64(in)); break;
    case MW_TAG_STRING: mw_push_bytes(L, mw_read_blob(in, SIZE_MAX)); break;
    case MW_TAG_TABLE:
    case MW_TAG_VECTOR: decode_table(decoder, tag); break;
    case MW_TAG_ENTITY:
    case MW_TAG_PLAYER: mw_handle_push(L, tag, mw_read_uint(in, INT64_MAX)); break;
    }
}

int mw_decode_stack(lua_State *L, mw_bytes bytes) {
    int count = 0;
    for (mw_decoder decoder = {.L = L, .in = mw_reader_of(bytes)}; decoder.in.left; count++) {
        luaL_checkstack(L, SLOTS_PER_LEVEL, "too many values");
        mw_decode_plain(&decoder);
    }
    return count;
}
