#include "os/clock.h"

#include <windows.h>

#define TIME_STEP_NS 100
#define SCHEDULER_TICK_NS (16 * MW_NS_PER_MS)

uint64_t mw_monotonic_ns(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, per_s = (uint64_t)frequency.QuadPart;
    return ticks / per_s * MW_NS_PER_S + ticks % per_s * MW_NS_PER_S / per_s;
}

static uint64_t to_ns(FILETIME time) {
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * TIME_STEP_NS;
}

/* Windows charges a whole tick of its scheduler to whichever thread is running when that ends, so by its count a short
 * callback could seem to take 16 ms. This clock therefore advances with real time, and only as far as Windows's charges
 * have paid for. It never gains on real time, and counts at most one tick of a wait as work. */
uint64_t mw_cpu_ns(void) {
    static _Thread_local uint64_t used_ns, credit_ns, last_charged_ns, last_now_ns;
    FILETIME unused, kernel, user;
    GetThreadTimes(GetCurrentThread(), &unused, &unused, &kernel, &user);
    uint64_t charged_ns = to_ns(kernel) + to_ns(user), now_ns = mw_monotonic_ns();
    credit_ns += charged_ns - last_charged_ns;
    uint64_t spent_ns = min(now_ns - last_now_ns, credit_ns);
    credit_ns = min(credit_ns - spent_ns, SCHEDULER_TICK_NS);
    last_charged_ns = charged_ns;
    last_now_ns = now_ns;
    return used_ns += spent_ns;
}
