/* A gateway carries the datagrams of browsers, which cannot send UDP. docs/internals/browser.md explains the whole.
 *
 * Each browser has a *session*. That begins with a WebSocket, which says who the player is and lasts as long as the
 * session does. The browser may then add a WebRTC data channel, and says over the WebSocket which of the two it wants
 * its datagrams on. Either way the session is one route, so a server cannot tell.
 *
 * A session lapses unless its user keeps confirming it, which a server does for a connection that has finished its
 * handshake. The gateway is a module of its own, gateway.so, so only a process that serves browsers loads OpenSSL. */
#pragma once

#include "link/route.h"

/* What the program sees of a gateway in gateway.so. */
#define MW_GATEWAY "moonwire.gateway"

/* A route's `call` is its session's id, and its `udp.remote` is the player's address. */
typedef struct mw_gateway_carrier {
    mw_carrier carrier;
    void (*confirm)(struct mw_gateway_carrier *self, const mw_route *route);
} mw_gateway_carrier;
