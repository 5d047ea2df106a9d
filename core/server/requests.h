/* Runs what clients send to a server: requests, holds and inputs. */
#pragma once

#include "server/state.h"

/* A client's message, as it came. */
typedef struct {
    mw_message *message;
    mw_bytes fields;
    mw_bytes stamp;  /* see wire/prediction.h; it is well formed, or empty */
    double waited_s; /* since it arrived */
} mw_arrival;

/* Runs a request or a hold, and queues its answer. */
void mw_run_request(mw_server *server, mw_peer *peer, mw_arrival arrival);
void mw_run_predicted_input(mw_server *server, mw_peer *peer, mw_arrival arrival);
/* Runs a message of any kind from a recording, now. Its outcome is left in the server's `denial` and `reply`. */
void mw_run_recorded(mw_server *server, mw_peer *peer, mw_arrival arrival);
/* Runs those of the peer's other inputs that are within their rate. The rest go on waiting. */
void mw_run_waiting_inputs(mw_server *server, mw_peer *peer);
