/* Decides in which ticks the trusted VM does its housekeeping: joins, saving, downloads, probation and the like.
 *
 * Each of those looks for work and usually finds none, which would be most of a quiet server's tick. So housekeeping
 * runs in every tick only while something is happening, and for a short time after. Otherwise it runs ten times a
 * second, which is often enough for its own deadlines. A mod gets every tick in which it has work. */
#pragma once

#include "script/script.h"
#include "server/state.h"

/* The trusted VM's three turns in a tick. The first runs the mods' ticks, and the second saves what must be saved
 * before anything is sent. */
void mw_housekeeping_tick(mw_housekeeping *self, mw_script *script, uint64_t number);
void mw_housekeeping_before_sending(mw_housekeeping *self, mw_script *script);
void mw_housekeeping_after_sending(mw_housekeeping *self, mw_script *script);
