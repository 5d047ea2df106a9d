/* Lets a test reach inside a node. */
#pragma once

#include "api/node.h"

static inline void run_injected(lua_State *L, void *path) {
    if (luaL_loadfile(L, path) != LUA_OK) lua_error(L);
    lua_call(L, 0, 0);
}

/* Runs a Lua file in the trusted VM, where it can add entries. After false, `error` says why. */
static inline bool inject(mw_node *node, const char *path, mw_buf *error) {
    return !mw_script_run(node->core->script.instances[MW_TRUSTED], run_injected, (void *)path, error);
}
