/* trial SCRIPT [ARGUMENT...] runs a Lua script beside the core, in a process that does the same each time.
 *
 * Lua's order of a table follows addresses and the time, and keys are random. So here addresses are not randomised, the
 * environment is empty, the clocks stand still, and libsodium's random bytes are a fixed sequence. */
#include <lauxlib.h>
#include <lualib.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../support/inject.h"
#include "app/app.h"
#include "client/state.h"
#include "disk.h"
#include "heap.h"

#define NOW_S 1800000000

EXPORT time_t time(time_t *out) {
    if (out) *out = NOW_S;
    return NOW_S;
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *out) {
    (void)clock;
    *out = (struct timespec){NOW_S, 0};
    return 0;
}

static void fill(void *const out, const size_t size) {
    static uint8_t seed[randombytes_SEEDBYTES];
    sodium_increment(seed, sizeof seed);
    randombytes_buf_deterministic(out, size, seed);
}

static uint32_t draw(void) {
    uint32_t value;
    fill(&value, sizeof value);
    return value;
}

/* For a sabotage, in a client's trusted VM, since Lua cannot reach the predictor. The client forgets that it guessed at
 * its provisional entities. It also has no more reserved ids, so that no real entity takes the place of one. */
static int forget_provisional(lua_State *L) {
    mw_predictor *predictor = &mw_client_of(mw_script_of(L))->predictor;
    mw_guesses *guesses = &predictor->guesses;
    size_t kept = 0;
    for (size_t i = 0; i < guesses->count; i++) {
        if (guesses->items[i].kind != MW_UNDO_SPAWN) guesses->items[kept++] = guesses->items[i];
    }
    guesses->count = kept;
    predictor->used_ids = MW_RESERVED_IDS;
    return 0;
}

static void offer_sabotage(lua_State *L, void *unused) {
    (void)unused;
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_pushcfunction(L, forget_provisional);
    lua_setfield(L, -2, "trial.forget_provisional");
    lua_pop(L, 1);
}

/* (node, path) */
static int trial_inject(lua_State *L) {
    mw_node *node = *(mw_node **)luaL_checkudata(L, 1, "moonwire.node");
    mw_buf error = {0};
    if (!mw_script_run(node->core->script.instances[MW_TRUSTED], offer_sabotage, NULL, &error) &&
        inject(node, luaL_checkstring(L, 2), &error))
        return 0;
    mw_push_bytes(L, mw_buf_bytes(&error));
    mw_buf_free(&error);
    return lua_error(L);
}

/* (fn) runs it in a copy of the process, and returns the number below 100 that it returns; more if it failed. */
static int trial_apart(lua_State *L) {
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        mw_vm_start_alarm(); /* now, or what its thread takes would be counted among the trial's blocks */
        bool ok = lua_pcall(L, 0, 1, 0) == LUA_OK;
        if (!ok) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
        (void)fflush(NULL);
        _exit(ok ? (int)lua_tointeger(L, -1) + 2 : 1); /* a sanitizer exits with 1 too */
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) return luaL_error(L, "cannot fork");
    if (WIFSIGNALED(status)) (void)fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
    lua_pushinteger(L, WIFEXITED(status) && WEXITSTATUS(status) >= 2 ? WEXITSTATUS(status) - 2 : 100);
    return 1;
}

static int open_trial(lua_State *L) {
    static const luaL_Reg functions[] = {{"inject", trial_inject}, {"apart", trial_apart}, {NULL, NULL}};
    luaL_newlib(L, functions);
    luaL_setfuncs(L, heap_functions, 0);
    luaL_setfuncs(L, disk_functions, 0);
    return 1;
}

/* (argv) */
static int run(lua_State *L) {
    char **argv = lua_touserdata(L, 1);
    luaL_openlibs(L);
    luaL_requiref(L, "moonwire.core", luaopen_moonwire_core, false);
    luaL_requiref(L, "moonwire.simnet", luaopen_moonwire_simnet, false);
    luaL_requiref(L, "trial", open_trial, false);
    if (luaL_loadfile(L, argv[1]) != LUA_OK) lua_error(L);
    int count = 0;
    while (argv[count + 2]) lua_pushstring(L, argv[2 + count++]);
    lua_call(L, count, 0);
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    if (*environ) {
        personality(ADDR_NO_RANDOMIZE); /* a container may refuse, and then a seed repeats only its choices */
        execve(argv[0], argv, (char *[]){NULL});
        return 2;
    }
    static randombytes_implementation fixed = {.random = draw, .buf = fill};
    randombytes_set_implementation(&fixed);
    disk_install();
    lua_State *L = lua_newstate(heap_allocate_unwatched, NULL);
    lua_pushcfunction(L, run);
    lua_pushlightuserdata(L, argv);
    bool ok = lua_pcall(L, 1, 0, 0) == LUA_OK;
    if (!ok) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return !ok;
}
