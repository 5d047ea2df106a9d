/* `moonwire.sys.plain`: plain values to and from strings. */
#include "script/frozen.h"
#include "script/libraries.h"
#include "script/phrase.h"
#include "script/plain.h"
#include "script/vector.h"

static int sys_encode(lua_State *L) {
    mw_buf *buffer = mw_scratch_encoder(L).out;
    mw_encode_stack(L, 2, luaL_checkstring(L, 1), buffer);
    mw_push_bytes(L, mw_buf_bytes(buffer));
    return 1;
}

static int sys_decode(lua_State *L) {
    mw_bytes bytes = mw_check_bytes(L, 1);
    mw_reader reader = mw_reader_of(bytes);
    while (reader.left) mw_value_check(&reader, NULL);
    if (reader.failed) mw_raise(L, "malformed data");
    return mw_decode_stack(L, bytes);
}

/* A value that is neither plain data nor a table, so that it raises wherever it is stored by mistake. */
static int sys_sentinel(lua_State *L) {
    lua_newuserdatauv(L, 0, 0);
    luaL_newmetatable(L, luaL_checkstring(L, 1));
    lua_setmetatable(L, -2);
    return 1;
}

static int sys_set_phrase_metatable(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    mw_phrase_set_metatable(L);
    return 0;
}

static int sys_thaw(lua_State *L) {
    lua_settop(L, 1);
    mw_thaw(L, 1);
    return 1;
}

static int sys_type(lua_State *L) {
    lua_pushstring(L, mw_type_name(L, 1));
    return 1;
}

static int sys_vector_constructor(lua_State *L) {
    mw_vector_push_constructor(L);
    return 1;
}

const luaL_Reg mw_sys_plain[] = {
    {"encode", sys_encode},
    {"decode", sys_decode},
    {"sentinel", sys_sentinel},
    {"thaw", sys_thaw},
    {"type", sys_type},
    {"vector_constructor", sys_vector_constructor},
    {"set_phrase_metatable", sys_set_phrase_metatable},
    {NULL, NULL},
};
