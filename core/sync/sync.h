/* The server's side of replication: what each peer has of the world, and what it still needs.
 *
 * Nothing is queued but a record for each entity that a peer sees. Frames are written from current
 * data when the peer can take them, so the changes of a peer that lags merge, and its cost is bounded
 * by its view. A tick costs what changed, times those who see it.
 *
 * A family is a root entity and its descendants. It is seen whole or not at all, but for members that have
 * lists of their own, and its `stream` fields travel together. */
#ifndef MW_SYNC_SYNC_H
#define MW_SYNC_SYNC_H

#include "peer/hub.h"
#include "sync/grid.h"
#include "wire/datagram.h"

#define MW_ITEM_BYTES (MW_MAX_UNRELIABLE_BYTES - MW_TAG_BYTES - 40) /* less the counter and a packet's own numbers */
#define MW_SHORT_BYTES 16 /* copying this many is two instructions, where copying fewer is a call */

typedef struct mw_replica mw_replica;

/* A replica has a queue of records for each kind of work. */
typedef enum {
    MW_CHANGES,  /* part of a tick's changes, which go out whole */
    MW_ARRIVALS, /* to introduce, as the budget allows */
    MW_STREAMS,  /* with a sample to send */
    MW_QUEUE_COUNT,
} mw_queue_kind;

/* One peer's hold on one entity. An entity's records lie side by side, since a change visits them all.
 * So a pointer to one is good only until the entity gains or loses a watcher. */
typedef struct mw_seen {
    mw_replica *replica;
    uint64_t carriers; /* how each of the last eight samples travelled; see flights.h */
    uint32_t batch;    /* the ordered batch that last held its whole family */
    /* 1 + its place, or 0: among the changes; and among the arrivals or, once introduced, the streams. */
    uint32_t queued_at[2];
    uint16_t index;      /* among the entity's */
    uint8_t view_count;  /* of its cells in the replica's `views` */
    bool introduced : 1; /* SPAWN was sent */
    bool view_stale : 1;
    bool resample : 1; /* its family's samples must go in the next ordered batch */
} mw_seen;

/* Records are most of a busy server's memory, so they share one pointer to their entity. */
typedef struct {
    mw_entity *entity;
    mw_seen records[];
} mw_watchers;

static inline mw_watchers *mw_watchers_around(const mw_seen *seen, size_t index) {
    return (mw_watchers *)((const char *)(seen - index) - offsetof(mw_watchers, records));
}

static inline mw_entity *mw_seen_entity(const mw_seen *seen) {
    return mw_watchers_around(seen, seen->index)->entity;
}

typedef struct {
    mw_seen *seen;    /* NULL where a record left the queue */
    uint64_t pending; /* among the changes: the reliable fields that changed since they were last sent */
} mw_queued;

typedef MW_VEC(mw_queued) mw_queue;

/* The unreliable packets whose fate is not known yet. */
typedef struct {
    uint64_t first;          /* the oldest one's number */
    uint64_t last_tick;      /* when the newest left */
    MW_VEC(size_t) ends;     /* for each, where its part of `samples` ends; the rest are the next packet's */
    MW_VEC(uint8_t) samples; /* uints: an entity's id, doubled; plus 1 if the item was gated */
    uint64_t firsts, spares; /* `first`, and 127 less their number, modulo 128, in each of eight bytes */
    uint8_t next_tag;        /* of the packet that is being written */
} mw_flights;

typedef struct {
    uint64_t id;      /* the entity that the player looks from; 0 if they see at any distance */
    mw_sphere sphere; /* around where it last was */
    mw_sphere looked; /* at the last tick */
    uint32_t mod;     /* the slot of the one that set it */
} mw_focus;

struct mw_replica {
    MW_VEC(uint64_t) gone; /* to despawn */
    mw_flights flights;
    uint32_t drafted; /* bytes of `draft` */
    uint32_t room;    /* how far new samples may fill that; 0 if anything was left waiting at the last tick */
    mw_ack ack;       /* the peer's latest */
    mw_focus focus;
    mw_peer *peer;
    mw_queue queues[MW_QUEUE_COUNT];
    mw_map seen;              /* by entity id */
    mw_map views;             /* likewise: the cells of its `viewer` fields, as last computed */
    MW_VEC(uint32_t) wanted;  /* tables to subscribe to, once a tick has time for it */
    MW_VEC(uint32_t) resyncs; /* tables that are about to be sent again */

