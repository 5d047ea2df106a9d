/* The life of one sandboxed Lua state, and the only way to run code in it. */
#pragma once

#include "vm/errors.h"
#include "vm/stack.h"
#include "vm/state.h"

/* For a zeroed runtime, which must be closed even if this fails for lack of memory. */
bool mw_runtime_open(mw_runtime *runtime);
/* Its VMs must be closed first. */
void mw_runtime_close(mw_runtime *runtime);

/* For a zeroed VM, which must be closed even if this fails for lack of memory. It starts with no libraries. */
bool mw_vm_open(mw_vm *vm, mw_runtime *runtime, bool trusted);
void mw_vm_close(mw_vm *vm);

/* Runs `body` in protected mode and in the C locale. After a failure the error is on top of the VM's stack, and the
 * caller pops it. There must be room on that stack for two values. */
typedef void mw_vm_body(lua_State *L, void *context);
mw_error_code mw_vm_run(mw_vm *vm, mw_vm_body *body, void *context);
/* Whether the calls of mw_vm_run that are in progress are too many for another, or have used too much of a stack.
 */
bool mw_runtime_is_too_deep(const mw_runtime *runtime);

/* The rest are for use inside a body. */

/* Opens Lua's standard libraries: all for a trusted VM, and for any other the stoppable ones, without io and os. */
void mw_vm_open_libraries(lua_State *L);
/* Requires an embedded module, which returns the VM's entries: the table of functions that C can call. */
void mw_vm_start(lua_State *L, const char *module);
/* Raises if there is no such entry. [-0, +1] */
void mw_vm_push_entry(lua_State *L, const char *name);

/* Starts the process's alarm (alarm.h), as a mod's first run does if its host has no watchdog. False if there is none.
 */
bool mw_vm_start_alarm(void);
