#include "server/early_answers.h"

#include <math.h>

#include "server/housekeeping.h"
#include "server/libraries.h"

#define QUIET_PACKETS 8

/* A round costs about as much as looking at every peer, and at 16 more. A tick's rounds may look at this many. */
#define LOOKS_PER_TICK 2048
#define LOOKS_PER_ROUND 16

void mw_early_answers_plan(mw_server *server, uint64_t packets) {
    mw_state *state = server->script->state;
    /* A standby is fed, and voice is forwarded, at paces of their own. History is taken only at ticks. */
    bool is_quiet =
        packets <= QUIET_PACKETS && !server->shipping && !state->voice_poll_ns && !server->sync.keeps_history;
    server->early = (mw_early_answers){
        .rounds_left = is_quiet && !server->answers_only_at_ticks
                           ? LOOKS_PER_TICK / (state->hub.peers.count + LOOKS_PER_ROUND)
                           : 0,
        .trusted_work = mw_trusted_work(server),
        .tick_real_s = state->time.real_s,
    };
    state->hub.rings = server->early.rounds_left > 0;
}

/* A script may ask again as soon as it has an answer, and rely on the tick to keep it within its rate and the limit on
 * refusals. So only a request that passed is answered early, and only while half of its burst is left. */
static bool is_within_pace(const mw_peer *peer, const mw_message *passed) {
    return passed && peer->buckets.items[passed->id].spent - 1 <= passed->burst / 2;
}

void mw_early_answers_add(mw_server *server, const mw_peer *peer, const mw_message *passed,
                          uint64_t trusted_work_before) {
    server->early.trusted_work += mw_trusted_work(server) - trusted_work_before;
    if (is_within_pace(peer, passed)) server->early.is_due = peer->replica->has_answer = true;
}

/* What the trusted VM does for others than a handler, such as a join or a reload, it finishes in its next tick.
 * Saved writes wait for the disk anyway, and those of one tick share a commit. */
static bool must_wait_for_tick(const mw_server *server) {
    const mw_commits *commits = &server->script->state->world.commits;
    return mw_trusted_work(server) != server->early.trusted_work || server->is_frozen ||
           mw_is_unsynced(commits, commits->newest) || mw_sync_needs_tick(&server->sync);
}

/* Clients set their clocks by a batch's time, so it must be true, and yet before the next tick's. */
static uint64_t time_us(const mw_server *server) {
    const mw_time *time = &server->script->state->time;
    uint64_t tick_us = server->ticks * 1000000 / time->tick_hz, period_us = 1000000 / time->tick_hz;
    return tick_us + (uint64_t)fmin((time->real_s - server->early.tick_real_s) * 1e6, (double)period_us - 1);
}

static void run_round(mw_server *server) {
    mw_world *world = &server->script->state->world;
    mw_housekeeping_before_sending(&server->housekeeping, server->script);
    mw_record_spawns(&server->recording, server->ticks, world);
    world->commits.dependency = 0;
    mw_sync_answer_early(&server->sync, time_us(server));
    server->recording.recorded_spawns = 0;
    server->early.trusted_work = mw_trusted_work(server);
}

void mw_early_answers_send(mw_server *server) {
    mw_early_answers *self = &server->early;
    if (!self->rounds_left) return;
    self->rounds_left--;
    if (self->is_due && must_wait_for_tick(server)) self->rounds_left = 0;
    else if (self->is_due) run_round(server);
    self->is_due = false;
    server->script->state->hub.rings = self->rounds_left > 0;
}

static int sys_answer_only_at_ticks(lua_State *L) {
    mw_server_of(L)->answers_only_at_ticks = true;
    return 0;
}

const luaL_Reg mw_sys_early_answers[] = {{"answer_only_at_ticks", sys_answer_only_at_ticks}, {NULL, NULL}};
