/* A VM's memory: its allocator, its limit, and the pace of its garbage collector.
 *
 * A mod's callback may be refused memory, because its transaction is then undone. So may a VM that is not in service
 * yet, because it is then thrown away. Moonwire's own Lua may not: an error at an arbitrary allocation would leave its
 * tables half updated. When malloc fails there, it draws on a reserve, and if that runs out too the node stops. */
#pragma once

#include "vm/state.h"

/* A lua_Alloc whose context is the mw_vm. */
void *mw_heap_allocate(void *context, void *block, size_t old_size, size_t size);

/* Call this after each outermost callback. Some steps of the collector walk a whole table, and in a large heap they can
 * outlast the budget of whichever callback they fall in. So a large heap is collected here instead, for as long as it
 * has room to spare. */
void mw_heap_collect(lua_State *L);
