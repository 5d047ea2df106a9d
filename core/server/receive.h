/* Takes apart the packets that clients send to a server. wire/frame.h and wire/datagram.h have the layouts. */
#pragma once

#include "server/state.h"

/* The server's mw_side.receive. */
void mw_server_receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader);
/* Handles the packets that the peer sent while the server was frozen. */
void mw_receive_deferred(mw_server *server, mw_peer *peer);
