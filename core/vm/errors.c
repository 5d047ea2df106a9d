#include "vm/errors.h"

#include <stdlib.h>

static _Thread_local mw_error_code last_code;

const char *mw_error_name(mw_error_code code) {
    static const char *const names[] = {NULL, "other", "memory", "memory limit", "overrun", "busy", "damaged"};
    return names[code];
}

void mw_error_set(mw_error_code code) {
    last_code = code;
}

/* After a failure the code stays set, so that it is still right if the caller raises the error again. */
mw_error_code mw_pcall(lua_State *L, int arguments, int results, int handler) {
    mw_error_code before = last_code;
    last_code = MW_ERROR_OTHER;
    int status = lua_pcall(L, arguments, results, handler);
    if (status == LUA_OK) {
        last_code = before;
        return MW_ERROR_NONE;
    }
    /* A VM at its limit usually recovers by collecting its garbage, and then this error is a later one. */
    if (last_code == MW_ERROR_MEMORY_LIMIT && status != LUA_ERRMEM) last_code = MW_ERROR_OTHER;
    return last_code;
}

void mw_raise(lua_State *L, const char *format, ...) {
    va_list args;
    va_start(args, format);
    lua_pushvfstring(L, format, args);
    va_end(args);
    lua_error(L);
    abort();
}

void mw_raise_no_memory(lua_State *L) {
    last_code = MW_ERROR_MEMORY;
    mw_raise(L, "not enough memory");
}
