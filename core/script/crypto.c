#include "script/crypto.h"

#include <sodium.h>

#include "script/argon2.h"
#include "vm/stack.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

static const uint8_t *check_key(lua_State *L, int index) {
    size_t size;
    const char *key = luaL_checklstring(L, index, &size);
    luaL_argcheck(L, size == 32, index, "a key has 32 bytes");
    return (const uint8_t *)key;
}

static int crypto_mac(lua_State *L) {
    size_t size;
    const char *message = luaL_checklstring(L, 2, &size);
    uint8_t mac[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256(mac, (const uint8_t *)message, size, check_key(L, 1));
    lua_pushlstring(L, (const char *)mac, sizeof mac);
    return 1;
}

static int crypto_agree(lua_State *L) {
    uint8_t point[crypto_scalarmult_BYTES];
    const uint8_t *secret = check_key(L, 1);
    if (lua_isnoneornil(L, 2) ? crypto_scalarmult_base(point, secret)
                              : crypto_scalarmult(point, secret, check_key(L, 2)))
        return 0;
    lua_pushlstring(L, (const char *)point, sizeof point);
    return 1;
}

static int crypto_base64(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    size_t room = sodium_base64_encoded_len(size, BASE64);
    lua_pushstring(L, sodium_bin2base64(lua_newuserdatauv(L, room, 0), room, (const uint8_t *)bytes, size, BASE64));
    return 1;
}

static int crypto_unbase64(lua_State *L) {
    size_t length, size;
    const char *text = luaL_checklstring(L, 1, &length);
    void *bytes = lua_newuserdatauv(L, length, 0);
    if (sodium_base642bin(bytes, length, text, length, NULL, &size, NULL, BASE64) != 0) return 0;
    lua_pushlstring(L, bytes, size);
    return 1;
}

static int push_hex(lua_State *L, const uint8_t hash[crypto_hash_sha256_BYTES]) {
    char hex[2 * crypto_hash_sha256_BYTES + 1];
    lua_pushstring(L, sodium_bin2hex(hex, sizeof hex, hash, crypto_hash_sha256_BYTES));
    return 1;
}

static int crypto_sha256(lua_State *L) {
    mw_bytes data = mw_check_bytes(L, 1);
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, data.data, data.size);
    return push_hex(L, hash);
}

/* (data): adds to the hash in the upvalue. Without data, it returns the hash of all that was added. */
static int continue_hash(lua_State *L) {
    crypto_hash_sha256_state *state = lua_touserdata(L, lua_upvalueindex(1));
    if (lua_isnoneornil(L, 1)) {
        crypto_hash_sha256_state copy = *state;
        uint8_t hash[crypto_hash_sha256_BYTES];
        crypto_hash_sha256_final(&copy, hash);
        return push_hex(L, hash);
    }
    mw_bytes data = mw_check_bytes(L, 1);
    crypto_hash_sha256_update(state, data.data, data.size);
    return 0;
}

static int crypto_hasher(lua_State *L) {
    crypto_hash_sha256_init(lua_newuserdatauv(L, sizeof(crypto_hash_sha256_state), 0));
    lua_pushcclosure(L, continue_hash, 1);
    return 1;
}

static int crypto_random(lua_State *L) {
    uint8_t bytes[32];
    randombytes_buf(bytes, sizeof bytes);
    mw_push_bytes(L, (mw_bytes){bytes, sizeof bytes});
    return 1;
}

int luaopen_moonwire_crypto(lua_State *L) {
    static const luaL_Reg functions[] = {{"mac", crypto_mac},         {"hash", crypto_sha256},
                                         {"random", crypto_random},   {"agree", crypto_agree},
                                         {"stretch", mw_argon2_hash}, {"stretch_later", mw_argon2_start},
                                         {"base64", crypto_base64},   {"unbase64", crypto_unbase64},
                                         {"hasher", crypto_hasher},   {NULL, NULL}};
    if (sodium_init() < 0) return luaL_error(L, "libsodium cannot start");
    luaL_newlib(L, functions);
    return 1;
}
