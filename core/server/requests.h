/* What clients send to a server: requests, holds and inputs. */
#pragma once

#include "server/state.h"

/* The server's mw_side.receive. */
void mw_server_receive(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader);
/* Runs those of the peer's inputs that are within their rate. The rest go on waiting. */
void mw_run_waiting_inputs(mw_server *server, mw_peer *peer);
/* Handles the packets that the peer sent while the server was frozen. */
void mw_receive_deferred(mw_server *server, mw_peer *peer);
