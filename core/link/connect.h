/* A client's link, which has one connection. That ends in MW_LINK_CONNECTED or MW_LINK_LOST, and the server sees
 * `code`. Names are looked up in the background. On failure both return NULL, and `errno` says why. */
#pragma once

#include "link/out_of_band.h"
#include "link/route_lag.h"

/* Tries each address of the name in turn. If the name has none, the reason for the loss is "no_address". */
mw_link *mw_connect(const mw_name *server, mw_lag lag, uint32_t code, mw_conn **conn);

/* Calls the host of a room, and takes the first route that works: its `direct` address, if there is one; a punched
 * hole; or the relay. The reason for a loss may also be "no_relay", "no_room" or "relay_full".
 * An urgent call does not wait for a hole: it begins through the relay, and moves to a hole that opens later. */
mw_link *mw_connect_by_relay(const mw_name *relay, const mw_name *direct, const uint8_t room[MW_ROOM_BYTES],
                             bool is_urgent, mw_lag lag, uint32_t code, mw_conn **conn);
