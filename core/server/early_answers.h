/* Lets a quiet server answer a request at once, and not at its next tick.
 *
 * An *early round* does the end of a tick between two ticks: it commits, follows the world's changes, and sends a batch
 * to each peer that has an answer. So the answer still comes after the state that it made. The other peers get that
 * state at the tick.
 *
 * Waking for each datagram costs several times as much as reading them together, and each round looks at every peer.
 * So only a server whose last tick sent little has rounds, and the more peers it has, the fewer. All is decided by
 * counts and not by a clock, so that specs on a virtual clock repeat. */
#pragma once

#include "server/state.h"

/* How often the trusted VM has been called to do something. */
static inline uint64_t mw_trusted_work(const mw_server *server) {
    return server->script->trusted_runs - server->script->inert_runs;
}

/* At the end of a tick, which has sent this many packets. */
void mw_early_answers_plan(mw_server *server, uint64_t packets);
/* A request has been answered. It began when mw_trusted_work had this value. `passed` is its message if it passed the
 * checks, and otherwise NULL. */
void mw_early_answers_add(mw_server *server, const mw_peer *peer, const mw_message *passed,
                          uint64_t trusted_work_before);
/* In each update that has no tick. */
void mw_early_answers_send(mw_server *server);
