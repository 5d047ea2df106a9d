/* One WebSocket, through wslay, on a TCP socket whose HTTP upgrade is done. It never blocks. */
#pragma once

#include "wire/bytes.h"

typedef struct mw_websocket mw_websocket;

typedef void mw_websocket_fn(void *context, mw_bytes message, bool is_text);

/* The descriptor stays the caller's. NULL means out of memory. */
mw_websocket *mw_websocket_open(int descriptor, mw_websocket_fn *on_message, void *context);
/* Tells the other end the reason, if that can be done at once. */
void mw_websocket_close(mw_websocket *self, const char *reason);

/* Reads a bounded amount of what has arrived. False once the connection has ended, or has broken a rule. */
bool mw_websocket_read(mw_websocket *self);
/* Queues a message until the next flush. It is lost if too much is queued, as on any route for datagrams. */
void mw_websocket_send(mw_websocket *self, mw_bytes message, bool is_text);
/* Keeps a proxy from closing a connection that is quiet. */
void mw_websocket_ping(mw_websocket *self);
/* Returns whether all that was queued has left. */
bool mw_websocket_flush(mw_websocket *self);
