/* One WebRTC data channel (RFC 8831): SCTP, through usrsctp, inside DTLS. Both ends know beforehand that it is stream
 * 0, unordered and never sent again, so nothing is negotiated. No I/O, and only for the program's one thread. */
#pragma once

#include "gateway/dtls.h"

typedef struct mw_data_channel mw_data_channel;

/* `send` is given each datagram for the browser, and `deliver` each message from it. NULL means out of memory. */
mw_data_channel *mw_data_channel_open(SSL_CTX *identity, mw_deliver_fn *send, mw_deliver_fn *deliver, void *context);
/* NULL is ignored. */
void mw_data_channel_close(mw_data_channel *self);

/* False once the channel has failed. */
bool mw_data_channel_receive(mw_data_channel *self, mw_bytes datagram);
/* Whether the handshakes are done. */
bool mw_data_channel_is_open(const mw_data_channel *self);
/* A message that cannot leave is lost. */
void mw_data_channel_send(const mw_data_channel *self, mw_bytes message);
/* Sends a part of the handshake again, if that is due. */
void mw_data_channel_tend(const mw_data_channel *self);

/* Runs SCTP's timers, of all channels. */
void mw_data_channels_pass_time(uint32_t elapsed_ms);
