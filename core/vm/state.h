/* The data of a sandboxed Lua state, and of what all the states of one node share. vm.h, heap.h and budget.h have the
 * functions that work on it. Nothing in this folder knows of entities, messages or transactions. */
#pragma once

#include <lua.h>
#include <signal.h>

#include "base/reserve.h"
#include "base/slabs.h"
#include "os/locale.h"

/* The time limit of the callback that is running. budget.h explains how it is enforced. */
typedef struct {
    uint64_t callback_ns; /* how long one callback may run */
    bool has_watchdog;    /* the host calls mw_budget_poll from a timer, so no count hook is needed */
    bool has_alarm;       /* alarm.h does that instead */

    /* A signal handler reads and writes these. */
    lua_State *volatile running;   /* the mod's coroutine that is running, or NULL in trusted code */
    volatile sig_atomic_t depth;   /* how many callbacks are running, one inside another */
    volatile sig_atomic_t serial;  /* changes whenever an outermost callback starts */
    volatile sig_atomic_t overdue; /* that callback has used up its time */
    volatile uint64_t allowed_ns, used_ns;
    volatile sig_atomic_t polled_serial; /* `serial` at the last poll */
    volatile uint64_t polled_ns;
    uint64_t stalled_ns; /* that were not charged to it; see MAX_STALLED_NS */

    int separate_depth; /* how many calls of mw_budget_call_separately are in progress */
    int refunds;        /* how many of those have overrun in the outermost callback, at no cost to it */

    uint32_t steps;     /* of work in C since the last poll */
    char overrun[1536]; /* the error message, with its traceback; empty until it is raised */
    size_t wasted;      /* steps of avoidable work since `advice` was set */
    char advice[320];   /* how the callback could be faster, or empty; an overrun's message ends with it */
} mw_budget;

/* What the VMs of one node share. */
typedef struct {
    mw_budget budget;
    uint64_t memory_limit_bytes; /* for each untrusted VM */
    mw_reserve reserve;
    bool exhausted; /* Moonwire's own Lua was refused memory halfway through something, so its data may be wrong */
    int depth;      /* how many calls of mw_vm_run are in progress */
    uintptr_t stack_start; /* where the C stack stood in the outermost of those */
    int outer_calls;       /* C calls on the engine's stack, besides those that the running coroutine counts */
    mw_locale *c_locale, *host_locale;
} mw_runtime;

typedef struct {
    mw_runtime *runtime;
    lua_State *L;
    bool trusted;     /* it runs only Moonwire's own Lua, and has no limits */
    bool in_service;  /* the node now depends on it, so it may draw on the reserve */
    bool was_refused; /* the last attempt to draw on the reserve failed */

    mw_slabs slabs;
    size_t memory_bytes;
    uint64_t allowance_bytes; /* added to its limit, for what Moonwire keeps there on the mod's behalf */
    uint64_t allocated_bytes; /* since it started, whether or not it was freed since */
    uint64_t collected_at;    /* `allocated_bytes` at the collector's last step between callbacks */
    bool collects_between_callbacks;
} mw_vm;

static inline mw_vm *mw_vm_of(lua_State *L) {
    return *(mw_vm **)lua_getextraspace(L);
}
