/* A server's link. It decides who gets a slot, answers listing queries, and follows a player to a new address. */
#pragma once

#include "link/transport.h"

/* Accepts up to `players` connections, and some more that are in their handshake. A port of 0 is replaced with a free
 * one. It blocks to look up a host's name. On failure it returns NULL, and points `error` at a static text. */
mw_link *mw_listen(mw_name *name, uint32_t players, const char **error);

/* Likewise, on a carrier that it takes as mw_transport_create does, and in a role that is made of the parts below. */
mw_transport *mw_listen_on(mw_carrier *carrier, const mw_role *role, uint32_t players);

/* The parts of a server's mw_role, on which relay_host.c builds. */
bool mw_listen_take_out_of_band(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram);
mw_slot *mw_listen_find_slot(mw_transport *net, const mw_datagram *datagram, const mw_screened *found);
bool mw_listen_may_send(mw_transport *net, mw_slot *slot, size_t size);
/* Handles a CONNECT, and returns its slot if it is a new one and is admitted. Limits and bans apply to `origin`.
 * If that is NULL, only repeats are recognised. */
mw_slot *mw_listen_accept(mw_transport *net, const mw_datagram *datagram, uint32_t connect_id,
                          const mw_address *origin);
