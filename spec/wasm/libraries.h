/* The C modules of the interpreter that packaging/browser_specs.cmake builds. It can load none from a file. */
#pragma once

#include <lua.h>

/* Lua's own lua.c calls this in place of luaL_openlibs. It also puts every module in `package.preload`. */
void mw_open_spec_libraries(lua_State *L);

/* As much of LuaFileSystem as busted and the specs use. */
int luaopen_lfs(lua_State *L);

int luaopen_lpeg(lua_State *L);
int luaopen_rogue(lua_State *L);
