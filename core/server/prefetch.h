/* The prefetching of a server's loops over its players, as sync/prefetch.h has it for replication. Each function is
 * called at one step of such a loop, and asks for what a later step will read. Neither changes anything. */
#pragma once

#include "server/state.h"

/* For the packets that this link gives next. */
void mw_prefetch_senders(const mw_link *link);
/* For the loop that runs each peer's predicted inputs, whose index wraps round. */
void mw_prefetch_inputs(const mw_state *state, size_t index);
