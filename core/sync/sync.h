/* The server's side of replication: what each peer has of the world, and what it still needs.
 *
 * Nothing is queued but a record for each entity that a peer sees. Frames are written from current
 * data when the peer can take them, so the changes of a peer that lags merge, and its cost is bounded
 * by its view. A tick costs what changed, times those who see it.
 *
 * A family is a root entity and its descendants. It is seen whole or not at all, and its `stream`
 * fields travel together. */
#ifndef MW_SYNC_SYNC_H
#define MW_SYNC_SYNC_H

#include "peer/hub.h"
#include "sync/grid.h"
#include "wire/datagram.h"

typedef struct mw_replica mw_replica;

/* A replica has a queue of records for each kind of work. */
typedef enum {
    MW_CHANGES,  /* part of a tick's changes, which go out whole */
    MW_ARRIVALS, /* to introduce, as the budget allows */
    MW_STREAMS,  /* with a sample that is not acknowledged */
    MW_QUEUE_COUNT,
} mw_queue_kind;

/* One peer's hold on one entity. */
typedef struct mw_seen {
    mw_entity *entity;
    mw_replica *replica;
    struct mw_seen *previous, *next;    /* among the entity's watchers */
    uint64_t pending;                   /* reliable fields that changed since they were last sent */
    mw_cell *views;                     /* the `viewer` fields, as last computed */
    uint32_t queued_at[MW_QUEUE_COUNT]; /* 1 + its place in each queue, or 0 */
    uint32_t batch;                     /* the ordered batch that last held its whole family */
    uint32_t acked, sent;               /* versions of its stream */
    uint32_t sent_tick;
    uint8_t view_count;
    bool introduced; /* SPAWN was sent */
    bool view_stale;
    bool resample; /* its family's samples must go in the next ordered batch */
} mw_seen;

typedef MW_VEC(mw_seen *) mw_queue; /* NULL where a record left it */

/* A sample in a packet that is not acknowledged yet. */
typedef struct {
    uint64_t packet, id;
    uint32_t version;
    bool gated;
} mw_in_flight;

typedef struct {
    uint64_t id; /* the entity that the player looks from; 0 if they see at any distance */
    double radius;
    mw_point centre; /* where it last was */
    bool moved;
} mw_focus;

struct mw_replica {
    mw_peer *peer;
    mw_map seen; /* by entity id */
    mw_queue queues[MW_QUEUE_COUNT];
    MW_VEC(uint64_t) gone;   /* to despawn */
    MW_VEC(uint32_t) doubts; /* tables that are about to be sent again */
    MW_VEC(mw_in_flight) in_flight;
    mw_ack ack; /* the peer's latest */
    mw_focus focus;
    bool unsure;      /* all that it sees must be worked out again */
    bool catching_up; /* a SWEEP is due once the arrivals are out */
    bool subscribed[MW_MAX_TABLES];
};

typedef struct {
    /* Appends a `viewer` field's value for this player. Appending nothing stands for the default. */
    void (*view)(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out);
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
    mw_grid grid;                 /* roots that are seen by distance; kept only while someone has a focus */
    bool reshaped;                /* set by whoever changes a layout, which may move a `position` */
    MW_VEC(uint64_t) unpublished; /* entities whose stream fields changed since their last sample */
    mw_buf batch, packet, items, scratch;
    mw_buf deltas;                                            /* this tick's, each encoded once for all peers */
    size_t views_left, arrival_bytes_left, stream_bytes_left; /* this tick's budgets */
    size_t first_served;                                      /* turns, so that budgets starve nobody */
} mw_sync;

/* Running out of memory anywhere below closes the peers concerned, whose copies would be wrong. */
void mw_sync_attach(mw_peer *peer);
void mw_sync_detach(mw_peer *peer);
void mw_sync_free(mw_sync *sync);

/* Starts sending a table, all of its visible rows first. The client drops rows of it that are not among them. */
void mw_sync_subscribe(mw_replica *replica, const mw_table *table);
/* Stops; the client keeps what it has. Must come between a change of layout and the next send. */
void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table);
/* Computes the `viewer` fields of a mod's entities again, for one replica or, with NULL, for all. */
void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica);
/* Has the current samples of the entity's family go out reliably, ahead of this tick's answers. */
void mw_sync_resample(const mw_replica *replica, const mw_entity *entity);

/* Whether the player may see the entity: by its root's list if that has one, and else by distance. */
bool mw_sync_visible(const mw_replica *replica, const mw_entity *entity);
/* `entity`, or an ancestor, must have a `position`. NULL removes the focus. */
void mw_sync_focus(mw_replica *replica, const mw_entity *entity, double radius);
/* Where the entity, or its nearest ancestor with a `position`, is. */
bool mw_sync_locate(const mw_entity *entity, mw_point *at);

/* Hands the world's committed changes to the replicas, reaps it, and sends each peer its packets. */
void mw_sync_tick(mw_sync *sync, uint64_t number, uint32_t hz, uint64_t time_us);
/* False if it acknowledges what was never sent. */
bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack);

#endif
