/* Small helpers for Lua's stack. Comments in the core write a stack effect as [-popped, +pushed]. */
#pragma once

#include <lauxlib.h>

#include "vm/errors.h"
#include "wire/bytes.h"

static inline mw_bytes mw_check_bytes(lua_State *L, int index) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    return (mw_bytes){(const uint8_t *)text, size};
}

static inline void mw_push_bytes(lua_State *L, mw_bytes bytes) {
    lua_pushlstring(L, (const char *)bytes.data, bytes.size);
}

/* Pushes what was written, or raises if memory ran out meanwhile. Returns 1, for a C function to return. */
static inline int mw_push_buffer(lua_State *L, const mw_buf *buffer) {
    if (buffer->failed) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_buf_bytes(buffer));
    return 1;
}

/* Pushes the metatable that the registry has under this name, which is its own `__index` and has these methods. */
static inline void mw_push_class(lua_State *L, const char *name, const luaL_Reg *methods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
}

/* Sets a field of the table on top. */
static inline void mw_set_integer(lua_State *L, const char *name, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, name);
}

/* Raises unless the argument is an integer from 0 to `max`, so that the caller can narrow it safely. */
static inline uint64_t mw_check_unsigned(lua_State *L, int index, uint64_t max) {
    lua_Integer value = luaL_checkinteger(L, index);
    luaL_argcheck(L, value >= 0 && (uint64_t)value <= max, index, "out of range");
    return (uint64_t)value;
}
