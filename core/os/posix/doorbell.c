#include "os/doorbell.h"

#include <sys/epoll.h>

#define EVENTS_AT_ONCE 64

static int bell = -1;
static uint64_t turn = 1; /* a socket that asked in this turn cannot have rung and been answered yet */

intptr_t mw_doorbell_open(void) {
    if (bell < 0) bell = epoll_create1(EPOLL_CLOEXEC);
    return bell;
}

void mw_doorbell_ask(intptr_t socket, uint64_t *asked) {
    if (bell < 0 || *asked == turn) return;
    struct epoll_event once = {.events = EPOLLIN | EPOLLONESHOT};
    if (epoll_ctl(bell, *asked ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, (int)socket, &once) == 0) *asked = turn;
}

void mw_doorbell_answer(void) {
    struct epoll_event events[EVENTS_AT_ONCE];
    while (epoll_wait(bell, events, EVENTS_AT_ONCE, 0) == EVENTS_AT_ONCE) {}
    turn++;
}
