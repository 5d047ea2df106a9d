/* The program is lua/moonwire/program/cli; this gives it a VM and its C modules. */
#include <lauxlib.h>
#include <lualib.h>
#include <sqlite3.h>
#include <stdio.h>

#include "app/app.h"
#include "os/process.h"
#include "script/crypto.h"
#include "script/unicode.h"
#include "vm/embedded.h"

#define RESTART (-1) /* in place of an exit status; see program/base/loop.lua */

int luaopen_lpeg(lua_State *L);
int luaopen_luv(lua_State *L);

static void prepare_require(lua_State *L) {
    static const luaL_Reg modules[] = {
        {"moonwire.core", luaopen_moonwire_core},
        {"moonwire.crypto", luaopen_moonwire_crypto},
        {"moonwire.unicode", luaopen_moonwire_unicode},
        {"moonwire.output", luaopen_moonwire_output},
        {"moonwire.simnet", luaopen_moonwire_simnet},
        {"moonwire.udp", luaopen_moonwire_udp},
#ifdef __linux__
        {"moonwire.curses", luaopen_moonwire_curses},
        {"moonwire.inotify", luaopen_moonwire_inotify},
        {"moonwire.microhttpd", luaopen_moonwire_microhttpd},
#endif
#ifdef MW_SDL_LIBRARY
        {"moonwire.sound", luaopen_moonwire_sound},
        {"moonwire.wav", luaopen_moonwire_wav},
#endif
        {"lpeg", luaopen_lpeg},
        {"luv", luaopen_luv},
        {NULL, NULL},
    };
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, modules, 0);

    /* Only the system's libraries: never the working folder's, nor LUA_PATH's. On Windows they come with the program,
     * and program/base/windows.lua finds them. */
    lua_getglobal(L, "package");
#ifdef MW_LUA_SHARE
    lua_pushliteral(L, MW_LUA_SHARE "/?.lua;" MW_LUA_SHARE "/?/init.lua");
    lua_pushliteral(L, MW_LUA_LIB "/?.so");
#else
    lua_pushliteral(L, "");
    lua_pushliteral(L, "");
#endif
    lua_setfield(L, -3, "cpath");
    lua_setfield(L, -2, "path");
    lua_getfield(L, -1, "searchers");
    lua_pushcfunction(L, mw_embedded_search);
    lua_rawseti(L, -2, 4);
    lua_pop(L, 3);
}

/* (argv) */
static int run(lua_State *L) {
    char **argv = lua_touserdata(L, 1);
    luaL_openlibs(L);
    prepare_require(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "moonwire.program.cli");
    lua_call(L, 1, 1);
    lua_newtable(L);
    for (int i = 1; argv[0] && argv[i]; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int argc, char **argv) {
    (void)argc;
    argv = mw_process_start(argv);
    if (!argv) return 1;
    (void)sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* its statistics take a lock at each allocation */
    mw_watchdog_start();
    mw_huge_pages_start();
    mw_blocks_start();
    lua_State *L = luaL_newstate();
    if (!L) return 1;
    lua_pushcfunction(L, run);
    lua_pushlightuserdata(L, argv);
    int status = lua_pcall(L, 1, 1, 0) == LUA_OK ? (int)lua_tointeger(L, -1) : 1;
    if (lua_type(L, -1) == LUA_TSTRING) (void)fprintf(stderr, "moonwire: %s\n", lua_tostring(L, -1));
    lua_close(L);
    if (status != RESTART) return status;
    mw_process_restart(argv);
    perror("moonwire: cannot start again");
    return 1;
}
