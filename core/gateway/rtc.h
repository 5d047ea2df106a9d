/* The WebRTC half of a gateway's sessions: its UDP socket, ICE, and the life of each data channel.
 *
 * The gateway is an ICE-lite agent. A session's id and password, which only its WebSocket was told, authenticate the
 * browser's STUN requests. The first address that sends one is the only one that is ever answered. So no stranger
 * starts a handshake, and a player cannot turn their stream on somebody else by forging an address. */
#pragma once

#include "gateway/state.h"

/* Opens the UDP socket. After false, `errno` says why. */
bool mw_rtc_listen(mw_gateway *gateway, const mw_addresses *local);
void mw_rtc_stop(mw_gateway *gateway);
/* Takes one datagram from the socket, and puts what it holds in the inbox. False if none is waiting. */
bool mw_rtc_read(mw_gateway *gateway);

/* Gives a new session its password. */
bool mw_rtc_prepare(mw_session *session);
/* False if the session has no open data channel. */
bool mw_rtc_send(const mw_session *session, mw_bytes datagram);
void mw_rtc_tend(mw_session *session, uint32_t elapsed_ms);
void mw_rtc_forget(mw_session *session);

/* Adds a datagram from a browser to the inbox. `session` is an mw_session. */
static inline void mw_session_deliver(void *session, mw_bytes datagram) {
    const mw_session *self = session;
    mw_write_raw(&self->gateway->inbox, (mw_bytes){(const uint8_t *)&self->route, sizeof self->route});
    mw_write_blob(&self->gateway->inbox, datagram);
}
