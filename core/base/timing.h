/* Statistics of how long a node is busy in each tick, for `ctl status` and the metrics. */
#pragma once

#include "os/clock.h"

#define MW_TIMING_BUCKETS 10
#define MW_TIMING_FIRST_NS 250000ULL /* each bucket's bound is twice the last one's */

typedef struct {
    uint64_t ticks, sum_ns, max_ns;
} mw_timing_span;

typedef struct {
    uint64_t busy_ns, last_ns;           /* since the last tick ended; and that tick's */
    mw_timing_span all, current, recent; /* `recent` is the last whole second */
    uint64_t buckets[MW_TIMING_BUCKETS]; /* how many ticks took no longer than its bound */
} mw_timing;

/* Records `busy_ns` as the cost of a tick. */
void mw_timing_end_tick(mw_timing *timing, uint32_t hz);
