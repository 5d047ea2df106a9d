/* What a server keeps besides the node's own state. */
#pragma once

#include "script/script.h"
#include "server/names.h"
#include "server/recording.h"
#include "server/voice.h"
#include "store/shipping.h"
#include "sync/sync.h"

/* See housekeeping.h. */
typedef struct {
    uint64_t activity;    /* the sum of the counters that show something happening, when it was last read */
    double awake_until_s; /* real time, like the next */
    double due_s;         /* when it runs even though nothing has happened */
    bool is_due;          /* in this tick */
} mw_housekeeping;

/* See early_answers.h. */
typedef struct {
    size_t rounds_left; /* before the next tick; an update that finds nothing to answer uses one too */
    /* mw_trusted_work's value, if the trusted VM has run only for handlers since the last tick */
    uint64_t trusted_work;
    double tick_real_s; /* when that tick ran */
    bool is_due;        /* some peer has a new answer */
} mw_early_answers;

typedef struct {
    mw_side side;
    mw_script *script;
    mw_sync sync;
    mw_voice voice;
    mw_housekeeping housekeeping;
    mw_early_answers early;
    uint64_t ticks;           /* that have run */
    bool is_starting_tick;    /* the last of those has not yet reached the mods' timers */
    mw_buf reply;             /* the encoded fields of the reply to the request that is being handled */
    struct mw_sender *sender; /* of the message whose handler is running, or NULL; see stamps.h */
    mw_names names;
    size_t download_bytes;      /* in flight to all peers when they were last counted, with those sent since */
    bool answers_only_at_ticks; /* for the harness */
    bool is_frozen;             /* no request or input runs, because the game may be moving to another host */
    mw_shipping *shipping;      /* while a standby is sent the world */
    mw_recording recording;
    mw_buf denial; /* of the last message that was replayed: its reason and text as blobs, or nothing */
} mw_server;

static inline mw_server *mw_server_of(lua_State *L) {
    return (mw_server *)mw_script_of(L)->sides[MW_SERVER];
}
