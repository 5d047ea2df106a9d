/* The malloc of the whole process, libraries too, with allocations that fail on demand. */
#pragma once

#include <lauxlib.h>

#define EXPORT __attribute__((visibility("default")))

/* watch(on) -> count   numbers allocations from 1 while it is on
 * fail(first, last)    those with these numbers fail
 * blocks() -> count    how many are not freed */
extern const luaL_Reg heap_functions[];

/* A lua_Alloc for the script's own VM. */
void *heap_allocate_unwatched(void *context, void *block, size_t old_size, size_t size);
