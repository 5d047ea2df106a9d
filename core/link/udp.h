/* A link over UDP, through ENet. IPv4 only. On failure both constructors return NULL and point
 * `error` at a static text. Resolving a host name may block. */
#ifndef MW_LINK_UDP_H
#define MW_LINK_UDP_H

#include "link/link.h"

/* Accepts up to `players` connections, and some more that are in their handshake.
 * A `*port` of 0 picks a free one and is set to it. */
mw_link *mw_udp_listen(const char *host, uint16_t *port, uint32_t players, const char **error);

/* Starts one connection, which ends in MW_LINK_CONNECTED or MW_LINK_LOST. The server sees `code`. */
mw_link *mw_udp_connect(const char *host, uint16_t port, uint32_t code, mw_conn **conn, const char **error);

#endif
