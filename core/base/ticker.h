/* Says when a node's ticks are due. It is told the time, and reads no clock. */
#pragma once

#include <stdint.h>

/* Tick n is due at start + n / hz, computed afresh each time, so that no error adds up.
 * A zeroed one starts with a tick at its first use. */
typedef struct {
    uint64_t start_ns, next;
    uint32_t hz;
} mw_ticker;

/* How many ticks to run now: at most MW_MAX_CATCH_UP_TICKS. Those given up beyond that go in `skipped`. */
uint32_t mw_ticker_due(mw_ticker *ticker, uint32_t hz, uint64_t now_ns, uint64_t *skipped);
uint64_t mw_ticker_deadline_ns(const mw_ticker *ticker);
/* Makes all later ticks later, by this many periods. */
void mw_ticker_postpone(mw_ticker *ticker, double periods);
