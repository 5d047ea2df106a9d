/* The part of ENet's platform layer that has nothing to do, because carriers own the sockets. The three functions that
 * matter, which receive, send and tell the time, are in transport.c. */
#pragma once

/* Prepares ENet for use. It may be called more than once. */
void mw_enet_start(void);
