/* What a server makes of the stamp on a client's message (wire/prediction.h), while the message's handler runs.
 *
 * A stamp is only a claim, so each time in it is clamped to what the server has measured: the round trip, and how long
 * the message has waited. */
#pragma once

#include "server/state.h"

typedef struct mw_sender {
    const mw_peer *peer;
    const mw_message *message;
    mw_bytes stamp; /* or empty */
    double waited_s;

    /* These are for stamps.c, and start zeroed. */
    mw_bytes spawns;
    uint32_t taken_spawns;
} mw_sender;

/* Around a handler. A predicted message's handler sees the game time at which it was sent, and gives what it spawns the
 * ids that the client chose. Both sides therefore get the same result. */
void mw_sender_begin(mw_server *server, mw_sender *sender);
void mw_sender_end(mw_server *server);

/* How the world looked to a player: when they sent the message that is being handled, or else by estimate now. */
mw_rewind mw_rewind_for(const mw_server *server, uint32_t player);
