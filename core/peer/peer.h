/* One connection: its state, what it may do in each mod, and the frames that wait to leave. */
#pragma once

#include "base/bucket.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/vec.h"
#include "link/noise.h"
#include "peer/inputs.h"
#include "wire/frame.h"

typedef enum {
    MW_PEER_CONNECTING, /* a client, waiting for the link */
    MW_PEER_HANDSHAKING,
    MW_PEER_OPEN,
    MW_PEER_CLOSING, /* nothing more is read; the hub says goodbye and frees it */
} mw_peer_state;

/* How one mod's messages pass to and from a peer. */
typedef enum {
    MW_GATE_WAITING,  /* their copy is loading: events are held, requests are `inactive` */
    MW_GATE_SWAPPING, /* they are fetching a new build: events are held unless `readable`, requests run */
    MW_GATE_OPEN,
    MW_GATE_SHUT, /* stale, broken or without scripts: nothing passes */
} mw_gate;

typedef struct mw_peer {
    uint32_t id; /* never reused */
    mw_peer_state state;
    mw_conn *conn;    /* NULL once the link has lost it */
    bool *has_closed; /* its hub's flag, which closing sets; NULL without a hub */
    bool is_dialled;  /* this node opened the connection, as a client always does */
    uint64_t deadline_ns;
    uint64_t heard_ns;  /* when its last packet arrived */
    uint64_t padded_ns; /* when a client last sent padding in its handshake */
    mw_noise *noise;    /* during the handshake */
    mw_buf postponed;   /* a handshake message that waits for its turn to be read */
    mw_seal seal;
    bool sealed;
    uint8_t key[MW_KEY_BYTES]; /* theirs */
    uint32_t player;           /* on a server, once admitted */
    struct mw_replica *replica;
    struct mw_voice_member *voice; /* on a server, once the player speaks, listens or has a route */
    mw_map introduced;             /* on a server: the set of absent players whose names it has been sent */

    uint8_t gates[MW_MAX_MODS]; /* an mw_gate for each mod's slot */
    MW_VEC(mw_bucket) buckets;  /* by message id */
    MW_VEC(bool) readable;      /* by message id: the events that their old builds take during a long download */
    uint32_t lost_events;       /* reliable ones that were refused because too much was held */
    mw_bucket control_bucket, refusal_bucket, standby_bucket;

    mw_buf preface;   /* roster frames, which go before a tick's state */
    mw_buf outbox;    /* frames that go after it */
    mw_buf deferred;  /* on a frozen server: the ordered packets that it has sent meanwhile, each a blob */
    mw_buf held;      /* uint message and blob fields, for gates that are not open yet */
    uint64_t awaited; /* the newest commit that anything queued for it has revealed; see mw_hub_send_batch */
    mw_buf withheld;  /* batches that wait for the disk, each a uint commit and a blob */
    uint32_t withheld_batches;
    bool retracted;
    bool announced;      /* it is closing, and the hub's user knows */
    mw_buf unreliable;   /* unreliable events, each a blob of uint message and fields */
    uint32_t gate_batch; /* the ordered batch that those events depend on, such as one that opened a gate */
    mw_inputs inputs;    /* on a server */
    uint64_t requests;   /* by this connection: those that a client has sent, or that a server has run */
    struct mw_input_buffer *input_buffer; /* on a server, once some message is predicted */

    char reason[MW_MAX_REASON_BYTES + 1]; /* why it is closing */
    mw_buf farewell;                      /* the text that goes with the reason */
} mw_peer;

/* What is being queued for the peer reveals a write of this commit. */
static inline void mw_peer_await(mw_peer *peer, uint64_t commit) {
    if (commit > peer->awaited && !peer->retracted) peer->awaited = commit;
}

/* How many ordered batches the peer has been sent, with those that are still withheld. */
static inline uint64_t mw_peer_batches(const mw_peer *peer) {
    return peer->seal.sent[MW_CHANNEL_ORDERED] + peer->withheld_batches;
}

/* Starts closing; the first reason stays. Safe at any time: the peer is freed later, by the hub. */
void mw_peer_close(mw_peer *peer, const char *reason, mw_bytes text);
/* Closes a peer because this node has run out of memory. */
void mw_peer_close_for_memory(mw_peer *peer);
/* Closes a peer that broke the protocol. */
void mw_peer_reject(mw_peer *peer, const char *what);
void mw_peer_free(mw_peer *peer);

/* All queueing closes the peer as `slow` once more than MW_MAX_QUEUED_BYTES wait. */
void mw_peer_queue_preface(mw_peer *peer, mw_bytes frames);
void mw_peer_queue_blob(mw_peer *peer, mw_frame frame, mw_bytes body);
void mw_peer_queue_denial(mw_peer *peer, mw_bytes reason, mw_bytes text);
void mw_peer_queue_message(mw_peer *peer, const mw_message *message, mw_bytes fields);
void mw_peer_queue_stamped(mw_peer *peer, uint64_t after, mw_bytes stamp, const mw_message *message, mw_bytes fields);
void mw_peer_hold_message(mw_peer *peer, const mw_message *message, mw_bytes fields);

/* Drops every frame that has not left yet, and takes no more: only a goodbye can follow. */
void mw_peer_retract(mw_peer *peer);

/* Queues an unreliable event; false if this tick has no room for it. */
bool mw_peer_queue_unreliable(mw_peer *peer, const mw_message *message, mw_bytes fields);

/* Offers each held message, oldest first, to `take`, and keeps those for which it returns false. */
typedef bool mw_held_fn(void *context, mw_peer *peer, uint32_t message, mw_bytes fields);
void mw_peer_release(mw_peer *peer, mw_held_fn *take, void *context);
