/* The part of `moonwire.sys` that the trusted VM needs, besides `io`, to read mods and keep a cache. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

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

static int sys_stat(lua_State *L) {
    struct stat info;
    if (stat(luaL_checkstring(L, 1), &info) != 0) return 0;
    lua_pushinteger(L, info.st_size);
    lua_pushnumber(L, (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec / MW_NS_PER_S);
    return 2;
}

static int sys_touch(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, utimensat(AT_FDCWD, path, NULL, 0) == 0, path);
}

static int sys_sync(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0) close(descriptor);
    errno = failure;
    return luaL_fileresult(L, !failure || failure == EINVAL, path); /* some file systems cannot sync a folder */
}

static int sys_free_bytes(lua_State *L) {
    struct statvfs info;
    if (statvfs(luaL_checkstring(L, 1), &info) != 0) return 0;
    lua_pushinteger(L, (lua_Integer)info.f_bavail * (lua_Integer)info.f_frsize);
    return 1;
}

static int sys_hash(lua_State *L) {
    mw_bytes data = mw_check_bytes(L, 1);
    uint8_t hash[crypto_hash_sha256_BYTES];
    char hex[2 * sizeof hash + 1];
    crypto_hash_sha256(hash, data.data, data.size);
    lua_pushstring(L, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
    return 1;
}

const luaL_Reg mw_sys_files[] = {{"list", sys_list},   {"mkdir", sys_mkdir}, {"stat", sys_stat},
                                 {"touch", sys_touch}, {"sync", sys_sync},   {"free_bytes", sys_free_bytes},
                                 {"hash", sys_hash},   {NULL, NULL}};
