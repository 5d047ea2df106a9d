#include "os/clock.h"

#include <time.h>

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MW_NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t mw_monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t mw_cpu_ns(void) {
#ifdef __wasm__
    return mw_monotonic_ns(); /* a browser does not tell */
#else
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
#endif
}
