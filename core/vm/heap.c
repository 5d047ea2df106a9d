#include "vm/heap.h"

#include <string.h>

#include "vm/budget.h"

#define LARGE_BLOCK_BYTES (64 * MW_KIB)
#define LARGE_HEAP_BYTES (4 * MW_MIB)
#define STEP_BYTES (16 * MW_KIB)

static uint64_t limit_of(const mw_vm *vm) {
    return vm->runtime->memory_limit_bytes + vm->allowance_bytes;
}

/* Between callbacks the limit is higher, so that a mod which is full can still report that, and be reloaded. */
static bool may_grow(mw_vm *vm, size_t more) {
    mw_budget *budget = &vm->runtime->budget;
    if (vm->trusted) return true;
    if (more >= LARGE_BLOCK_BYTES && !budget->has_watchdog) mw_budget_poll(budget);
    uint64_t limit = limit_of(vm) + (budget->depth ? 0 : vm->runtime->memory_limit_bytes + MW_MIB);
    if (more > limit || vm->memory_bytes > limit - more) {
        mw_error_set(MW_ERROR_MEMORY_LIMIT);
        return false;
    }
    vm->allocated_bytes += more;
    return true;
}

/* Takes a block from the reserve. After a refusal Lua collects all its garbage and asks again, so only the second in a
 * row is final. */
static void *borrow(mw_vm *vm, size_t size) {
    mw_runtime *runtime = vm->runtime;
    bool in_callback = !vm->trusted && runtime->budget.depth;
    bool may_borrow = vm->in_service && !in_callback && size <= MW_RESERVE_BLOCK_BYTES;
    void *block = may_borrow ? mw_reserve_take(&runtime->reserve, size) : NULL;
    if (!block) mw_error_set(MW_ERROR_MEMORY);
    if (!may_borrow) return NULL;
    if (!block && vm->was_refused) runtime->exhausted = true;
    vm->was_refused = !block;
    return block;
}

static void give_back(mw_vm *vm, void *block, size_t size) {
    if (mw_reserve_owns(&vm->runtime->reserve, block)) mw_reserve_give_back(&vm->runtime->reserve, block, size);
    else mw_slabs_give_back(&vm->slabs, block, size);
}

/* Resizes a block that is in the reserve, or that malloc has refused to resize. */
static void *move(mw_vm *vm, void *block, size_t old_size, size_t size) {
    void *moved = mw_reserve_owns(&vm->runtime->reserve, block) ? mw_slabs_take(&vm->slabs, size) : NULL;
    if (!moved) moved = borrow(vm, size);
    if (!moved) return NULL;
    memcpy(moved, block, size < old_size ? size : old_size);
    give_back(vm, block, old_size);
    return moved;
}

__attribute__((noinline)) static void *resize(mw_vm *vm, void *block, size_t old_size, size_t size) {
    if (size > old_size && !may_grow(vm, size - old_size)) return NULL;
    bool borrowed = mw_reserve_owns(&vm->runtime->reserve, block);
    void *moved = borrowed ? NULL : mw_slabs_resize(&vm->slabs, block, old_size, size);
    if (!moved) moved = move(vm, block, old_size, size);
    if (moved) vm->memory_bytes += size - old_size;
    return moved;
}

__attribute__((noinline)) static void *take(mw_vm *vm, size_t size) {
    if (!may_grow(vm, size)) return NULL;
    void *block = mw_slabs_take(&vm->slabs, size);
    if (!block) block = borrow(vm, size);
    if (block) vm->memory_bytes += size;
    return block;
}

__attribute__((noinline)) static void *release(mw_vm *vm, void *block, size_t size) {
    vm->memory_bytes -= size;
    give_back(vm, block, size);
    return NULL;
}

/* Most blocks are small, and come from a page that is open already. That case calls nothing, and so saves no register.
 */
void *mw_heap_allocate(void *context, void *block, size_t old_size, size_t size) {
    mw_vm *vm = context;
    if (block) return size ? resize(vm, block, old_size, size) : release(vm, block, old_size);
    if (!size) return NULL; /* Lua frees NULL for every table that has no array part */
    block = vm->memory_bytes + size <= vm->runtime->memory_limit_bytes ? mw_slabs_take_open(&vm->slabs, size) : NULL;
    if (!block) return take(vm, size);
    vm->memory_bytes += size;
    vm->allocated_bytes += size;
    return block;
}

void mw_heap_collect(lua_State *L) {
    mw_vm *vm = mw_vm_of(L);
    bool large = vm->memory_bytes > LARGE_HEAP_BYTES && vm->memory_bytes < limit_of(vm) / 4 * 3;
    if (large != vm->collects_between_callbacks) lua_gc(L, large ? LUA_GCSTOP : LUA_GCRESTART);
    uint64_t debt = vm->collects_between_callbacks ? vm->allocated_bytes - vm->collected_at : 0;
    vm->collects_between_callbacks = large;
    if (large && debt && debt < STEP_BYTES) return;
    vm->collected_at = vm->allocated_bytes;
    if (debt) lua_gc(L, LUA_GCSTEP, debt / MW_KIB < INT_MAX ? (int)(debt / MW_KIB) : INT_MAX);
}
