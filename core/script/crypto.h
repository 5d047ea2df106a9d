/* `moonwire.crypto`: as little of libsodium as invites and a relay need. For the trusted VM and the program. */
#ifndef MW_SCRIPT_CRYPTO_H
#define MW_SCRIPT_CRYPTO_H

#include <lua.h>

int luaopen_moonwire_crypto(lua_State *L);

/* Two of its functions, from stretch.c. */
int mw_crypto_stretch(lua_State *L);
int mw_crypto_stretch_later(lua_State *L);

#endif
