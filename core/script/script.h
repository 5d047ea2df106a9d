/* A node's Lua: one trusted VM, which runs lua/moonwire/node, and one VM for each mod.
 * This header is all that the node sees of it, and has no Lua in it.
 *
 * No function here fails outwards: what goes wrong in a script is logged through the trusted VM. */
#ifndef MW_SCRIPT_SCRIPT_H
#define MW_SCRIPT_SCRIPT_H

#include "base/timing.h"
#include "moonwire.h"
#include "peer/roster.h"
#include "script/errors.h"
#include "store/db.h"
#include "sync/sync.h"

/* What the node owns and its scripts work on. */
typedef struct {
    mw_catalog catalog;
    mw_hub hub;
    mw_roster roster;
    mw_world world;
    mw_sync sync;
    mw_db db;
    uint32_t tick_hz;      /* set by the trusted VM; nothing ticks while it is 0 */
    double tick_s, real_s; /* by the server's ticks, which is the time on the wire; by this node's clock */
    struct {
        double tick_s, game_s, speed;
    } pace; /* game time was `game_s` at `tick_s`, and has run at `speed` since */
    double game_s;
    double heard_s;      /* on a client: the server time that is arriving just now */
    uint64_t late_ticks; /* that had not run when the next was due */
    double rest_until_s; /* game time before which a client's scripts need no tick; running any ends the rest */
    /* Runs a function of the game on plain values. `out` gets its result, or after false its complaint. */
    bool (*call_game)(void *game, size_t number, mw_bytes arguments, mw_buf *out);
    void *game;
    mw_timing timing;
    bool exhausted; /* Moonwire's own Lua was refused memory, so its books may be wrong */
    bool has_notices;
    bool tapped; /* the trusted VM is shown all that arrives, for specs */
} mw_state;

static inline double mw_game_time(const mw_state *state, double tick_s) {
    return state->pace.game_s + (tick_s - state->pace.tick_s) * state->pace.speed;
}

typedef struct mw_script mw_script;

/* NULL means out of memory. `state` must outlive it. */
mw_script *mw_script_create(mw_state *state);
void mw_script_destroy(mw_script *script);

/* See mw_use_watchdog and mw_interrupt. */
void mw_script_use_watchdog(mw_script *script);
void mw_script_interrupt(mw_script *script);

/* Calls an entry of the trusted VM with plain values, and appends its results to `out`.
 * After a failure, `out` holds the error's text instead, if there was memory for that. */
mw_result mw_script_call(mw_script *script, const char *entry, mw_bytes args, mw_buf *out);

/* Tells the trusted VM of something: `entry(number, first, second)`. An error there is logged. */
mw_error_code mw_script_notify(mw_script *script, const char *entry, int64_t number, mw_bytes first, mw_bytes second);

/* Carries out what committed transactions left to do: sends, timers, listeners. Due after each call
 * into a script, except while state is being sent. */
void mw_script_settle(mw_script *script);

/* Server: runs those of the peer's inputs that are within their rate. The rest go on waiting. */
void mw_script_inputs(mw_script *script, mw_peer *peer);
/* Server: checks a request or hold, runs it and queues its answer. */
void mw_script_request(mw_script *script, mw_peer *peer, const mw_message *message, mw_bytes fields);
/* Server: an mw_sync_hooks.view. */
uint64_t mw_script_view(mw_script *script, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out);

/* Client: commits what mw_mirror_apply changed and runs its listeners, or undoes it. */
void mw_script_finish_mirror(mw_script *script, bool commit);
/* Client: false if the frame is malformed, or answers nothing. */
bool mw_script_event(mw_script *script, const mw_message *message, mw_bytes fields);
bool mw_script_reply(mw_script *script, mw_bytes fields);
bool mw_script_denial(mw_script *script, mw_bytes reason, mw_bytes text);

#endif
