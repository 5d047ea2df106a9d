#include "server/housekeeping.h"

#include "script/session.h"
#include "server/libraries.h"

#define PERIOD_S 0.1

static void wake(mw_housekeeping *self, const mw_script *script) {
    self->awake_until_s = script->state->time.real_s + PERIOD_S;
}

/* Whatever can give the trusted VM work either calls into it, or changes the world in one of these ways. */
static bool is_due(mw_housekeeping *self, const mw_script *script) {
    const mw_world *world = &script->state->world;
    uint64_t activity = script->trusted_runs + script->transactions.db_writes + world->player_moves + world->last_id;
    if (activity != self->activity || mw_is_unsynced(&world->commits, world->commits.newest) ||
        script->runtime.exhausted)
        wake(self, script);
    self->activity = activity;
    double now_s = script->state->time.real_s;
    if (now_s <= self->awake_until_s || now_s >= self->due_s) self->is_due = true;
    return self->is_due;
}

/* The call into the trusted VM that follows is housekeeping's own, and so no sign of work. */
static void discount_run(mw_housekeeping *self) {
    self->activity++;
}

void mw_housekeeping_tick(mw_housekeeping *self, mw_script *script, uint64_t number) {
    const mw_time *time = &script->state->time;
    if (is_due(self, script)) self->due_s = time->real_s + PERIOD_S;
    else if (time->game_s < time->idle_until_s) return;
    discount_run(self);
    mw_script_dispatch(script, self->is_due ? "tick" : "tick_mods", (int64_t)number, MW_NO_BYTES, MW_NO_BYTES);
}

void mw_housekeeping_before_sending(mw_housekeeping *self, mw_script *script) {
    if (!is_due(self, script)) return;
    discount_run(self);
    mw_save_before_sending(script);
}

void mw_housekeeping_after_sending(mw_housekeeping *self, mw_script *script) {
    if (!is_due(self, script)) return;
    self->is_due = false;
    discount_run(self);
    mw_script_dispatch(script, "sent", 0, MW_NO_BYTES, MW_NO_BYTES);
}

static int sys_stay_awake(lua_State *L) {
    wake(&mw_server_of(L)->housekeeping, mw_script_of(L));
    return 0;
}

const luaL_Reg mw_sys_housekeeping[] = {{"stay_awake", sys_stay_awake}, {NULL, NULL}};
