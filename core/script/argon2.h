/* Argon2id for `moonwire.crypto`, at libsodium's costs for interactive use: 64 MiB, and about a tenth of a second. */
#pragma once

#include <lua.h>

/* (digest, salt): returns the key. */
int mw_argon2_hash(lua_State *L);
/* (digest, salt): works on a thread, and returns a job whose `result` method gives the key once it is ready. */
int mw_argon2_start(lua_State *L);
