/* A node's links and peers. Takes each connection through the handshake, then seals what leaves and
 * opens what arrives, so that its user only meets authenticated peers and plain batches. */
#pragma once

#include "base/map.h"
#include "link/listing.h"
#include "link/route_lag.h"
#include "peer/peer.h"

/* What a connection opens and closes with: "MW" and the protocol's version. It is not sealed. */
#define MW_PROTOCOL_CODE (0x4D570000U | MW_PROTOCOL_VERSION)

typedef struct {
    /* `greeting` is what the client put in the handshake's last message. */
    void (*opened)(void *context, mw_peer *peer, mw_bytes greeting);
    void (*received)(void *context, mw_peer *peer, mw_channel channel, mw_bytes batch);
    /* An unreliable packet was dropped, and the connection goes on. */
    void (*dropped)(void *context, mw_peer *peer, const char *reason);
    /* Comes once for every peer, opened or not. The peer is freed after `parting`. */
    void (*closed)(void *context, mw_peer *peer);
    void *context;
    /* A link's state has changed. relay_host.h lists the words. */
    void (*news)(void *context, const char *word);
    /* May be NULL. Comes once after one or more `closed`, before those peers' last answers leave. */
    void (*parting)(void *context);
    /* May be NULL. The dialled server sent this challenge. The hub's greeting may still be changed. */
    void (*challenged)(void *context, mw_peer *peer, mw_bytes payload);
    /* May be NULL. On a server: the peer's connection may have a new address. */
    void (*moved)(void *context, mw_peer *peer);
} mw_hub_events;

/* Zero it, then set `events`, `identity` and the role's fields before adding a link. */
typedef struct {
    mw_hub_events events;
    mw_keypair identity;
    bool is_server;
    mw_buf challenge;    /* the payload of a server's message of the handshake */
    mw_buf greeting;     /* the payload of the last message, when this node dials */
    mw_buf expected_key; /* of the server that it dials: the key or its start, or empty on first use */
    mw_listing listing;  /* a server's */
    mw_lag lag;          /* of the links that it dials */

    MW_VEC(mw_link *) links;
    MW_VEC(mw_peer *) peers; /* oldest first */
    mw_map by_id;
    uint32_t last_id;
    size_t past_handshake; /* so many of the oldest peers are open or closing, and a poll need not look at them */
    uint64_t now_ns;
    uint64_t wake_ns;         /* the soonest of its links', as of the last flush */
    uint64_t poll_started_ns; /* by the machine's own clock */
    double backlog_s;         /* the length of a recent stall, or 0 */
    uint64_t backlog_until_ns;
    mw_bucket steps;     /* of handshakes */
    uint64_t synced;     /* the last commit that is on the disk */
    bool is_withholding; /* some peer may have a batch that waits for a later one */
    bool is_retracted;   /* the disk has failed, so no peer may wait for it */
    bool has_closed;     /* some peer is closing, and the hub's user has not been told */
    bool has_parted;     /* some peer is closed and announced, and only waits to be told goodbye */
    bool rings;          /* set by its user before a flush: the next arrival is to wake the program */
    mw_buf packet;
    uint64_t bytes_in, bytes_out, packets_out, handshakes;
} mw_hub;

/* Takes the link, even on failure. `connecting` is a connection of it that is not up yet, or NULL. */
bool mw_hub_add_link(mw_hub *hub, mw_link *link, mw_conn *connecting);
/* Adds an open peer that has no connection yet, for a player who is on their way from another host. What is queued for
 * it waits. NULL means out of memory. */
mw_peer *mw_hub_add_placeholder(mw_hub *hub);
/* Gives a placeholder the connection of a peer that has been sent no batch, and closes that peer. */
void mw_hub_fill_placeholder(mw_peer *placeholder, mw_peer *arrived);
/* Reads everything that has arrived, and times out handshakes. */
void mw_hub_poll(mw_hub *hub, uint64_t now_ns);
void mw_hub_send(mw_hub *hub, mw_peer *peer, mw_channel channel, mw_bytes batch);
/* Sends a batch on the ordered channel. If the peer awaits a commit that is not synced yet, the batch is withheld until
 * it is, and so are all that follow it. To the peer it is as if the network had delayed them. */
void mw_hub_send_batch(mw_hub *hub, mw_peer *peer, mw_bytes batch);
/* The disk has got as far as this commit: sends the batches that were waiting for it. */
void mw_hub_release(mw_hub *hub, uint64_t synced);
/* The disk will get no further: takes back what waits for it. Each peer, now or later, is then sent only a goodbye. */
void mw_hub_retract(mw_hub *hub);
/* Sends the peer's outbox as a batch of its own. */
void mw_hub_send_outbox(mw_hub *hub, mw_peer *peer);
/* On a client, does that once the outbox is as large as a batch may be. A server's batches wait for its tick. */
static inline void mw_hub_send_if_full(mw_hub *hub, mw_peer *peer) {
    if (!hub->is_server && peer->outbox.size > MW_UP_BATCH_BYTES) mw_hub_send_outbox(hub, peer);
}
/* Says goodbye to closing peers and frees them, then puts what was sent on the wire.
 * Returns whether the next poll should come soon, rather than with the next tick. */
bool mw_hub_flush(mw_hub *hub, bool ticked);
/* Takes from a bucket that limits what peers send or cause. It allows for what piled up while this node stalled. */
bool mw_hub_allows(const mw_hub *hub, mw_bucket *bucket, double amount, double rate_per_s, double burst);
/* Whether the peer is within the message's rate. */
bool mw_hub_allows_message(const mw_hub *hub, mw_peer *peer, const mw_message *message);
/* Counts a refused message, and closes a peer that sends too many. */
void mw_hub_count_refusal(const mw_hub *hub, mw_peer *peer);
/* Whether a connection is open or still saying goodbye. */
bool mw_hub_busy(const mw_hub *hub);
/* Drops every connection without a word or an event. */
void mw_hub_free(mw_hub *hub);

/* A client's one peer, or NULL. */
static inline mw_peer *mw_hub_server(const mw_hub *hub) {
    return hub->peers.count ? hub->peers.items[0] : NULL;
}

static inline mw_peer *mw_hub_peer(const mw_hub *hub, uint64_t id) {
    return mw_map_get(&hub->by_id, id);
}
