/* Applies what the server sends. A client applies all the state in a batch or packet before it runs any script. Then
 * come the listeners for that state, and then the events and answers, in order. */
#pragma once

#include "client/state.h"

/* The client's mw_side.receive. */
void mw_client_receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader);
/* Brings the node's tick time and game time up to date with its estimate of the server's. */
void mw_client_follow_clock(mw_client *client);
