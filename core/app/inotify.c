/* libuv reports that a file has changed, but not whether its writer has closed it. */
#include <lauxlib.h>
#include <sys/inotify.h>

#include "app/app.h"

static int push_result(lua_State *L, int result) {
    if (result < 0) return luaL_fileresult(L, false, NULL);
    lua_pushinteger(L, result);
    return 1;
}

static int inotify_open(lua_State *L) {
    return push_result(L, inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

static int inotify_add(lua_State *L) {
    return push_result(
        L, inotify_add_watch((int)luaL_checkinteger(L, 1), luaL_checkstring(L, 2), (uint32_t)luaL_checkinteger(L, 3)));
}

static int inotify_remove(lua_State *L) {
    return push_result(L, inotify_rm_watch((int)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2)));
}

int luaopen_moonwire_inotify(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", inotify_open}, {"add", inotify_add}, {"remove", inotify_remove}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
