/* Holds one client's predicted inputs until their ticks come.
 *
 * Each tick runs a *round*: the oldest inputs, up to the first whose message has run in that round already, in its lane
 * (mw_message_lane). So a client that sends faster than time passes only makes its own inputs wait. A tick that finds
 * the buffer empty invents no input, and earns a credit instead, with which a backlog may later run a second round in
 * one tick.
 *
 * A late packet leaves the buffer one input longer, which is how it adapts to jitter. The client is told when inputs
 * have been waiting without need, and then lengthens its own ticks until they do not.
 *
 * A request waits here too, for the inputs that were sent before it, so that it finds the state that its sender saw.
 * An input likewise waits for a predicted request, whose provisional entities it may name. */
#pragma once

#include "server/input_state.h"
#include "server/requests.h"

/* Gives a player's peer its buffer, unless it has one. False means out of memory, and closes the peer. */
bool mw_input_buffer_open(mw_server *server, mw_peer *peer);
void mw_input_buffer_free(mw_peer *peer);

/* Whether this is the next input, and there is room for it. The client repeats any that is left out. */
static inline bool mw_input_buffer_expects(const mw_input_buffer *buffer, uint64_t number) {
    return number == buffer->steering.progress.received + 1 && buffer->inputs.count < MW_MAX_BUFFERED_INPUTS;
}

/* `after` is how many of the peer's requests must have run before it. */
void mw_input_buffer_add_input(const mw_server *server, mw_peer *peer, uint64_t after, mw_arrival input);
/* Runs the request now, unless the input numbered `after`, or an earlier request, has yet to run. */
void mw_input_buffer_add_request(mw_server *server, mw_peer *peer, uint64_t after, mw_arrival request);
/* Runs every waiting request, without its inputs. */
void mw_input_buffer_flush_requests(mw_server *server, mw_peer *peer);
/* Runs this tick's inputs of every player. */
void mw_input_buffers_tick(mw_server *server);
