/* A node's notions of time. All are told the time, and read no clock. */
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

/* A client's estimate of the server's time. It follows the least delayed of the recent reports. When it finds itself
 * ahead, as after a stall of the server, it slews: it runs slowly until it is right, and neither stops nor goes back.
 * A zeroed one reads 0 until the first report. */
typedef struct {
    double offset_s, earlier_offset_s; /* the largest of this window of reports, and of the one before */
    double window_start_s;
    double last_s, last_local_s; /* the last reading */
    bool set;
} mw_follower;

void mw_follower_report(mw_follower *follower, double game_s, double local_s);
double mw_follower_read(mw_follower *follower, double local_s);

/* How long the server's reports take to arrive. A stall makes the measured round trip leap, so this changes slowly. */
typedef struct {
    double seconds, last_local_s;
    bool set;
} mw_delay;

void mw_delay_follow(mw_delay *delay, double measured_s, double local_s);

#endif
