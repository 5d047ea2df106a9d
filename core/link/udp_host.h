/* What udp.c and udp_intake.c share. */
#ifndef MW_LINK_UDP_HOST_H
#define MW_LINK_UDP_HOST_H

#include "link/udp_parts.h"

typedef struct {
    mw_conn conn;
    ENetPeer *peer;
    bool attached;        /* the user knows this connection, and has not closed it */
    uint64_t loose_since; /* when a slot in use was first seen unattached; 0 otherwise */
    ENetList held_acks;
    size_t arrivals; /* datagrams in this drain */
    size_t stride;   /* of its fragments, once it has sent one */
} slot;

typedef struct {
    mw_link link;
    ENetHost *host;
    ENetPacket *delivered;
    mw_aside_fn *on_aside;
    void *context;
    size_t read, passed;               /* datagrams in the current drain, at most; and in the latest pass */
    size_t hidden;                     /* the host's `peerCount`, while a pass has set that to 0 */
    bool drained;                      /* the last pass emptied the socket, or reached the limit of a drain */
    bool unsent;                       /* something was queued since the last flush */
    slot *last_sender;                 /* of the datagram that ENet read last */
    size_t holding;                    /* how many times acknowledgements were held since the last release */
    size_t arrivals, earlier_arrivals; /* datagrams since the last release, and in the stretch before */
    size_t busy_arrivals;              /* as many as may safely wait for a tick */
    size_t slot_count; /* ENet walks all of its `peerCount` at each service, so that covers only those in use */
    slot slots[];
} udp;

static inline bool is_handshaking(const ENetPeer *peer) {
    const slot *self = peer->data;
    if (peer->state == ENET_PEER_STATE_DISCONNECTED || peer->state > ENET_PEER_STATE_CONNECTED) return false;
    return !self->conn.trusted;
}

static inline void move_all(ENetList *from, ENetList *to) {
    if (!enet_list_empty(from)) enet_list_move(enet_list_end(to), enet_list_front(from), enet_list_back(from));
}

static inline int ignore(udp *self, mw_ignored reason) {
    self->link.ignored[reason]++;
    return 1;
}

/* Sees each datagram before ENet does; 1 drops it. */
int mw_udp_intercept(ENetHost *host, ENetEvent *event);
/* Reads the socket as far as it must. False ends a drain. */
bool mw_udp_next_event(udp *self, ENetEvent *event);

#endif
