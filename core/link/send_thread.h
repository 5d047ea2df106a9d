/* A thread that puts a busy server's datagrams on the wire. The kernel's work for them is a quarter of a large world's
 * tick, and needs nothing of the world, so the next tick need not wait for it.
 *
 * Datagrams leave in the order in which they were added. From a hand-over until the thread is idle again, only the
 * thread may send on their sockets. Its owner may still receive on them. */
#pragma once

#include "os/socket.h"

typedef struct mw_send_thread mw_send_thread;

/* Returns NULL if the system has no room for another thread. */
mw_send_thread *mw_send_thread_start(void);
/* Sends all that was added, and frees it. NULL is ignored. */
void mw_send_thread_stop(mw_send_thread *self);

/* Copies a datagram, which is lost if memory has run out. */
void mw_send_thread_add(mw_send_thread *self, mw_socket *socket, const mw_endpoints *to, const void *data, size_t size);
/* Gives the thread what has been added. If a large load is still waiting for its turn, this waits too, so a server is
 * never more than two ticks ahead of its network. */
void mw_send_thread_hand_over(mw_send_thread *self);
/* Whether it has sent all that was handed over. */
bool mw_send_thread_is_idle(mw_send_thread *self);
