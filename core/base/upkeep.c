#include "base/upkeep.h"

#include <signal.h>

#include "os/clock.h"

static _Thread_local volatile sig_atomic_t depth;
static _Thread_local volatile uint64_t stopped_at_ns, upkeep_ns;

void mw_upkeep_begin(void) {
    stopped_at_ns = mw_charged_ns();
    depth++;
}

void mw_upkeep_end(void) {
    if (depth == 1) upkeep_ns = mw_cpu_ns() - stopped_at_ns;
    depth--;
}

uint64_t mw_charged_ns(void) {
    return depth ? stopped_at_ns : mw_cpu_ns() - upkeep_ns;
}
