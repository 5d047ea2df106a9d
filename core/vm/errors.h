/* Raising errors into Lua, and telling their kinds apart.
 *
 * An error's value is a text for people. Code that must know its kind never reads that text, because a mod could
 * imitate it. Instead, whoever raises sets a code for the thread, as C does with errno, and mw_pcall returns it. */
#pragma once

#include <lauxlib.h>

typedef enum {
    MW_ERROR_NONE,
    MW_ERROR_OTHER,
    MW_ERROR_MEMORY,       /* the system refused an allocation */
    MW_ERROR_MEMORY_LIMIT, /* a mod's VM is at its limit */
    MW_ERROR_OVERRUN,      /* a callback ran over its time budget */
    MW_ERROR_BUSY,         /* another process has locked the database */
    MW_ERROR_DAMAGED,      /* the database is corrupt */
} mw_error_code;

/* The code as Lua sees it; lua/types/sys/budget.lua lists the names. */
const char *mw_error_name(mw_error_code code);

/* Says what kind the error is that this thread is about to raise. */
void mw_error_set(mw_error_code code);
/* lua_pcall, with a code in place of its status. */
mw_error_code mw_pcall(lua_State *L, int arguments, int results, int handler);

/* luaL_error without a position: the mod's own line is added where the error is reported. */
_Noreturn void mw_raise(lua_State *L, const char *format, ...);
_Noreturn void mw_raise_no_memory(lua_State *L);
