/* Upkeep is work that Moonwire does for itself in the middle of a mod's callback, such as growing a large array.
 * The callback that happens to set it off does not pay for it: budgets run on a clock that stands still meanwhile. */
#pragma once

#include <stdint.h>

/* Stopping the clock takes two system calls, so it is not worth it for moving fewer bytes than this. */
#define MW_UPKEEP_MIN_BYTES 65536

/* These nest. */
void mw_upkeep_begin(void);
void mw_upkeep_end(void);

/* This thread's CPU time without its upkeep. A signal handler may read it, and may then see it step back a little. */
uint64_t mw_charged_ns(void);
