/* The server's side of replication: what each peer has of the world, and what it still needs.
 *
 * Nothing is queued but a mask of fields for each entity that a peer sees. Frames are written from
 * current data when the peer can take them, so the changes of a peer that lags merge, and its cost
 * is bounded by its view. A tick costs what changed, times those who see it. */
#ifndef MW_SYNC_SYNC_H
#define MW_SYNC_SYNC_H

#include "peer/hub.h"
#include "world/world.h"

typedef struct mw_replica mw_replica;

/* One peer's hold on one entity. */
typedef struct mw_seen {
    mw_entity *entity;
    mw_replica *replica;
    struct mw_seen *previous, *next; /* among the entity's watchers */
    uint64_t pending;                /* fields that changed since they were last sent */
    mw_cell *views;                  /* the `viewer` fields, as last computed */
    uint32_t queued_at;              /* 1 + its place in the replica's queue, or 0 */
    uint8_t view_count;
    bool introduced; /* SPAWN was sent */
    bool view_stale;
} mw_seen;

struct mw_replica {
    mw_peer *peer;
    mw_map seen;               /* by entity id */
    MW_VEC(mw_seen *) queue;   /* those with something to send; NULL where one was dropped */
    MW_VEC(uint64_t) gone;     /* to despawn */
    MW_VEC(uint64_t) arrivals; /* to introduce, as the budget allows */
    MW_VEC(uint32_t) doubts;   /* tables that are about to be sent again */
    bool catching_up;          /* a SWEEP is due once the arrivals are out */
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
    mw_world *world;
    mw_hub *hub;
    mw_sync_hooks hooks;
    uint64_t time_us; /* of the tick being sent */
    mw_buf batch, view;
    size_t views_left, arrival_bytes_left; /* this tick's budgets */
    size_t first_served;                   /* turns, so that budgets starve nobody */
} mw_sync;

/* Running out of memory anywhere below closes the peer concerned, whose copy would be wrong. */
void mw_sync_attach(mw_peer *peer);
void mw_sync_detach(mw_peer *peer);
void mw_sync_free(mw_sync *sync);

/* Starts sending a table, all of its rows first. The client drops rows of it that are not among them. */
void mw_sync_subscribe(mw_replica *replica, const mw_table *table);
/* Stops; the client keeps what it has. Must come between a change of layout and the next send. */
void mw_sync_unsubscribe(mw_replica *replica, const mw_table *table);
/* Computes the `viewer` fields of a mod's entities again, for one replica or, with NULL, for all. */
void mw_sync_refresh(mw_sync *sync, uint32_t mod, const mw_replica *replica);

/* Hands the world's committed changes to the replicas, and reaps it. */
void mw_sync_collect(mw_sync *sync);
/* Sends each peer its batch for this tick. */
void mw_sync_send(mw_sync *sync, uint64_t time_us);

/* For this folder alone. */
mw_seen *mw_sync_watch(mw_replica *replica, mw_entity *entity);
void mw_sync_fail(const mw_replica *replica);

#endif
