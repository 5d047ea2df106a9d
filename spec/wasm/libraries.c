#include "libraries.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/app.h"
#include "os/clock.h"

static int system_monotime(lua_State *L) {
    lua_pushnumber(L, (double)mw_monotonic_ns() / MW_NS_PER_S);
    return 1;
}

/* busted only times the specs with these. */
static int luaopen_system_core(lua_State *L) {
    static const luaL_Reg functions[] = {{"gettime", system_monotime}, {"monotime", system_monotime}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

/* Emscripten takes even a pipe for a terminal, so the output is always plain. */
static int term_isatty(lua_State *L) {
    lua_pushboolean(L, false);
    return 1;
}

static int luaopen_term_core(lua_State *L) {
    static const luaL_Reg functions[] = {{"isatty", term_isatty}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

/* The client's Lua is built for ISO C, where os.tmpname only makes up a name. The specs expect the file, as in POSIX.
 */
static int os_tmpname(lua_State *L) {
    char path[] = "/tmp/lua_XXXXXX";
    int descriptor = mkstemp(path);
    if (descriptor < 0) return luaL_error(L, "cannot make a temporary file");
    close(descriptor);
    lua_pushstring(L, path);
    return 1;
}

void mw_open_spec_libraries(lua_State *L) {
    static const luaL_Reg modules[] = {
        {"moonwire.core", luaopen_moonwire_core},
        {"moonwire.simnet", luaopen_moonwire_simnet},
        {"rogue", luaopen_rogue},
        {"lpeg", luaopen_lpeg},
        {"lfs", luaopen_lfs},
        {"system.core", luaopen_system_core},
        {"term.core", luaopen_term_core},
        {NULL, NULL},
    };
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, modules, 0);
    lua_getglobal(L, "os");
    lua_pushcfunction(L, os_tmpname);
    lua_setfield(L, -2, "tmpname");
    lua_pop(L, 2);
}
