/* A node's two notions of time. Both are told the time, and read no clock. */
#ifndef MW_NODE_CLOCK_H
#define MW_NODE_CLOCK_H

#include <stdbool.h>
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

/* A client's estimate of the server's game time. It follows the least delayed reports, and never runs
 * backwards. A zeroed one reads 0 until the first report. */
typedef struct {
    double offset_s, last_s;
    bool set;
} mw_follower;

void mw_follower_report(mw_follower *follower, double game_s, double local_s);
double mw_follower_read(mw_follower *follower, double local_s);

#endif
