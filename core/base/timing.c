#include "base/timing.h"

static void add(mw_timing_span *span, uint64_t ns) {
    span->ticks++;
    span->sum_ns += ns;
    if (ns > span->max_ns) span->max_ns = ns;
}

void mw_timing_end_tick(mw_timing *timing, uint32_t hz) {
    add(&timing->all, timing->busy_ns);
    add(&timing->current, timing->busy_ns);
    for (int i = 0; i < MW_TIMING_BUCKETS; i++) timing->buckets[i] += timing->busy_ns <= MW_TIMING_FIRST_NS << i;
    timing->last_ns = timing->busy_ns;
    timing->busy_ns = 0;
    if (timing->current.ticks < hz) return;
    timing->recent = timing->current;
    timing->current = (mw_timing_span){0};
}
