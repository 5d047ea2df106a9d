#include "app/sdl.h"

#include "os/library.h"

#define SYMBOL(name) {"SDL_" #name, &mw_sdl.name},

mw_sdl_functions mw_sdl;

bool mw_sdl_load(void) {
    static const mw_symbol symbols[] = {MW_SDL_FUNCTIONS(SYMBOL)};
    return mw_library_load(MW_SDL_LIBRARY, symbols, sizeof symbols / sizeof *symbols);
}

int mw_sdl_push_problem(lua_State *L, const char *problem) {
    lua_pushnil(L);
    lua_pushstring(L, problem);
    return 2;
}
