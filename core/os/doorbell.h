/* One descriptor for a program's event loop to wait on, which becomes readable when a datagram comes to any socket that
 * asked to ring it. So the loop need not know the sockets, which open and close without telling it.
 *
 * Only the thread that opened it may use it. Until it is opened, asking does nothing. */
#pragma once

#include <stdint.h>

/* Returns the descriptor, the same each time, or -1 if this system has none. */
intptr_t mw_doorbell_open(void);
/* Has the next datagram at a socket ring it, once. `asked` is the socket's to keep, and starts at 0. */
void mw_doorbell_ask(intptr_t socket, uint64_t *asked);
/* Makes the descriptor quiet again. */
void mw_doorbell_answer(void);
