/* The part of `moonwire.sys` that the trusted VM needs, besides `io`, to read mods and keep a cache. */
#include <dirent.h>
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "script/vm.h"

static int close_folder(lua_State *L) {
    DIR **folder = lua_touserdata(L, 1);
    if (*folder) closedir(*folder);
    *folder = NULL;
    return 0;
}

static int sys_list(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    DIR **folder = lua_newuserdatauv(L, sizeof(DIR *), 0);
    *folder = NULL;
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, close_folder);
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    *folder = opendir(path);
    if (!*folder) return luaL_fileresult(L, false, path);

    lua_newtable(L);
    for (const struct dirent *entry; (entry = readdir(*folder));) {
        struct stat info;
        bool found = fstatat(dirfd(*folder), entry->d_name, &info, 0) == 0;
        lua_pushstring(L, !found                  ? "other"
                          : S_ISDIR(info.st_mode) ? "folder"
                          : S_ISREG(info.st_mode) ? "file"
                                                  : "other");
        lua_setfield(L, -2, entry->d_name);
    }
    return 1;
}

static int sys_mkdir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, mkdir(path, 0700) == 0 || errno == EEXIST, path);
}

static int sys_hash(lua_State *L) {
    mw_bytes data = mw_check_bytes(L, 1);
    uint8_t hash[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_hash_sha256(hash, data.data, data.size);
    lua_pushstring(L, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
    return 1;
}

const luaL_Reg mw_sys_files[] = {{"list", sys_list}, {"mkdir", sys_mkdir}, {"hash", sys_hash}, {NULL, NULL}};
