/* The allocator of every VM.
 *
 * A mod's callback may be refused memory, since it is a transaction, and so may a VM that is not in service yet.
 * Moonwire's own Lua keeps books that an error at any allocation would leave half written. So when malloc fails it
 * draws on a reserve, and if that is spent too the node stops. */
#include <string.h>

#include "script/vm.h"

#define LARGE_BLOCK_BYTES (64 * MW_KIB)

/* Between callbacks a mod's VM gets some more, so that one which is full can still report that, and be reloaded. */
static bool may_grow(mw_vm *vm, size_t more) {
    mw_budget *budget = &vm->script->budget;
    if (vm->id.slot == MW_TRUSTED) return true;
    if (more >= LARGE_BLOCK_BYTES && !budget->watched) mw_budget_poll(budget);
    size_t limit = mw_vm_memory_limit(vm) + (budget->depth ? 0 : budget->memory_bytes + MW_MIB);
    if (more > limit || vm->memory_bytes > limit - more) {
        mw_error_note(MW_ERROR_MEMORY_LIMIT);
        return false;
    }
    vm->allocated_bytes += more;
    return true;
}

/* After a refusal Lua collects all its garbage and asks again, so only the second in a row is final. */
__attribute__((cold)) static void *borrow(mw_vm *vm, size_t size) {
    mw_script *script = vm->script;
    bool in_callback = vm->id.slot != MW_TRUSTED && script->budget.depth;
    bool may_borrow = vm->in_service && !in_callback && size <= MW_RESERVE_BLOCK_BYTES;
    void *block = may_borrow ? mw_reserve_take(&script->reserve, size) : NULL;
    if (!block) mw_error_note(MW_ERROR_MEMORY);
    if (!may_borrow) return NULL;
    if (!block && vm->was_refused) script->state->exhausted = true;
    vm->was_refused = !block;
    return block;
}

static void give_back(mw_vm *vm, void *block, size_t size) {
    if (mw_reserve_owns(&vm->script->reserve, block)) mw_reserve_give_back(&vm->script->reserve, block, size);
    else mw_slabs_give_back(&vm->slabs, block, size);
}

/* For a block that lies in the reserve, or is about to. */
static void *move(mw_vm *vm, void *block, size_t old_size, size_t size) {
    void *moved = mw_reserve_owns(&vm->script->reserve, block) ? mw_slabs_take(&vm->slabs, size) : NULL;
    if (!moved) moved = borrow(vm, size);
    if (!moved) return NULL;
    memcpy(moved, block, size < old_size ? size : old_size);
    give_back(vm, block, old_size);
    return moved;
}

__attribute__((noinline)) static void *resize(mw_vm *vm, void *block, size_t old_size, size_t size) {
    if (size > old_size && !may_grow(vm, size - old_size)) return NULL;
    bool borrowed = mw_reserve_owns(&vm->script->reserve, block);
    void *moved = borrowed ? NULL : mw_slabs_resize(&vm->slabs, block, old_size, size);
    if (!moved) moved = move(vm, block, old_size, size);
    if (moved) vm->memory_bytes += size - old_size;
    return moved;
}

static void *take(mw_vm *vm, size_t size) {
    if (!may_grow(vm, size)) return NULL;
    void *block = mw_slabs_take(&vm->slabs, size);
    if (!block) block = borrow(vm, size);
    if (block) vm->memory_bytes += size;
    return block;
}

void *mw_vm_allocate(void *context, void *block, size_t old_size, size_t size) {
    mw_vm *vm = context;
    if (size) return block ? resize(vm, block, old_size, size) : take(vm, size);
    if (!block) return NULL; /* each table without a list frees one */
    vm->memory_bytes -= old_size;
    give_back(vm, block, old_size);
    return NULL;
}
