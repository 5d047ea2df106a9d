/* `moonwire.crypto`: the parts of libsodium that passwords, packages, invites and the relay need. For the trusted VM
 * and the program. */
#pragma once

#include <lua.h>

int luaopen_moonwire_crypto(lua_State *L);
