/* A client's requests, holds and inputs, from the script that sends one to the script that gets its answer. */
#pragma once

#include "client/state.h"

/* The client's part of `moonwire.sys.rpc`. */
extern const luaL_Reg mw_sys_requests[], mw_sys_following[];

/* Queues the requests that have not left yet, if the server is ready for them. */
void mw_send_requests(mw_client *client);

/* The connection is lost, so no request can wait for one of its predicted inputs. */
void mw_detach_requests_from_inputs(mw_client *client);
void mw_free_requests(mw_client *client);

/* The state that is being applied reflects this many of the oldest requests, so their predictions are dropped. */
void mw_expect_answers(mw_client *client, size_t count);
/* Each gives the oldest request its answer. False means that none is waiting, or that the reply does not fit. */
bool mw_deliver_reply(mw_client *client, mw_bytes fields);
bool mw_deliver_denial(mw_client *client, mw_bytes reason, mw_bytes text);