    uint64_t batch_tick;                           /* when its last batch left */
    bool has_changes;                              /* or else only views that had to wait are among its changes */
    bool unsure;                                   /* all that it sees must be worked out again */
    bool catching_up;                              /* a SWEEP is due once the arrivals are out */
    uint8_t draft[MW_ITEM_BYTES + MW_SHORT_BYTES]; /* the items of its next packet */
    bool subscribed[MW_MAX_TABLES];
};

typedef struct {
    /* Appends a `viewer` field's value for this player. Appending nothing stands for the default.
     * Returns how long that took, in nanoseconds. */
    uint64_t (*view)(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out);
    /* The peer's batch now holds all that it subscribed to; what is queued here follows in it. */
    void (*caught_up)(void *context, mw_peer *peer);
    void *context;
} mw_sync_hooks;

typedef struct {
    uint64_t number, previous; /* the ticks being sent are previous + 1 to number */
    uint32_t hz;
    uint64_t time_us;
} mw_tick;

typedef struct {
    mw_world *world;
    mw_hub *hub;
    mw_sync_hooks hooks;
    mw_tick tick;
    mw_grid grid;                  /* roots that are seen by distance; kept only while someone has a focus */
    mw_map unplaced;               /* the other roots, by id; kept as long */
    MW_VEC(mw_replica *) replicas; /* one for each peer that has been admitted */
    bool views_stale;              /* some table's are */
    MW_VEC(uint64_t) unpublished;  /* entities whose stream fields changed since their last sample */
    mw_buf batch, packet, items, scratch;
    mw_buf encoded;                                          /* this tick's items, each encoded once for all peers */
    size_t views;                                            /* computed in this tick */
    uint64_t view_ns, view_budget_ns;                        /* the time that they took, and may take */
    size_t sure_views;                                       /* as many run whatever the budget */
    size_t rows_left, arrival_bytes_left, stream_bytes_left; /* this tick's budgets */
    uint64_t samples;                                        /* sent in packets, since the start */
    size_t first_served;                                     /* turns, so that budgets starve nobody */
} mw_sync;

/* Running out of memory anywhere below closes the peers concerned, whose copies would be wrong. */
void mw_sync_attach(mw_sync *sync, mw_peer *peer);
void mw_sync_detach(mw_sync *sync, mw_peer *peer);
void mw_sync_free(mw_sync *sync);

/* Starts sending a table from a coming tick on, all of its visible rows first. The client drops rows of it that are not
 * among them. */
void mw_sync_subscribe(mw_replica *replica, const mw_table *table);
/* Stops; the client keeps what it has. Must come between a change of layout and the next send. */
void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table);
/* Computes the `viewer` fields of a mod's entities again, for one replica or, with NULL, for all. */
void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica);
/* Has the current samples of the entity's family go out reliably, ahead of this tick's answers. */
void mw_sync_resample(const mw_replica *replica, const mw_entity *entity);

/* Whether the player may see the entity: by the lists on it and its ancestors, and by distance. */
bool mw_sync_visible(const mw_replica *replica, const mw_entity *entity);
/* `entity`, or an ancestor, must have a `position`. NULL removes the focus. */
void mw_sync_focus(mw_replica *replica, const mw_entity *entity, double radius, uint32_t mod);
/* Where the entity, or its nearest ancestor with a `position`, is. */
bool mw_sync_locate(const mw_entity *entity, mw_point *at);

/* Hands the world's committed changes to the replicas, reaps it, and sends each peer its packets.
 * `last_ns` is what the whole of the last tick cost. */
void mw_sync_tick(mw_sync *sync, uint64_t number, uint32_t hz, uint64_t time_us, uint64_t last_ns);
/* False if it acknowledges what was never sent. */
bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack);

#endif
