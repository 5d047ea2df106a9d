/* A gateway's sessions, and the carrier that they make up. */
#pragma once

#include "gateway/state.h"

/* For a zeroed one, which must not move. After false, `errno` says why, and it must still be closed. */
bool mw_gateway_open(mw_gateway *self);
void mw_gateway_close(mw_gateway *self);

/* Begins a session on a socket that has been upgraded to a WebSocket. NULL means out of memory. */
mw_session *mw_gateway_adopt(mw_gateway *self, int descriptor, const mw_address *origin);
/* Counts the sessions that were never confirmed: all of them, and those of this address's subscriber. */
void mw_gateway_count_pending(const mw_gateway *self, const mw_address *origin, size_t *all, size_t *own);
/* Runs the timers. Call it about ten times a second while there are sessions. */
void mw_gateway_tend(mw_gateway *self);

/* Sends the browser a text, by the next flush. */
void mw_session_tell(mw_session *session, mw_bytes text);
/* Frees it, and adds its id to `ended`. */
void mw_session_end(mw_session *session, const char *reason);
