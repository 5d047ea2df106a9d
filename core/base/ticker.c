#include "base/ticker.h"

#include "base/limits.h"

uint64_t mw_ticker_deadline_ns(const mw_ticker *ticker) {
    uint64_t seconds = ticker->next / ticker->hz, rest = ticker->next % ticker->hz;
    return ticker->start_ns + seconds * MW_NS_PER_S + (rest * MW_NS_PER_S + ticker->hz - 1) / ticker->hz;
}

uint32_t mw_ticker_due(mw_ticker *ticker, uint32_t hz, uint64_t now_ns, uint64_t *skipped) {
    if (ticker->hz != hz) *ticker = (mw_ticker){.start_ns = now_ns, .hz = hz};
    *skipped = 0;
    if (now_ns < mw_ticker_deadline_ns(ticker)) return 0;
    uint64_t elapsed = now_ns - ticker->start_ns;
    uint64_t reached = elapsed / MW_NS_PER_S * hz + elapsed % MW_NS_PER_S * hz / MW_NS_PER_S + 1;
    uint64_t due = reached - ticker->next;
    ticker->next = reached;
    if (due > MW_MAX_CATCH_UP_TICKS) *skipped = due - MW_MAX_CATCH_UP_TICKS;
    return (uint32_t)(due - *skipped);
}

void mw_ticker_postpone(mw_ticker *ticker, double periods) {
    ticker->start_ns += (uint64_t)(periods * MW_NS_PER_S / ticker->hz);
}
