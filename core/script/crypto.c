#include "script/crypto.h"

#include <sodium.h>
#include <string.h>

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

/* Signatures are Ed25519's, made with a node's X25519 key as in Signal's XEdDSA. The two curves share their scalars, so
 * the key that a player has pinned can check one. A signature starts with the signer's point on the Edwards curve. */
enum { POINT_BYTES = 32, SIGNATURE_BYTES = POINT_BYTES + crypto_sign_BYTES };

static void hash_to_scalar(uint8_t scalar[32], const uint8_t *first, const uint8_t *second, mw_bytes message) {
    uint8_t hash[crypto_hash_sha512_BYTES];
    crypto_hash_sha512_state state;
    crypto_hash_sha512_init(&state);
    crypto_hash_sha512_update(&state, first, POINT_BYTES);
    crypto_hash_sha512_update(&state, second, POINT_BYTES);
    crypto_hash_sha512_update(&state, message.data, message.size);
    crypto_hash_sha512_final(&state, hash);
    crypto_core_ed25519_scalar_reduce(scalar, hash);
}

/* (secret, message) */
static int crypto_signature(lua_State *L) {
    const uint8_t *secret = check_key(L, 1);
    mw_bytes message = mw_check_bytes(L, 2);
    uint8_t signature[SIGNATURE_BYTES], *point = signature, *commitment = point + POINT_BYTES;
    struct {
        uint8_t clamped[64], key[32], salt[32], nonce[32], challenge[32], product[32];
    } own = {0};
    memcpy(own.clamped, secret, 32);
    own.clamped[0] &= 248;
    own.clamped[31] = (own.clamped[31] & 127) | 64;
    crypto_core_ed25519_scalar_reduce(own.key, own.clamped);
    randombytes_buf(own.salt, sizeof own.salt);
    hash_to_scalar(own.nonce, own.key, own.salt, message);
    bool ok = crypto_scalarmult_ed25519_base_noclamp(point, own.key) == 0 &&
              crypto_scalarmult_ed25519_base_noclamp(commitment, own.nonce) == 0;
    if (ok) {
        hash_to_scalar(own.challenge, commitment, point, message);
        crypto_core_ed25519_scalar_mul(own.product, own.challenge, own.key);
        crypto_core_ed25519_scalar_add(commitment + POINT_BYTES, own.nonce, own.product);
    }
    sodium_memzero(&own, sizeof own);
    luaL_argcheck(L, ok, 1, "this key cannot sign");
    mw_push_bytes(L, (mw_bytes){signature, sizeof signature});
    return 1;
}

/* (public_key, message, signature) */
static int crypto_verifies(lua_State *L) {
    const uint8_t *expected = check_key(L, 1);
    mw_bytes message = mw_check_bytes(L, 2), signature = mw_check_bytes(L, 3);
    uint8_t key[crypto_scalarmult_BYTES];
    lua_pushboolean(L, signature.size == SIGNATURE_BYTES &&
                           crypto_sign_ed25519_pk_to_curve25519(key, signature.data) == 0 &&
                           memcmp(key, expected, sizeof key) == 0 &&
                           crypto_sign_verify_detached(signature.data + POINT_BYTES, message.data, message.size,
                                                       signature.data) == 0);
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
    static const luaL_Reg functions[] = {
        {"mac", crypto_mac},        {"hash", crypto_sha256},       {"random", crypto_random},
        {"agree", crypto_agree},    {"stretch", mw_argon2_hash},   {"stretch_later", mw_argon2_start},
        {"base64", crypto_base64},  {"unbase64", crypto_unbase64}, {"hasher", crypto_hasher},
        {"sign", crypto_signature}, {"verifies", crypto_verifies}, {NULL, NULL}};
    if (sodium_init() < 0) return luaL_error(L, "libsodium cannot start");
    luaL_newlib(L, functions);
    return 1;
}
