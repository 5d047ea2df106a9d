/* The state of a node. It outlives every script, which is why a reload drops no connection and no entity. */
#pragma once

#include "base/timing.h"
#include "peer/roster.h"
#include "store/db.h"
#include "store/snapshots.h"
#include "world/world.h"

/* Game time can be paused, or run at another speed. It was `game_s` at the tick time `tick_s`, and has run at `speed`
 * since. */
typedef struct {
    double tick_s, game_s, speed;
} mw_pace;

typedef struct {
    uint32_t tick_hz; /* set by the trusted VM; nothing ticks while it is 0 */
    double real_s;    /* since this node's first update, by its host's clock */
    double tick_s;    /* by the server's ticks, which is the time on the wire */
    double game_s;    /* what mods see: `tick_s` at the game's pace */
    mw_pace pace;
    double tick_stretch; /* on a client: by what share its ticks are longer than the server's, to drain a backlog */
    double server_s;     /* on a client: the tick time of the state that is arriving now */
    double idle_until_s; /* the mods need no tick before this game time; on a client, unless a script runs meanwhile */
} mw_time;

#define MW_STORE_BUCKETS 1024

typedef struct {
    mw_catalog catalog;
    mw_hub hub;
    mw_roster roster;
    mw_world world;
    mw_db db;
    mw_snapshots snapshots;
    uint64_t store_commits[MW_STORE_BUCKETS]; /* by the hash of a key of mw.store: the last commit that wrote one */
    mw_time time;

    mw_timing timing;
    uint64_t ticks;         /* that have run */
    uint64_t late_ticks;    /* that had not run when the next was due */
    uint64_t samples;       /* sent in unreliable packets, or on a client applied from them */
    uint64_t voice_poll_ns; /* on a server: how long it may sleep before it looks for voice frames; 0 for any time */
    bool has_notices;       /* the trusted VM has events for the host to poll */
    uint8_t tapped;         /* for specs: a bit for each channel on which the trusted VM is shown all that arrives */
} mw_state;

/* Makes what is being queued for the peer wait for the commit that the running code depends on. */
static inline void mw_await_dependency(const mw_state *state, mw_peer *peer) {
    if (state->hub.is_server) mw_peer_await(peer, state->world.commits.dependency);
}

/* Whether the player or the entity that a reference names exists on this side. */
static inline bool mw_ref_exists(const mw_state *state, mw_ref ref) {
    if (ref.tag == MW_TAG_PLAYER) return mw_roster_has(&state->roster, ref.id);
    return mw_world_find_ref(&state->world, ref) != NULL;
}

static inline double mw_game_time(const mw_time *time, double tick_s) {
    return time->pace.game_s + (tick_s - time->pace.tick_s) * time->pace.speed;
}

/* The pace says nothing of the time before it began, so a message from before then counts as sent just then. */
static inline double mw_game_time_of_sending(const mw_time *time, double sent_s) {
    return mw_game_time(time, sent_s > time->pace.tick_s ? sent_s : time->pace.tick_s);
}

/* The game time that one tick stands for. */
static inline double mw_time_dt(const mw_time *time) {
    return time->pace.speed / time->tick_hz;
}

static inline void mw_time_set(mw_time *time, double tick_s) {
    time->tick_s = tick_s;
    time->game_s = mw_game_time(time, tick_s);
}
