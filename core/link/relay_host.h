/* A server's link for the players who come by way of a relay, whether through a punched hole or forwarded. */
#pragma once

#include "link/noise.h"

/* Keeps a room open. Its news is "open", "full", "silent" or "unresolved". `identity` must outlive the link.
 * On failure it returns NULL, and `errno` says why. */
mw_link *mw_relay_host(const mw_name *relay, const mw_keypair *identity, bool listed);
