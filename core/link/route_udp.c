/* Routes over UDP, with one socket for each family. A client opens its IPv6 socket when it first needs it. */
#include <errno.h>
#include <stdlib.h>

#include "link/route.h"
#include "link/send_thread.h"
#include "os/clock.h"
#include "os/doorbell.h"

#define FREE_PORT_TRIES 8

/* So many datagrams of a flush are sent directly. Waking a thread for fewer would gain too little. */
#define DIRECT_DATAGRAMS 128

enum { IPV6, IPV4, FAMILIES };

typedef struct {
    mw_carrier carrier;
    mw_socket *sockets[FAMILIES];
    bool listens, drained[FAMILIES];
    uint64_t asked[FAMILIES]; /* for the doorbell */
    int turn;                 /* the family that was read last */
    mw_send_thread *thread;   /* NULL until a flush has needed it */
    size_t sent;              /* since the last flush */
    bool is_threaded;         /* the rest of this flush goes by the thread */
} udp;

static const mw_address WILDCARD[FAMILIES] = {{{0}}, {{MW_IPV4_PREFIX}}};
static const mw_address LOOPBACK[FAMILIES] = {{{[15] = 1}}, {{MW_IPV4_PREFIX, 127, 0, 0, 1}}};

mw_carrier_opener *mw_open_carrier = mw_udp_open;

static bool open_socket(udp *self, mw_address local) {
    mw_socket *socket = self->sockets[mw_is_ipv4(&local)] = mw_socket_open(&local, self->listens);
    if (!socket) return false;
    self->carrier.port = (uint16_t)local.port;
    self->carrier.capacity = mw_socket_capacity(socket);
    return true;
}

/* The sockets take turns, so that a flood on one cannot starve the other. */
static bool udp_receive(mw_carrier *carrier, mw_datagram *datagram) {
    udp *self = (udp *)carrier;
    datagram->route.call = 0;
    while (!self->drained[IPV4] || !self->drained[IPV6]) {
        int family = self->turn = !self->turn;
        if (self->drained[family]) continue;
        mw_socket *socket = self->sockets[family];
        datagram->data = socket ? mw_socket_receive(socket, &datagram->route.udp, &datagram->size) : NULL;
        if (datagram->data) return true;
        self->drained[family] = true;
    }
    self->drained[IPV4] = self->drained[IPV6] = false;
    return false;
}

static void flush_sockets(const udp *self) {
    for (int family = 0; family < FAMILIES; family++) {
        if (self->sockets[family]) mw_socket_flush(self->sockets[family]);
    }
}

/* Nothing overtakes what the thread has yet to send. */
static void choose_sender(udp *self) {
    if (self->sent == 0) {
        self->is_threaded = self->thread && !mw_send_thread_is_idle(self->thread);
    } else if (self->sent == DIRECT_DATAGRAMS && !self->is_threaded && self->listens) {
        flush_sockets(self);
        if (!self->thread) self->thread = mw_send_thread_start();
        self->is_threaded = self->thread != NULL;
    }
    self->sent++;
}

static void udp_send(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    udp *self = (udp *)carrier;
    int family = mw_is_ipv4(&route->udp.remote);
    if (!self->sockets[family] && (self->listens || !open_socket(self, WILDCARD[family]))) return;
    choose_sender(self);
    if (self->is_threaded) mw_send_thread_add(self->thread, self->sockets[family], &route->udp, data, size);
    else mw_socket_send(self->sockets[family], &route->udp, data, size);
}

/* A poll may stop before both sockets are empty, so the next one must ask both afresh. */
static void udp_flush(mw_carrier *carrier) {
    udp *self = (udp *)carrier;
    if (self->is_threaded) mw_send_thread_hand_over(self->thread);
    else if (self->sent) flush_sockets(self);
    self->sent = 0;
    self->is_threaded = self->drained[IPV4] = self->drained[IPV6] = false;
}

static void close_sockets(udp *self) {
    for (int family = 0; family < FAMILIES; family++) {
        mw_socket_close(self->sockets[family]);
        self->sockets[family] = NULL;
    }
}

static void udp_close(mw_carrier *carrier) {
    mw_send_thread_stop(((udp *)carrier)->thread);
    close_sockets((udp *)carrier);
    free(carrier);
}

static mw_address udp_source(mw_carrier *carrier, const mw_address *remote) {
    const mw_socket *socket = mw_udp_socket(carrier, mw_is_ipv4(remote));
    return socket ? mw_socket_source(socket, remote) : (mw_address){0};
}

static void udp_ring_on_arrival(mw_carrier *carrier) {
    udp *self = (udp *)carrier;
    for (int family = 0; family < FAMILIES; family++) {
        if (self->sockets[family]) mw_doorbell_ask(mw_socket_descriptor(self->sockets[family]), &self->asked[family]);
    }
}

/* Returns the address of this family to listen on, or NULL. */
static const mw_address *choose(const mw_addresses *local, int family) {
    for (size_t i = 0; i < local->count; i++) {
        if (mw_is_ipv4(&local->items[i]) == family) return &local->items[i];
    }
    if (mw_is_wildcard(local->items)) return &WILDCARD[family];
    return memcmp(local->items->ip, LOOPBACK[IPV4].ip, MW_IP_BYTES) == 0 ? &LOOPBACK[family] : NULL;
}

/* Binds both families to one port. Returns 0, or the error. */
static int bind_sockets(udp *self, const mw_addresses *local) {
    int failure = 0;
    self->carrier.port = (uint16_t)local->items->port;
    for (int family = IPV4; family >= IPV6; family--) {
        const mw_address *chosen = choose(local, family);
        if (!chosen) continue;
        mw_address address = *chosen;
        address.port = self->carrier.port;
        if (open_socket(self, address)) continue;
        failure = errno;
        if (failure == EAFNOSUPPORT || failure == EADDRNOTAVAIL) continue;
        close_sockets(self);
        break;
    }
    return self->sockets[IPV4] || self->sockets[IPV6] ? 0 : failure;
}

mw_carrier *mw_udp_open(const mw_addresses *local) {
    static const mw_carrier_ops ops = {udp_receive, udp_send, udp_flush, udp_close, udp_source, udp_ring_on_arrival};
    udp *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    *self = (udp){.carrier = {&ops, mw_monotonic_ns}, .listens = local != NULL};
    int failure = local ? bind_sockets(self, local) : 0;
    if (!local && !open_socket(self, WILDCARD[IPV4]) && errno != EAFNOSUPPORT) failure = errno;
    /* A port that was picked as free for IPv4 may be taken for IPv6. */
    for (int i = 0; local && failure == EADDRINUSE && !local->items->port && i < FREE_PORT_TRIES; i++)
        failure = bind_sockets(self, local);
    if (!failure) return &self->carrier;
    free(self);
    errno = failure;
    return NULL;
}

mw_socket *mw_udp_socket(const mw_carrier *carrier, bool is_ipv4) {
    return ((const udp *)carrier)->sockets[is_ipv4];
}
