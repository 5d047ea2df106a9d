#include "migration.h"

#include <lualib.h>

#include "../support/inject.h"
#include "app/app.h"
#include "scene.h"

/* The target's function stays at the bottom of this VM's stack. */
static lua_State *driver;

static mw_node *check_node(lua_State *L) {
    return *(mw_node **)luaL_checkudata(L, 1, "moonwire.node");
}

/* (node, path) */
static int driver_inject(lua_State *L) {
    mw_buf error = {0};
    if (!inject(check_node(L), luaL_checkstring(L, 2), &error)) scene_fail(mw_buf_bytes(&error));
    return 0;
}

/* (node) */
static int driver_trace(lua_State *L) {
    scene_trace(check_node(L));
    return 0;
}

static void require_ok(int status) {
    if (status != LUA_OK) scene_fail(mw_bytes_of(luaL_tolstring(driver, -1, NULL)));
}

void fuzz_migration_begin(const char *target) {
    static const luaL_Reg functions[] = {{"inject", driver_inject}, {"trace", driver_trace}, {NULL, NULL}};
    driver = luaL_newstate();
    luaL_openlibs(driver);
    luaL_requiref(driver, "moonwire.core", luaopen_moonwire_core, false);
    luaL_requiref(driver, "moonwire.simnet", luaopen_moonwire_simnet, false);
    lua_settop(driver, 0);
    require_ok(luaL_loadfile(driver, "spec/fuzz/migration/init.lua"));
    lua_pushstring(driver, target);
    luaL_newlib(driver, functions);
    require_ok(lua_pcall(driver, 2, 1, 0));
}

void fuzz_migration(mw_bytes bytes) {
    lua_pushvalue(driver, 1);
    mw_push_bytes(driver, bytes);
    require_ok(lua_pcall(driver, 1, 0, 0));
}
