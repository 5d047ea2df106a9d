/* A link that runs ENet over a carrier. Each of ENet's peers has a slot here, which holds its route, and the address
 * that ENet sees is the index of that slot. A datagram comes in by this way:
 *
 *   carrier -> out-of-band? the role takes it -> screen.c -> the role finds its slot -> that slot's limits -> ENet
 *
 * The role is what differs between a server (listen.c), a server behind a relay (relay_host.c) and a client
 * (connect.c). Browsers have their own, in app/gateway_link.c and browser/connect.c.
 * Only transport.c looks inside ENet's structs. */
#pragma once

#include <enet/enet.h>

#include "base/bucket.h"
#include "link/out_of_band.h"
#include "link/route.h"
#include "link/screen.h"

typedef struct {
    mw_conn conn;
    bool attached;  /* the user knows this connection, and has not closed it */
    bool proven;    /* the other end is known to receive on this route, even while `conn` is not trusted */
    bool has_moved; /* to another address, and the user has not been told yet */
    ENetPeer *peer;
    ENetList held_acks;
    size_t arrivals;      /* datagrams in this poll */
    uint64_t detached_ns; /* when a slot in use was first seen unattached; 0 otherwise */
    size_t stride;        /* of its fragments, once it has sent one */
    mw_route route;

    /* What listen.c keeps to prove an address. */
    uint32_t connect_id;
    uint64_t subscriber;
    mw_route candidate; /* the last route that sent to this slot without being proven */
    size_t credit;      /* the bytes that came by `candidate`, less those that were sent to it */
    size_t wire_credit; /* the same, with the headers of IP and UDP */
    uint8_t secret[16]; /* makes the tokens of path challenges */
} mw_slot;

typedef struct mw_transport mw_transport;

typedef struct {
    /* Returns false if the datagram was of no use, which counts it as stray. */
    bool (*take_out_of_band)(mw_transport *net, const mw_oob_header *header, const mw_datagram *datagram);
    /* Returns the slot that one of ENet's datagrams is for, or NULL to drop it. */
    mw_slot *(*find_slot)(mw_transport *net, const mw_datagram *datagram, const mw_screened *found);
    /* Called before a datagram leaves for a slot that is not proven. False drops it. */
    bool (*may_send)(mw_transport *net, mw_slot *slot, size_t size);
    /* May be NULL. Called at the end of each poll, and again for as long as it gives an event. */
    bool (*tend)(mw_transport *net, mw_link_event *event);
    /* May be NULL. Called before the carrier is closed. */
    void (*release)(mw_transport *net);
} mw_role;

/* A role may put this first in a larger struct of its own. */
struct mw_transport {
    mw_link link;
    const mw_role *role;
    mw_carrier *carrier;
    mw_slot *slots;
    size_t slot_count, slots_used; /* the slots from `slots_used` on are all free */
    uint32_t reset_scope; /* tells a server's links apart, even after a restart: its port, 0 behind a relay, or above
                             any port for browsers */
    mw_bucket resets;     /* that a server has sent */

    /* Private to transport.c. */
    ENetHost *enet;
    ENetPacket *delivered;
    mw_slot *last_sender;              /* of the datagram that ENet read last */
    size_t read, passed;               /* datagrams in this poll; and those given to ENet in this service call */
    size_t arrivals, earlier_arrivals; /* datagrams in this tick, and in the one before */
    uint32_t polled_ms;                /* when the previous poll began, by ENet's clock */
    uint64_t packet_ns;                /* when the last packet came; 0 once a ping has followed it */
    uint64_t received_ns;              /* when ENet was last given a datagram */
    bool polling, drained, unsent, holds_acks, has_moves;
};

/* Makes a zeroed struct of `size` bytes that starts with a transport. It takes the carrier, which may be NULL, even on
 * failure. On failure it returns NULL, and `errno` says why. */
mw_transport *mw_transport_create(size_t size, const mw_role *role, mw_carrier *carrier, size_t slot_count,
                                  bool listens);
/* Returns the slot that ENet will give to the next CONNECT, or NULL if all are in use. */
mw_slot *mw_transport_free_slot(mw_transport *net);
/* Starts a client's connection over the route of its one slot. False means out of memory. */
bool mw_transport_dial(mw_transport *net, uint32_t code);
/* Makes a client send something that the server must answer, so that the server learns of a new route. */
void mw_transport_probe(mw_transport *net);

/* Changes the address of an open connection, and has MW_LINK_MOVED reported. */
void mw_slot_set_address(mw_slot *slot, const mw_address *address);
/* Frees the slot at once, without a goodbye or an event. */
void mw_slot_abandon(mw_slot *slot);
bool mw_slot_is_used(const mw_slot *slot);
/* Whether the slot is in use by a connection that is not trusted yet. */
bool mw_slot_is_handshaking(const mw_slot *slot);
/* The id by which the other end's ENet knows this connection. */
uint16_t mw_slot_remote_id(const mw_slot *slot);

/* Counts something as ignored, and returns NULL. */
static inline mw_slot *mw_transport_ignore(mw_transport *net, mw_ignored reason) {
    net->link.ignored[reason]++;
    return NULL;
}

static inline void mw_transport_send(mw_transport *net, const mw_route *route, const void *data, size_t size) {
    net->carrier->ops->send(net->carrier, route, data, size);
}
