/* The modules under lua/, compiled into the binary by scripts/embed.lua. */
#pragma once

#include <lua.h>
#include <stddef.h>

typedef struct {
    const char *name;          /* NULL ends the list */
    const char *file;          /* as Lua names a chunk */
    const unsigned char *code; /* bytecode, or in a browser text */
    size_t size;
} mw_embedded_module;

extern const mw_embedded_module mw_embedded_modules[];

/* An entry for `package.searchers`. */
int mw_embedded_search(lua_State *L);
