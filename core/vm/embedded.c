#include "vm/embedded.h"

#include <lauxlib.h>
#include <string.h>

int mw_embedded_search(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    for (const mw_embedded_module *module = mw_embedded_modules; module->name; module++) {
        if (strcmp(module->name, name) != 0) continue;
        if (luaL_loadbuffer(L, (const char *)module->code, module->size, module->file) != LUA_OK) return lua_error(L);
        return 1;
    }
    return 0;
}
