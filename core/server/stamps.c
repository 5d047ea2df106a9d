#include "server/stamps.h"

#include <math.h>

#include "server/input_state.h"
#include "world/track.h"

static double round_trip_s(const mw_peer *peer) {
    return peer->conn ? peer->conn->round_trip_ms / 1e3 : 0;
}

/* A client can lengthen both its round trip and its messages' wait, so their sum has a limit too. Without one, it could
 * save up time, and then spend it at once on messages that claim to lie far apart. */
static double earliest_claim_s(const mw_time *time, const mw_sender *sender) {
    double age_s = round_trip_s(sender->peer) + sender->waited_s + MW_CLAIM_SLACK_MS / 1e3;
    return time->tick_s - fmin(age_s, MW_MAX_CLAIM_AGE_MS / 1e3);
}

/* It never goes back, from one input to the next or from one request to the next. */
static double trusted_sent_s(const mw_time *time, const mw_sender *sender, mw_stamp stamp) {
    mw_input_buffer *buffer = sender->peer->input_buffer;
    double *last_s = sender->message->kind == MW_INPUT ? &buffer->input_sent_s : &buffer->request_sent_s;
    double latest_s = time->tick_s + 1.0 / time->tick_hz + MW_CLAIM_LEAD_MS / 1e3;
    *last_s = fmax(*last_s, fmin(fmax((double)stamp.sent_ms / 1e3, earliest_claim_s(time, sender)), latest_s));
    return *last_s;
}

/* An mw_spawner's function. An entity that the client did not foresee gets an id as usual. */
static mw_entity *spawn_as_stamped(lua_State *L, void *context, mw_table *table, mw_bytes key) {
    mw_sender *sender = context;
    mw_world *world = &mw_state_of(L)->world;
    uint64_t id = mw_stamp_take_id(sender->spawns, table->id, &sender->taken_spawns);
    return mw_journal_spawn(world, table, mw_reserved_ids_claim(&sender->peer->input_buffer->ids, world, id) ? id : 0,
                            key);
}

void mw_sender_begin(mw_server *server, mw_sender *sender) {
    mw_state *state = server->script->state;
    mw_stamp stamp;
    server->sender = sender;
    if (!sender->message->predicted || !sender->peer->input_buffer || !mw_stamp_read(sender->stamp, &stamp)) return;
    state->time.game_s = mw_game_time_of_sending(&state->time, trusted_sent_s(&state->time, sender, stamp));
    mw_input_buffer *buffer = sender->peer->input_buffer;
    if (mw_reserved_ids_run_low(&buffer->ids, stamp.spawns)) mw_input_buffer_grant_ids(buffer, &state->world);
    sender->spawns = stamp.spawns;
    server->script->spawner = (mw_spawner){spawn_as_stamped, sender};
}

void mw_sender_end(mw_server *server) {
    mw_script *script = server->script;
    server->sender = NULL;
    if (!script->spawner.spawn) return;
    script->spawner = (mw_spawner){0};
    mw_time_set(&script->state->time, script->state->time.tick_s);
}

static bool is_predicted_by(const void *context, uint32_t player_id, const mw_entity *entity) {
    const mw_server *server = context;
    const mw_player *player = mw_roster_player(&server->script->state->roster, player_id);
    return player && player->peer && mw_steering_is_ahead(&server->sync, player->peer->replica, entity);
}

/* A client stamps every request while it draws smoothed, so one without a stamp comes from a client that does not. */
mw_rewind mw_rewind_for(const mw_server *server, uint32_t player_id) {
    const mw_time *time = &server->script->state->time;
    const mw_player *player = mw_roster_player(&server->script->state->roster, player_id);
    mw_rewind rewind = {player_id, time->tick_s, time->tick_s - MW_MAX_REWIND_MS / 1e3, false, is_predicted_by, server};
    if (!player || !player->peer) return rewind;

    const mw_sender *sender = server->sender && server->sender->peer == player->peer ? server->sender : NULL;
    mw_stamp stamp;
    if (sender && mw_stamp_read(sender->stamp, &stamp)) {
        rewind.drawn_s = fmin(fmax(mw_stamp_drawn_s(stamp), earliest_claim_s(time, sender)), time->tick_s);
        rewind.is_smoothed = stamp.is_smoothed;
    } else {
        rewind.is_smoothed = !sender || sender->message->kind == MW_INPUT;
        rewind.drawn_s -= round_trip_s(player->peer) + (rewind.is_smoothed ? MW_LEAST_MARGIN_S : 0);
        if (sender) rewind.drawn_s += 0.5 / time->tick_hz; /* it arrived some time after the last tick */
    }
    return rewind;
}
