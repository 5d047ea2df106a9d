/* Stops a mod's callback that runs for too long.
 *
 * Time is the thread's CPU time, so a busy machine blames no mod. Reading that clock is a system call, so starting a
 * callback only changes a serial number. mw_budget_poll, called by the host's watchdog, by alarm.h, or where there is
 * neither by a count hook, notices when one serial has been running for too long. It then sets a hook that raises at
 * every instruction until the callback is over, so no pcall can outlast it. C functions that could run for long call
 * mw_budget_step. */
#pragma once

#include "vm/errors.h"
#include "vm/state.h"

static inline mw_budget *mw_budget_of(lua_State *L) {
    return &mw_vm_of(L)->runtime->budget;
}

/* Safe in a signal handler on the thread that runs the node. */
void mw_budget_poll(mw_budget *budget);
/* Hooks belong to one coroutine, so the budget must be told which is running. Returns the one that was. */
lua_State *mw_budget_switch(mw_budget *budget, lua_State *thread);
/* Counts work done in C, and raises if the callback is overdue. */
void mw_budget_step(lua_State *L, size_t work);
/* Counts `work` steps that the callback could have avoided. Each time that enough of them add up to matter, it returns
 * true, and the caller writes the way to avoid them into the budget's `advice`. The costliest kind of work is thus the
 * likeliest to be named. */
bool mw_budget_waste(mw_budget *budget, size_t work);

/* Calls the function above the message handler at index `handler`, with the rest of the stack as its arguments. It may
 * take `budgets` times the limit, unless it runs inside another callback, whose time it then shares. Its results are
 * left above the handler, or its error on top. After MW_ERROR_OVERRUN, the message to show is the budget's `overrun`.
 */
mw_error_code mw_budget_call(lua_State *L, int handler, uint64_t budgets);
/* lua_pcall from inside a callback, with as much time as that callback started with. The time that the call takes is
 * then charged to the callback, unless the call overran: that ends only the call, and is refunded. A callback gets
 * three refunds, so that a loop of such calls still ends. The function must be written in C, since no Lua can run
 * between the overrun and the refund. */
int mw_budget_call_separately(lua_State *L, int arguments);
