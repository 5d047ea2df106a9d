#include "client/clock.h"

#include <math.h>

#define WINDOW_S 1.0
#define STALL_S 1.0 /* a report that is later than this is taken for a stall, and believed at once */

/* A lead shrinks by its own size in this time, as long as the clock can keep its lowest speed. */
#define SLEW_S 1.0
#define LOWEST_SPEED 0.25
#define DELAY_RISE_PER_S 0.01
#define DELAY_FALL_PER_S 0.1 /* below the lowest speed, so that their sum still runs forwards */

static double best_offset_s(const mw_follower *follower) {
    return fmax(follower->offset_s, follower->earlier_offset_s);
}

void mw_follower_report(mw_follower *follower, double game_s, double local_s) {
    double offset_s = game_s - local_s;
    bool afresh = !follower->set || offset_s < best_offset_s(follower) - STALL_S;
    if (afresh || local_s - follower->window_start_s >= WINDOW_S) {
        follower->earlier_offset_s = afresh ? offset_s : follower->offset_s;
        follower->offset_s = offset_s;
        follower->window_start_s = local_s;
    }
    follower->offset_s = fmax(follower->offset_s, offset_s);
    if (!follower->set) follower->last_local_s = local_s;
    follower->set = true;
}

double mw_follower_read(mw_follower *follower, double local_s) {
    if (!follower->set) return 0;
    double elapsed_s = local_s - follower->last_local_s, target_s = local_s + best_offset_s(follower);
    double lead_s = follower->last_s + elapsed_s - target_s;
    double speed = fmin(1, fmax(LOWEST_SPEED, 1 - lead_s / SLEW_S));
    follower->last_s = fmax(target_s, follower->last_s + elapsed_s * speed);
    follower->last_local_s = local_s;
    return follower->last_s;
}

void mw_delay_follow(mw_delay *delay, double measured_s, double local_s) {
    double elapsed_s = delay->set ? local_s - delay->last_local_s : INFINITY;
    delay->seconds +=
        fmax(-elapsed_s * DELAY_FALL_PER_S, fmin(elapsed_s * DELAY_RISE_PER_S, measured_s - delay->seconds));
    delay->last_local_s = local_s;
    delay->set = true;
}
