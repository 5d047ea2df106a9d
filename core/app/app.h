/* The Lua modules that the program is built from. lua/types/ describes them. */
#ifndef MW_APP_APP_H
#define MW_APP_APP_H

#include <lua.h>

/* `moonwire.core`: moonwire.h for Lua. Also built as a shared module, which is how busted steps real nodes. */
__attribute__((visibility("default"))) int luaopen_moonwire_core(lua_State *L);

/* `moonwire.curses`: as little of ncursesw as the terminal client needs. */
int luaopen_moonwire_curses(lua_State *L);

#endif
