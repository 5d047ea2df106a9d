/* A link carries packets for some connections, on a few channels. Nothing above this folder knows which kind of link
 * it has. Links never block. They are made by listen.h, relay_host.h, connect.h and memory.h. */
#pragma once

#include "os/resolve.h"
#include "wire/bytes.h"

#define MW_KEY_BYTES 32
#define MW_LINK_LOOKAHEAD 3

typedef enum {
    MW_CHANNEL_ORDERED,
    MW_CHANNEL_UNRELIABLE,
    MW_CHANNEL_DOWNLOAD, /* also reliable and ordered, but never holds up the first channel */
    MW_CHANNEL_STANDBY,  /* likewise; for host migration, whose messages must pass batches that are withheld */
    MW_CHANNEL_VOICE,    /* unreliable, and delivered in the order of arrival; see wire/voice.h */
    MW_CHANNEL_COUNT,
} mw_channel;

static inline bool mw_channel_is_reliable(mw_channel channel) {
    return channel != MW_CHANNEL_UNRELIABLE && channel != MW_CHANNEL_VOICE;
}

/* The largest unreliable packet: with its link's headers it fits one datagram. */
#define MW_MAX_UNRELIABLE_BYTES 1160

/* Why a link ignored something. */
typedef enum {
    MW_IGNORED_CROWDED,    /* an attempt to connect, past the caps on handshakes */
    MW_IGNORED_UNFINISHED, /* an attempt to connect that was answered, and never followed up */
    MW_IGNORED_JUNK,       /* a datagram that no Moonwire would send */
    MW_IGNORED_OVERSIZED,  /* a datagram that is too large, or whose packet is */
    MW_IGNORED_STRAY,      /* a datagram for no connection */
    MW_IGNORED_FLOOD,      /* a datagram past a rate or a queue's limit */
    MW_IGNORED_COUNT,
} mw_ignored;

typedef struct mw_link mw_link;

/* What a server gives a client in the handshake, so that it can end the connection even after a restart; see reset.h.
 */
typedef struct {
    uint8_t id[8], token[16];
} mw_reset_pair;

/* Belongs to its link. It is valid until its MW_LINK_LOST is handled or it is closed. */
typedef struct {
    char address[MW_ADDRESS_TEXT_BYTES]; /* of the other end; it changes if that end moves */
    uint8_t path_key[MW_KEY_BYTES];      /* set by the user along with `trusted`; it authenticates such a move */
    mw_reset_pair reset; /* set by a server's link, and by a client's user before `trusted`; zeros for none */
    const char *route;   /* "direct", "punched" or "relayed" if a relay was asked; otherwise NULL */
    mw_link *link;
    void *user;
    size_t unacknowledged[MW_CHANNEL_COUNT]; /* bytes */
    uint32_t round_trip_ms;
    float loss;   /* the share of its recent reliable datagrams that had to be sent again */
    bool trusted; /* set by the user after its handshake; until then a server applies the handshake caps and byte credit
                   */
} mw_conn;

typedef struct {
    enum { MW_LINK_CONNECTED, MW_LINK_PACKET, MW_LINK_MOVED, MW_LINK_LOST, MW_LINK_NEWS } kind;
    mw_conn *conn;      /* NULL for news, which is about the link as a whole */
    const char *reason; /* the news; or why a connection was lost or never made, if the link knows */
    uint32_t code;      /* what the other end gave when it connected or closed; 0 if it fell silent */
    mw_channel channel;
    uint8_t *data; /* the packet; writable, and valid until the next poll */
    size_t size;
} mw_link_event;

typedef struct {
    /* Gives the next event, or false once there is none for now. */
    bool (*poll)(mw_link *link, mw_link_event *event);
    /* Copies and queues a packet. False means out of memory. */
    bool (*send)(mw_conn *conn, mw_channel channel, mw_bytes packet);
    /* Puts what is queued on the wire. The link's own acknowledgements may wait for a flush that ends a tick. */
    void (*flush)(mw_link *link, bool ticked);
    /* Closes, after delivering what is queued if the connection is trusted. It gets no more events. */
    void (*close)(mw_conn *conn, uint32_t code);
    /* Whether a connection is open or still saying goodbye. */
    bool (*busy)(const mw_link *link);
    void (*destroy)(mw_link *link);
} mw_link_ops;

struct mw_link {
    const mw_link_ops *ops;
    uint64_t now_ns;                 /* set by the owner before it polls or sends */
    struct mw_listing *listing;      /* set by a server, to answer listing queries */
    uint8_t reset_key[MW_KEY_BYTES]; /* set by a server: a secret that is the same after a restart */
    bool listens;                    /* if false, the link has one connection, and is of no use after that */
    bool is_dialled;                 /* set by the owner, if it made the link to reach a server */
    bool rings;       /* set by the owner before a flush: the next arrival is to wake the program; see os/doorbell.h */
    bool expecting;   /* set by a flush: an answer is due, or so much arrives that polling once a tick is too little */
    uint64_t wake_ns; /* set by a flush: the next poll and flush should come within this time; 0 for any time */
    void *upcoming[MW_LINK_LOOKAHEAD]; /* set by a poll: the users whose packets come next, or NULL; for prefetching */
    uint64_t ignored[MW_IGNORED_COUNT];
    uint64_t datagrams_in, datagrams_out, bytes_out; /* with ENet's headers */
};
