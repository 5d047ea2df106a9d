#include <lauxlib.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libraries.h"
#include "os/files.h"

/* (path, name?): a table of the attributes, or else the one that is named. */
static int push_attributes(lua_State *L, int (*examine)(const char *path, struct stat *info)) {
    const char *path = luaL_checkstring(L, 1), *name = luaL_optstring(L, 2, NULL);
    struct stat info;
    if (examine(path, &info) != 0) return luaL_fileresult(L, false, path);
    lua_newtable(L);
    lua_pushstring(L, S_ISDIR(info.st_mode) ? "directory" : S_ISREG(info.st_mode) ? "file" : "other");
    lua_setfield(L, -2, "mode");
    lua_pushinteger(L, info.st_size);
    lua_setfield(L, -2, "size");
    if (name && lua_getfield(L, -1, name) == LUA_TNIL) return luaL_argerror(L, 2, "there are only mode and size here");
    return 1;
}

static int lfs_attributes(lua_State *L) {
    return push_attributes(L, stat);
}

static int lfs_symlinkattributes(lua_State *L) {
    return push_attributes(L, lstat);
}

static int lfs_currentdir(lua_State *L) {
    char path[PATH_MAX];
    if (!getcwd(path, sizeof path)) return luaL_fileresult(L, false, NULL);
    lua_pushstring(L, path);
    return 1;
}

static int lfs_chdir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, chdir(path) == 0, path);
}

static int lfs_mkdir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mkdir(path, S_IRWXU) == 0, path);
}

/* The upvalues are a list of names, and how many of them have been given. */
static int next_name(lua_State *L) {
    lua_pushinteger(L, lua_tointeger(L, lua_upvalueindex(2)) + 1);
    lua_copy(L, -1, lua_upvalueindex(2));
    lua_gettable(L, lua_upvalueindex(1));
    return 1;
}

static int lfs_dir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1), *name;
    mw_folder *folder = mw_folder_open(path);
    if (!folder) return luaL_error(L, "cannot open %s", path);
    lua_newtable(L);
    mw_file_kind kind;
    for (lua_Integer count = 1; (name = mw_folder_next(folder, &kind)); count++) {
        lua_pushstring(L, name);
        lua_rawseti(L, -2, count);
    }
    mw_folder_close(folder);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, next_name, 2);
    return 1;
}

int luaopen_lfs(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"attributes", lfs_attributes},
        {"symlinkattributes", lfs_symlinkattributes},
        {"currentdir", lfs_currentdir},
        {"chdir", lfs_chdir},
        {"mkdir", lfs_mkdir},
        {"dir", lfs_dir},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
