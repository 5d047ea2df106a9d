/* `moonwire.sys.fs`: what the trusted VM needs besides `io`, to read mods and keep its files. */
#include <errno.h>

#include "os/files.h"
#include "script/libraries.h"

static int close_folder(lua_State *L) {
    mw_folder_close(*(mw_folder **)lua_touserdata(L, 1));
    return 0;
}

/* Pushes nil, the message and the cause. The cause is a word, because each system has its own error numbers. */
static int push_unlisted(lua_State *L, const char *path) {
    const char *cause = errno == ENOENT || errno == ENOTDIR ? "absent" : errno == EACCES ? "forbidden" : "other";
    int results = luaL_fileresult(L, false, path);
    lua_pop(L, 1);
    lua_pushstring(L, cause);
    return results;
}

/* The folder is a to-be-closed value, because filling the table can raise. */
static int sys_list(lua_State *L) {
    static const char *const kinds[] = {"file", "folder", "other"};
    const char *path = luaL_checkstring(L, 1);
    mw_folder **folder = lua_newuserdatauv(L, sizeof(mw_folder *), 0);
    *folder = NULL;
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, close_folder);
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    *folder = mw_folder_open(path);
    if (!*folder) return push_unlisted(L, path);

    lua_newtable(L);
    mw_file_kind kind;
    for (const char *name; (name = mw_folder_next(*folder, &kind));) {
        lua_pushstring(L, kinds[kind]);
        lua_setfield(L, -2, name);
    }
    return 1;
}

static int sys_mkdir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mw_folder_make(path), path);
}

static int sys_touch(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mw_file_touch(path), path);
}

static int sys_truncate(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mw_file_truncate(path, luaL_checkinteger(L, 2)), path);
}

static int sys_sync(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mw_file_sync(path), path);
}

static int sys_stat(lua_State *L) {
    int64_t size;
    double modified_s;
    if (!mw_file_stat(luaL_checkstring(L, 1), &size, &modified_s)) return 0;
    lua_pushinteger(L, size);
    lua_pushnumber(L, modified_s);
    return 2;
}

static int sys_stamp(lua_State *L) {
    mw_file_identity stamp;
    if (!mw_file_stamp(luaL_checkstring(L, 1), &stamp)) return 0;
    lua_pushlstring(L, (const char *)&stamp, sizeof stamp);
    return 1;
}

static int sys_free_bytes(lua_State *L) {
    int64_t bytes;
    if (!mw_disk_free_bytes(luaL_checkstring(L, 1), &bytes)) return 0;
    lua_pushinteger(L, bytes);
    return 1;
}

const luaL_Reg mw_sys_fs[] = {
    {"list", sys_list},   {"mkdir", sys_mkdir},       {"touch", sys_touch},
    {"sync", sys_sync},   {"stat", sys_stat},         {"free_bytes", sys_free_bytes},
    {"stamp", sys_stamp}, {"truncate", sys_truncate}, {NULL, NULL},
};
