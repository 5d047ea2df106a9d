/* How a client keeps the server's time. These are told the local time, and read no clock. */
#pragma once

#include <stdbool.h>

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
