/* Paces a client's predicted inputs, and sends them until the server has them.
 *
 * The server runs each message once in a tick, so a client that sent more would only make its own inputs wait. An input
 * whose message has had its turn is therefore held until the next tick, and a newer one takes its place. */
#pragma once

#include "client/state.h"

/* How many of this message could be posted now without one being held. */
uint64_t mw_predicted_inputs_due(const mw_client *client, const mw_message *message);
/* Sends the input, or holds it. Without a connection it is dropped. */
void mw_predicted_inputs_post(mw_client *client, const mw_message *message, mw_bytes fields);
/* After a tick's listeners: sends the held inputs whose message they have not used. */
void mw_predicted_inputs_release(mw_client *client);
/* Appends as many as fit a packet, of the inputs after this number, and returns the number of the last. */
uint64_t mw_predicted_inputs_write(const mw_client *client, uint64_t after, mw_buf *out);
void mw_predicted_inputs_free(mw_client *client);
