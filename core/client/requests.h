/* A client's requests, holds and inputs, from the script that sends one to the script that gets its answer. */
#pragma once

#include "client/state.h"

/* The client's part of `moonwire.sys.rpc`. */
extern const luaL_Reg mw_sys_requests[];

/* The client's mw_side.release_held. */
bool mw_release_request(void *side, mw_peer *peer, uint32_t id, mw_bytes fields);

/* Each gives the oldest request its answer. False means that none is waiting, or that the reply does not fit. */
bool mw_deliver_reply(mw_client *client, mw_bytes fields);
bool mw_deliver_denial(mw_client *client, mw_bytes reason, mw_bytes text);
