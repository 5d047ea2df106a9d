/* A WebAssembly engine keeps most of each call's frame on a stack of its own, which a program cannot measure, and whose
 * overflow it cannot survive. Lua's count of nested C calls stands in for a measurement. */
#pragma once

#include <lua.h>
#include <stdint.h>

/* How much of this thread's stack is unused, on Windows, where a whole stack is often just 1 MiB. Elsewhere, SIZE_MAX.
 */
size_t mw_stack_left_bytes(void);

/* The C calls in progress in a coroutine and in those that resumed it. It is 0 for NULL, and outside WebAssembly. */
int mw_engine_stack_calls(const lua_State *L);
