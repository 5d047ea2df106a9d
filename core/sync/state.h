/* The data of a server's replication: what each peer has of the world, and what it still needs. sync.h explains the
 * whole, and each other header in this folder has the functions for one part. */
#pragma once

#include "peer/roster.h"
#include "sync/grid.h"
#include "wire/datagram.h"

/* The room for items in one unreliable packet, after its counter, its tag and its own header. */
#define MW_ITEM_BYTES (MW_MAX_UNRELIABLE_BYTES - MW_TAG_BYTES - 40)
/* Short items are always copied at this size, which takes two instructions, where copying the exact size is a call. */
#define MW_SHORT_BYTES 16

typedef struct mw_replica mw_replica;

/* A replica has a queue of watchers for each kind of work. */
typedef enum {
    MW_CHANGES,  /* have changes for the next batch, all of which are sent */
    MW_ARRIVALS, /* have come into view, and are spawned on the client as the byte budget allows */
    MW_STREAMS,  /* have a sample to send */
    MW_QUEUE_COUNT,
} mw_queue_kind;

/* A watcher is the record that one peer sees one entity. An entity's watchers lie side by side, because a change visits
 * them all. So a pointer to one is valid only until that entity gains or loses a watcher. */
typedef struct mw_watcher {
    mw_replica *replica;
    uint64_t packet_tags; /* which packet carried each of the last eight samples; see delivery.h */
    uint32_t batch;       /* the number of the ordered batch that last held its whole family */
    /* Its place in a queue plus 1, or 0. The first is for MW_CHANGES. The second is for MW_ARRIVALS until it is
     * introduced, and for MW_STREAMS after that. */
    uint32_t queued_at[2];
    uint16_t index;      /* among its entity's watchers */
    uint8_t view_count;  /* how many cells it has in the replica's `views` */
    bool introduced : 1; /* the SPAWN frame was sent */
    bool view_stale : 1; /* its `viewer` fields must be computed again */
    bool resample : 1;   /* its family's samples must go in the next ordered batch */
    bool steered : 1;    /* it is the root of a family whose samples the peer is not sent; see steering.h */
    bool teleported : 1; /* a TELEPORT frame must go in the next ordered batch */
} mw_watcher;

/* Watchers are most of a busy server's memory, so those of one entity share one pointer to it. */
typedef struct {
    mw_entity *entity;
    mw_watcher watchers[];
} mw_watchers;

/* Returns the block in which `watcher` has this index. */
static inline mw_watchers *mw_watchers_around(const mw_watcher *watcher, size_t index) {
    return (mw_watchers *)((const char *)(watcher - index) - offsetof(mw_watchers, watchers));
}

static inline mw_entity *mw_watcher_entity(const mw_watcher *watcher) {
    return mw_watchers_around(watcher, watcher->index)->entity;
}

typedef struct {
    mw_watcher *watcher; /* NULL where one has left the queue */
    uint64_t pending;    /* in MW_CHANGES: a bit for each reliable field that changed since it was last sent */
} mw_queued;

typedef MW_VEC(mw_queued) mw_queue;

/* The unreliable packets that were sent to a peer, and are neither acknowledged nor lost yet. */
typedef struct {
    uint64_t first;          /* the oldest one's number */
    uint64_t last_tick;      /* when the newest was sent */
    MW_VEC(size_t) ends;     /* for each, where its part of `samples` ends; the rest belongs to the next packet */
    MW_VEC(uint8_t) samples; /* an mw_sent_sample for each sample in them */
} mw_in_flight;

/* A player with a focus sees only what is near one entity. */
typedef struct {
    uint64_t id;        /* of that entity; 0 if they see at any distance */
    mw_sphere sphere;   /* around where it last was */
    mw_sphere previous; /* `sphere` at the last tick */
    mw_lookup_cache cache;
    uint32_t mod; /* the slot of the mod that set it */
} mw_focus;

/* An entity in a room, which a client still has although it is no longer sent that table, as during a reload. */
typedef struct {
    uint64_t id;
    uint32_t table;
} mw_stranded;

