/* Stateless reset, as in QUIC: how a server that has lost a connection, most often by restarting, tells the client.
 *
 * The handshake gives the client a random id for its connection, and a secret token that is a MAC of that id. A client
 * that is not hearing from the server tags its datagrams with the id. A server that has no such connection works the
 * token out again and sends it, which nobody can do without the server's key.
 *
 * The MAC also covers the link and the slot. So the one slot that a datagram names decides whether the connection is
 * alive, and asking under another slot or at another link gives a token that nobody accepts. */
#pragma once

#include "link/transport.h"

/* Gives a server's new connection its id and its token. */
void mw_reset_issue(const mw_transport *net, mw_slot *slot);
/* Returns whether a server's datagram is tagged for a connection that it does not have. If so, it answers with a reset,
 * unless that would be larger than the datagram or over the rate. */
bool mw_reset_if_unknown(mw_transport *net, const mw_datagram *datagram, const mw_screened *found);
/* Whether a client's datagram is the reset of this connection. */
bool mw_reset_matches(const mw_conn *conn, const mw_datagram *datagram);
