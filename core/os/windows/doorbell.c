/* libuv can wait here only on sockets themselves, so a program sees a datagram at its next update. */
#include "os/doorbell.h"

intptr_t mw_doorbell_open(void) {
    return -1;
}

void mw_doorbell_ask(intptr_t socket, uint64_t *asked) {
    (void)socket;
    *asked = 0;
}

void mw_doorbell_answer(void) {
}
