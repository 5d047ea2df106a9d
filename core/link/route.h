/* A route is the way to one remote end, and a carrier moves the datagrams of some routes. Each kind of route
 * implements mw_carrier_ops, as route_udp.c and route_relay.c do. */
#pragma once

#include "os/resolve.h"
#include "wire/bytes.h"

/* A kind of route leaves zeros in the fields that it does not use, so memcmp can compare two. */
typedef struct {
    mw_endpoints udp;
    uint64_t call; /* the token of a call that a relay forwards */
} mw_route;

typedef struct {
    mw_route route;
    uint8_t *data; /* writable, and valid until the next `receive` */
    size_t size;
} mw_datagram;

typedef struct mw_carrier mw_carrier;

typedef struct {
    /* Gives the next datagram, or false if none is waiting. */
    bool (*receive)(mw_carrier *carrier, mw_datagram *datagram);
    /* Copies a datagram, which leaves by the next `flush`, or is lost. */
    void (*send)(mw_carrier *carrier, const mw_route *route, const void *data, size_t size);
    void (*flush)(mw_carrier *carrier);
    /* Flushes and frees the carrier. */
    void (*close)(mw_carrier *carrier);
    /* The address from which a datagram to `remote` would leave. Only a carrier under a relay's needs this. */
    mw_address (*source)(mw_carrier *carrier, const mw_address *remote);
    /* May be NULL. Has the next datagram that arrives ring os/doorbell.h. */
    void (*ring_on_arrival)(mw_carrier *carrier);
} mw_carrier_ops;

struct mw_carrier {
    const mw_carrier_ops *ops;
    uint64_t (*now_ns)(void); /* the clock by which round trips and resends are timed */
    uint16_t port;            /* on which it listens */
    size_t capacity;          /* how many datagrams can safely wait for the next poll */
    uint64_t wake_ns;         /* set by a flush: how soon a datagram that it holds back is due; 0 if it has none */
};

/* Opens a carrier that listens on the first address of each family in `local`, or a client's if that is NULL.
 * On failure it returns NULL, and `errno` says why. */
typedef mw_carrier *mw_carrier_opener(const mw_addresses *local);

/* What links open their carriers with. It is mw_udp_open, unless a spec has chosen the simulated network. */
extern mw_carrier_opener *mw_open_carrier;

/* 0.0.0.0 and :: each listen on both families, and 127.0.0.1 also listens on ::1. A family that the machine lacks
 * is left out. */
mw_carrier *mw_udp_open(const mw_addresses *local);
/* The socket that a UDP carrier has for one family, or NULL. */
mw_socket *mw_udp_socket(const mw_carrier *carrier, bool is_ipv4);

static inline void mw_ring_on_arrival(mw_carrier *carrier) {
    if (carrier->ops->ring_on_arrival) carrier->ops->ring_on_arrival(carrier);
}

/* The shorter of two waits, where 0 stands for none. */
static inline uint64_t mw_sooner(uint64_t a_ns, uint64_t b_ns) {
    return !a_ns || (b_ns && b_ns < a_ns) ? b_ns : a_ns;
}

static inline bool mw_same_route(const mw_route *a, const mw_route *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool mw_is_among(const mw_address *address, const mw_address *items, size_t count) {
    while (count && memcmp(address, &items[count - 1], sizeof *address) != 0) count--;
    return count > 0;
}

/* What a limit "for each address" counts by: an IPv4 address, or an IPv6 /64, since one subscriber has all of that. */
static inline uint64_t mw_subscriber(const mw_address *address) {
    return mw_load_u64(address->ip + (mw_is_ipv4(address) ? 8 : 0));
}
