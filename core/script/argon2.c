#include "script/argon2.h"

#include <sodium.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "os/thread.h"
#include "vm/errors.h"
#include "vm/stack.h"

#define DIGEST_BYTES 64
#define KEY_BYTES 32

typedef struct {
    char digest[DIGEST_BYTES];
    uint8_t salt[crypto_pwhash_SALTBYTES];
} input;

typedef struct {
    input given;
    uint8_t key[KEY_BYTES];
    bool ok;
    atomic_bool done;
    mw_thread *thread;
} job;

static input check_input(lua_State *L) {
    input given;
    size_t digest_size, salt_size;
    const char *digest = luaL_checklstring(L, 1, &digest_size), *salt = luaL_checklstring(L, 2, &salt_size);
    luaL_argcheck(L, digest_size == sizeof given.digest && salt_size == sizeof given.salt, 1, "a wrong size");
    memcpy(given.digest, digest, digest_size);
    memcpy(given.salt, salt, salt_size);
    return given;
}

static void *run(void *context) {
    job *work = context;
    work->ok = crypto_pwhash(work->key, KEY_BYTES, work->given.digest, DIGEST_BYTES, work->given.salt,
                             crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE, crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE,
                             crypto_pwhash_ALG_ARGON2ID13) == 0;
    work->done = true;
    return NULL;
}

static int push_key(lua_State *L, const job *work) {
    if (!work->ok) mw_raise_no_memory(L);
    lua_pushlstring(L, (const char *)work->key, KEY_BYTES);
    return 1;
}

/* The last result is kept, so that a thousand bots in one process, or a client that reconnects, pay once. */
int mw_argon2_hash(lua_State *L) {
    static _Thread_local job last;
    input given = check_input(L);
    if (!last.ok || sodium_memcmp(&given, &last.given, sizeof given) != 0) {
        last.given = given;
        run(&last);
    }
    return push_key(L, &last);
}

static int job_join(lua_State *L) {
    job *work = lua_touserdata(L, 1);
    mw_thread_join(work->thread);
    work->thread = NULL;
    return 0;
}

/* (job, wait) */
static int job_result(lua_State *L) {
    const job *work = luaL_checkudata(L, 1, "moonwire.argon2_job");
    if (!work->done && !lua_toboolean(L, 2)) return 0;
    job_join(L);
    return push_key(L, work);
}

int mw_argon2_start(lua_State *L) {
    static const luaL_Reg methods[] = {{"result", job_result}, {"__gc", job_join}, {NULL, NULL}};
    input given = check_input(L);
    job *work = lua_newuserdatauv(L, sizeof *work, 0);
    *work = (job){given};
    mw_push_class(L, "moonwire.argon2_job", methods);
    lua_setmetatable(L, -2);
    work->thread = mw_thread_start(run, work);
    if (!work->thread) mw_raise_no_memory(L);
    return 1;
}
