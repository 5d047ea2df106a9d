#include "link/route_lag.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/vec.h"

#define NS_PER_US 1000

typedef struct {
    uint64_t due_ns;
    mw_datagram datagram; /* owns its data */
} delayed;

typedef MW_VEC(delayed) queue; /* the earliest first */

typedef struct {
    mw_carrier carrier;
    mw_carrier *inner;
    mw_lag lag;
    queue incoming, outgoing;
    uint8_t *lent; /* the data of the datagram that was received last */
} lagging;

/* Drops a datagram or queues a copy. A full queue drops it too, as a router's would. */
static void delay(lagging *self, queue *waiting, const mw_route *route, const void *data, size_t size) {
    if (randombytes_random() < self->lag.loss * UINT32_MAX) return;
    if (waiting->count == MW_MAX_DELAYED_DATAGRAMS || !MW_RESERVE(*waiting, waiting->count + 1)) return;
    uint8_t *copy = malloc(size + 1);
    if (!copy) return;
    memcpy(copy, data, size);
    int64_t delay_us =
        (int64_t)self->lag.delay_us - self->lag.jitter_us + randombytes_uniform(2 * self->lag.jitter_us + 1);
    uint64_t due_ns = self->carrier.now_ns() + (uint64_t)(delay_us > 0 ? delay_us : 0) * NS_PER_US;
    size_t place = waiting->count++;
    for (; place && waiting->items[place - 1].due_ns > due_ns; place--)
        waiting->items[place] = waiting->items[place - 1];
    waiting->items[place] = (delayed){due_ns, {*route, copy, size}};
}

static bool has_due(const queue *waiting, uint64_t now_ns) {
    return waiting->count && waiting->items->due_ns <= now_ns;
}

static bool lag_receive(mw_carrier *carrier, mw_datagram *datagram) {
    lagging *self = (lagging *)carrier;
    for (size_t read = 0; !has_due(&self->incoming, carrier->now_ns()); read++) {
        if (read == MW_MAX_DELAYED_DATAGRAMS || !self->inner->ops->receive(self->inner, datagram)) return false;
        delay(self, &self->incoming, &datagram->route, datagram->data, datagram->size);
    }
    *datagram = self->incoming.items->datagram;
    MW_SHIFT(self->incoming, 1);
    free(self->lent);
    self->lent = datagram->data;
    return true;
}

static void lag_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    lagging *self = (lagging *)carrier;
    delay(self, &self->outgoing, route, data, size);
}

static void send_due(lagging *self, uint64_t now_ns) {
    size_t count = 0;
    for (; count < self->outgoing.count && self->outgoing.items[count].due_ns <= now_ns; count++) {
        const mw_datagram *due = &self->outgoing.items[count].datagram;
        self->inner->ops->send(self->inner, &due->route, due->data, due->size);
        free(due->data);
    }
    MW_SHIFT(self->outgoing, count);
}

static uint64_t wait_ns(const queue *waiting, uint64_t now_ns) {
    return has_due(waiting, now_ns) ? 1 : waiting->count ? waiting->items->due_ns - now_ns : 0;
}

static void lag_flush(mw_carrier *carrier) {
    lagging *self = (lagging *)carrier;
    uint64_t now_ns = carrier->now_ns();
    send_due(self, now_ns);
    self->inner->ops->flush(self->inner);
    carrier->capacity = self->inner->capacity;
    carrier->wake_ns = mw_sooner(wait_ns(&self->incoming, now_ns), wait_ns(&self->outgoing, now_ns));
}

/* On a real network, what has been sent outlives its socket. So it leaves now, since it may be a goodbye. */
static void lag_close(mw_carrier *carrier) {
    lagging *self = (lagging *)carrier;
    send_due(self, UINT64_MAX);
    self->inner->ops->close(self->inner);
    for (size_t i = 0; i < self->incoming.count; i++) free(self->incoming.items[i].datagram.data);
    free(self->incoming.items);
    free(self->outgoing.items);
    free(self->lent);
    free(self);
}

static mw_address lag_source(mw_carrier *carrier, const mw_address *remote) {
    mw_carrier *inner = ((lagging *)carrier)->inner;
    return inner->ops->source(inner, remote);
}

static void lag_ring_on_arrival(mw_carrier *carrier) {
    mw_ring_on_arrival(((lagging *)carrier)->inner);
}

mw_carrier *mw_lag_carrier_open(mw_carrier *inner, mw_lag lag) {
    static const mw_carrier_ops ops = {lag_receive, lag_send, lag_flush, lag_close, lag_source, lag_ring_on_arrival};
    if (!inner || (!lag.delay_us && !lag.jitter_us && lag.loss == 0)) return inner;
    lagging *self = malloc(sizeof *self);
    if (!self) {
        inner->ops->close(inner);
        errno = ENOMEM;
        return NULL;
    }
    *self = (lagging){{&ops, inner->now_ns, inner->port, inner->capacity}, inner, lag};
    return &self->carrier;
}
