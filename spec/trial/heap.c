#include "heap.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/slabs.h"

#ifdef MW_SANITIZED
#define UNDERLYING(name) __asm__("__interceptor_" #name)
#else
#define UNDERLYING(name) __asm__("__libc_" #name)
#endif

void *underlying_calloc(size_t count, size_t size) UNDERLYING(calloc);
void *underlying_realloc(void *block, size_t size) UNDERLYING(realloc);
void *underlying_memalign(size_t alignment, size_t size) UNDERLYING(memalign);
void underlying_free(void *block) UNDERLYING(free);

/* The loader calls these before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

static lua_Integer watched, first_to_fail, last_to_fail, blocks;
static bool watching;

EARLY static bool fails(void) {
    if (!watching || ++watched < first_to_fail || watched > last_to_fail) return false;
    errno = ENOMEM;
    return true;
}

EXPORT EARLY void *realloc(void *block, size_t size) {
    void *moved = fails() ? NULL : underlying_realloc(block, size);
    blocks += moved && !block;
    return moved;
}

EXPORT EARLY void *calloc(size_t count, size_t size) {
    void *block = fails() ? NULL : underlying_calloc(count, size);
    blocks += block != NULL;
    return block;
}

EXPORT EARLY void *malloc(size_t size) {
    void *block = fails() ? NULL : underlying_realloc(NULL, size);
    blocks += block != NULL;
    return block;
}

EXPORT EARLY void *aligned_alloc(size_t alignment, size_t size) {
    void *block = fails() ? NULL : underlying_memalign(alignment, size);
    blocks += block != NULL;
    return block;
}

EXPORT EARLY void free(void *block) {
    blocks -= block != NULL;
    underlying_free(block);
}

/* A sanitizer's own would go past malloc. */
EXPORT char *strdup(const char *text) {
    char *copy = malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void *heap_allocate_unwatched(void *context, void *block, size_t old_size, size_t size) {
    (void)context, (void)old_size;
    if (size) return underlying_realloc(block, size);
    underlying_free(block);
    return NULL;
}

static int heap_watch(lua_State *L) {
    watching = lua_toboolean(L, 1);
    lua_pushinteger(L, watched);
    return 1;
}

static int heap_fail(lua_State *L) {
    first_to_fail = luaL_checkinteger(L, 1);
    last_to_fail = luaL_checkinteger(L, 2);
    return 0;
}

static int heap_blocks(lua_State *L) {
    lua_pushinteger(L, blocks);
    return 1;
}

/* Before any node is made. Then each of Lua's allocations is one of malloc's. */
static int heap_bypass_slabs(lua_State *L) {
    (void)L;
    mw_slab_most_bytes = 0;
    return 0;
}

const luaL_Reg heap_functions[] = {{"bypass_slabs", heap_bypass_slabs},
                                   {"watch", heap_watch},
                                   {"fail", heap_fail},
                                   {"blocks", heap_blocks},
                                   {NULL, NULL}};
