/* A mod's time budget.
 *
 * Time is the thread's CPU time, so a busy machine blames no mod. Nothing is measured when a callback starts:
 * it only takes a new serial. mw_budget_poll, from the host's watchdog or else from a count hook, notices when
 * one serial has been running for too long, and then sets a hook that raises at every instruction until the
 * callback is over. So no pcall can outlast it. Library functions that could run for long call mw_budget_step. */
#ifndef MW_SCRIPT_BUDGET_H
#define MW_SCRIPT_BUDGET_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "script/errors.h"

typedef struct {
    uint64_t callback_ns; /* the budget */
    size_t memory_bytes;  /* each VM's */
    bool watched;         /* the host has a watchdog */

    /* A signal handler reads and writes these. */
    lua_State *volatile running; /* the mod's thread that is running, or NULL in trusted code */
    volatile sig_atomic_t depth, serial, overdue;
    volatile uint64_t allowed_ns;
    volatile sig_atomic_t seen_serial;
    volatile uint64_t seen_ns, used_ns;

    uint32_t steps;
    char verdict[1024]; /* the error of the overrun, with its traceback; empty until it is raised */
} mw_budget;

/* Signal-safe, on the thread that runs the node. */
void mw_budget_poll(mw_budget *budget);
/* Says which thread runs now, and returns the last. */
lua_State *mw_budget_switch(mw_budget *budget, lua_State *thread);
/* Counts work done in C, and raises if the callback is overdue. */
void mw_budget_step(lua_State *L, size_t work);

/* What the calls under one label have cost. */
typedef struct {
    uint64_t calls, time_ns, allocated_bytes;
} mw_cost;

/* The record for the label at an index that counts from the bottom. It lasts as long as the VM. [-0, +0] */
mw_cost *mw_cost_of(lua_State *L, int label);
/* Calls the function above the message `handler` with all that is above it, within so many budgets. Then its results
 * are above the handler, or the error is on top. A transaction is undone after an error or a denial. */
mw_error_code mw_budget_call(lua_State *L, int handler, mw_cost *spent, uint64_t budgets, bool transacts);

/* Replace the standard functions that could outrun the hook. [-0, +0] */
void mw_open_patterns(lua_State *L);
void mw_open_tables(lua_State *L);

#endif
