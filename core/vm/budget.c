#include "vm/budget.h"

#include <stdio.h>
#include <string.h>

#include "base/upkeep.h"

#define HOOK_INSTRUCTIONS 200
#define STEPS_PER_POLL 20000
#define STEPS_PER_ADVICE 5000
#define MAX_GAP_NS (5 * MW_NS_PER_MS)
#define MAX_REFUNDS 3
#define MAX_FRAMES 8
#define MAX_LEVELS 200

/* A browser has no clock of a thread's CPU time, so time in which another thread ran looks like the script's. Polls are
 * microseconds apart, so a long gap is such a stall, and is not charged. This much of that is allowed for a callback.
 */
#ifdef __EMSCRIPTEN__
#define MAX_STALLED_NS (250 * MW_NS_PER_MS)
#else
#define MAX_STALLED_NS 0
#endif
#define MIN_STALL_NS MW_NS_PER_MS

/* The traceback is built in C, because no message handler can run once the hook raises at every instruction. */
static void describe_overrun(lua_State *L, mw_budget *budget) {
    char *out = budget->overrun;
    size_t used = 0, room = sizeof budget->overrun;
    unsigned long ms = (unsigned long)(budget->allowed_ns / MW_NS_PER_MS);
    lua_Debug frame, last = {0};
    for (int level = 0, frames = 0; level < MAX_LEVELS && frames < MAX_FRAMES && lua_getstack(L, level, &frame);
         level++) {
        lua_getinfo(L, "Sl", &frame);
        if (frame.source[0] != '@' || strncmp(frame.source, "@moonwire/", 10) == 0) continue;
        if (frame.source == last.source && frame.currentline == last.currentline) continue;
        last = frame;
        int size = frames++ ? snprintf(out + used, room - used, "\nfrom %.90s:%d", frame.source + 1, frame.currentline)
                            : snprintf(out, room, "%.90s:%d: ran over its time budget of %lu ms%s", frame.source + 1,
                                       frame.currentline, ms, budget->advice);
        used += (size_t)size;
    }
    if (!used) (void)snprintf(out, room, "ran over its time budget of %lu ms%s", ms, budget->advice);
}

static void raise_if_overdue(lua_State *L, mw_budget *budget) {
    if (!budget->overdue || !budget->depth) return;
    if (!budget->overrun[0]) describe_overrun(L, budget);
    mw_raise(L, "%s", budget->overrun);
}

static void hook(lua_State *L, lua_Debug *event);

/* Setting a hook walks the thread's whole stack. Done at every signal, that would leave a deep one no time to run. */
static void set_hook(const mw_budget *budget, lua_State *L) {
    int count = budget->overdue ? 1 : budget->has_watchdog || budget->has_alarm ? 0 : HOOK_INSTRUCTIONS;
    if (lua_gethookcount(L) != count) lua_sethook(L, hook, count ? LUA_MASKCOUNT : 0, count);
}

static void hook(lua_State *L, lua_Debug *event) {
    (void)event;
    mw_budget *budget = mw_budget_of(L);
    if (!budget->has_watchdog) mw_budget_poll(budget);
    raise_if_overdue(L, budget);
    set_hook(budget, L);
}

void mw_budget_poll(mw_budget *budget) {
    if (!budget->depth) return;
    uint64_t now_ns = mw_charged_ns();
    if (budget->polled_serial != budget->serial) {
        budget->polled_serial = budget->serial;
        budget->polled_ns = now_ns;
        budget->used_ns = budget->stalled_ns = 0;
    }
    /* A virtual machine that its host has paused counts the pause as CPU time, but gets no signal during it. */
    uint64_t gap_ns = now_ns > budget->polled_ns ? now_ns - budget->polled_ns : 0;
    if (gap_ns > MIN_STALL_NS && budget->stalled_ns + gap_ns <= MAX_STALLED_NS) {
        budget->stalled_ns += gap_ns;
        gap_ns = 0;
    }
    budget->used_ns += budget->has_watchdog && gap_ns > MAX_GAP_NS ? MAX_GAP_NS : gap_ns;
    budget->polled_ns = now_ns;
    if (budget->used_ns >= budget->allowed_ns) budget->overdue = true;
    lua_State *running = budget->running;
    if (budget->overdue && running) set_hook(budget, running);
}

lua_State *mw_budget_switch(mw_budget *budget, lua_State *thread) {
    lua_State *last = budget->running;
    budget->running = thread;
    if (thread && (budget->overdue || !budget->has_watchdog)) set_hook(budget, thread);
    return last;
}

void mw_budget_step(lua_State *L, size_t work) {
    mw_budget *budget = mw_budget_of(L);
    if (!budget->has_watchdog && (work >= STEPS_PER_POLL || (budget->steps += (uint32_t)work) >= STEPS_PER_POLL)) {
        budget->steps = 0;
        mw_budget_poll(budget);
    }
    raise_if_overdue(L, budget);
}

bool mw_budget_waste(mw_budget *budget, size_t work) {
    budget->wasted += work;
    if (budget->wasted < STEPS_PER_ADVICE) return false;
    budget->wasted %= STEPS_PER_ADVICE;
    return true;
}

mw_error_code mw_budget_call(lua_State *L, int handler, uint64_t budgets) {
    mw_budget *budget = mw_budget_of(L);
    if (!budget->depth) {
        budget->allowed_ns = budget->callback_ns * budgets;
        budget->serial = (budget->serial + 1) & 0xFFFFFFF;
        budget->overrun[0] = budget->advice[0] = '\0';
        budget->wasted = 0;
        budget->refunds = 0;
    }
    budget->depth++;
    mw_error_code failure = mw_pcall(L, lua_gettop(L) - handler - 1, LUA_MULTRET, handler);
    if (!--budget->depth) budget->overdue = false;
    return budget->overrun[0] ? MW_ERROR_OVERRUN : failure;
}

/* Replaces the time that the running callback has used, and returns what it was. */
static uint64_t exchange_used(mw_budget *budget, uint64_t used_ns) {
    sig_atomic_t depth = budget->depth;
    budget->depth = 0; /* a poll from the signal handler does nothing meanwhile */
    uint64_t before_ns = budget->polled_serial == budget->serial ? budget->used_ns : 0;
    budget->used_ns = used_ns;
    budget->overdue = used_ns >= budget->allowed_ns;
    budget->depth = depth;
    return before_ns;
}

int mw_budget_call_separately(lua_State *L, int arguments) {
    mw_budget *budget = mw_budget_of(L);
    raise_if_overdue(L, budget);
    uint64_t outer_ns = exchange_used(budget, 0);
    budget->separate_depth++;
    int status = lua_pcall(L, arguments, LUA_MULTRET, 0);
    budget->separate_depth--;
    uint64_t inner_ns = exchange_used(budget, 0);
    if (budget->overrun[0] && budget->refunds < MAX_REFUNDS) {
        budget->refunds++;
        budget->overrun[0] = budget->advice[0] = '\0';
        inner_ns = 0;
    }
    exchange_used(budget, outer_ns + inner_ns);
    set_hook(budget, L);
    return status;
}
