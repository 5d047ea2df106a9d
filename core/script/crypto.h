/* `moonwire.crypto`: the parts of libsodium that passwords, packages, invites and the relay need. For the trusted VM
 * and the program. */
#ifndef MW_SCRIPT_CRYPTO_H
#define MW_SCRIPT_CRYPTO_H

#include <lua.h>

int luaopen_moonwire_crypto(lua_State *L);

#endif