/* The server's picture of one peer's copy of the world. */
struct mw_replica {
    MW_VEC(uint64_t) gone; /* ids of the entities to despawn on the client */
    mw_in_flight in_flight;
    uint32_t drafted;     /* how many bytes of `draft` are used */
    uint32_t draft_limit; /* how far new samples may fill `draft`; 0 if older ones are still waiting */
    uint64_t drafted_id;  /* of the last entity in `draft`, or 0 */
    mw_ack ack;           /* the latest from the peer */
    mw_focus focus;
    mw_peer *peer;
    uint64_t room;                /* its player's, as of this tick */
    struct mw_steering *steering; /* borrowed; NULL unless some message is predicted */
    mw_queue queues[MW_QUEUE_COUNT];
    mw_map watchers;         /* by entity id */
    mw_map views;            /* by entity id: the cells of its `viewer` fields, as last computed */
    MW_VEC(uint32_t) wanted; /* tables to subscribe to, once a tick has time for it */
    MW_VEC(mw_stranded) stranded;
    MW_VEC(uint32_t) resyncs; /* tables that are about to be sent again */

    uint64_t batch_tick;                           /* when its last batch was sent */
    bool has_changes;                              /* if not, MW_CHANGES holds only views that had to wait */
    bool has_answer;                               /* one has been queued since its last batch */
    bool has_backlog;                              /* its last batch had no room for all the arrivals */
    bool has_changed_room;                         /* in this tick */
    bool needs_rescan;                             /* all that it sees must be worked out again */
    bool catching_up;                              /* a SWEEP frame is due once the arrivals are out */
    uint8_t draft[MW_ITEM_BYTES + MW_SHORT_BYTES]; /* the items of its next unreliable packet */
    bool subscribed[MW_MAX_TABLES];
};

typedef struct {
    /* Appends a `viewer` field's value for this player, or nothing for its default. Returns the nanoseconds it took. */
    uint64_t (*view)(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out);
    /* The peer's batch now holds all that it subscribed to. Whatever this function queues follows in the same batch. */
    void (*caught_up)(void *context, mw_peer *peer);
    void *context;
} mw_sync_hooks;

typedef struct {
    uint64_t number, previous; /* the ticks being sent are previous + 1 to number */
    uint32_t hz;
    uint64_t time_us;
} mw_tick;

/* Zero it, then set `world`, `hub`, `roster` and `hooks`. */
typedef struct {
    mw_world *world;
    mw_hub *hub;
    const mw_roster *roster;
    mw_sync_hooks hooks;
    mw_tick tick;
    MW_VEC(mw_replica *) replicas; /* one for each peer that has been admitted; during a tick, sorted by room */
    bool are_replicas_sorted;
    uint64_t player_moves;        /* the world's count when they were sorted */
    mw_grid grid;                 /* the roots that are seen by distance; kept only while someone has a focus */
    mw_map unplaced;              /* the other roots that are in no room, by id; kept for as long as the grid */
    MW_VEC(uint64_t) unpublished; /* entities whose stream fields changed since their last sample */
    bool views_stale;             /* some table's `views_stale` is set */
    bool keeps_history;           /* some mod rewinds; see history.h */
    mw_ids teleported;            /* in this tick, while history is kept */
    mw_ids contents;              /* scratch, for those of a room */
    mw_buf batch, packet, items, scratch;
    mw_buf encoded;   /* this tick's items without their ids, each encoded once for all peers */
    uint64_t samples; /* sent in packets, since the start */

    /* This tick's budgets. Peers take turns at being served first, so that none is starved. */
    size_t views, sure_views;         /* those computed so far, and how many run even without any time for them */
    uint64_t view_ns, view_budget_ns; /* the time that they took, and the time for those beyond `sure_views` */
    size_t rows_left, arrival_bytes_left, stream_bytes_left;
    size_t first_served;
} mw_sync;

/* Some views always run, so that what a small game sees never depends on a clock. */
static inline bool mw_sync_has_view_time(const mw_sync *sync) {
    return sync->views < sync->sure_views || sync->view_ns < sync->view_budget_ns;
}
