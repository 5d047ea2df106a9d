/* A request's way through the server, in the order of this file:
 *
 *   1. receive   core/peer has unsealed the packet, and receive.c has taken it apart
 *   2. check     is the mod active for this player, is the layout current, is it within its rate, do the fields fit?
 *   3. handle    the mod's handler runs as a transaction (handlers.c), and then its effects are settled
 *   4. answer    the reply or the denial is queued, and leaves with the next batch (core/sync/batch.c): at once
 *                on a quiet server (early_answers.h), and otherwise at the tick. It first waits until any saved data
 *                that the handler wrote or read is on the disk (core/world/commits.h)
 *
 * A hold is a request whose press and release go through the sandbox's Lua. An input takes the same steps, but arrives
 * unreliably, waits for its rate instead of being refused, and gets no answer. A predicted input waits for its tick
 * instead (input_buffer.h). */
#include "server/requests.h"

#include "script/messages.h"
#include "script/typed.h"
#include "server/early_answers.h"
#include "server/handlers.h"
#include "server/stamps.h"
#include "sync/interest.h"
#include "sync/replica.h"
#include "sync/steering.h"

typedef struct {
    mw_server *server;
    mw_peer *peer;
    mw_message *message;
    mw_bytes fields, stamp;
    double waited_s;
    bool is_predicted_input;
    bool is_replayed;
    bool is_release; /* a hold's release, which skips the checks */
    bool has_bad_reference;
    const char *refusal; /* the reason of a denial that the checks found, or NULL */
    bool denied;
} request;

static const char over_rate[] = "rate";

static const char *check(request *self);
static void handle(request *self);
static void deny(request *self, mw_bytes reason, mw_bytes text);
static void reply(const request *self);

/* 1. Receive */

/* Records a message that has passed the checks. */
static void record(const request *self, mw_bytes fields) {
    mw_server *server = self->server;
    if (self->refusal || !server->recording.room) return;
    mw_record_message(&server->recording, server->ticks - server->is_starting_tick, self->peer->player, self->message,
                      fields, self->stamp);
}

static void read_hold(request *self) {
    if (self->message->kind == MW_HOLD && self->fields.size) self->is_release = !self->fields.data[--self->fields.size];
}

void mw_run_request(mw_server *server, mw_peer *peer, mw_arrival arrival) {
    request self = {server, peer, arrival.message, arrival.fields, arrival.stamp, arrival.waited_s};
    uint64_t trusted_work = mw_trusted_work(server);
    peer->requests++;
    read_hold(&self);
    server->script->state->world.commits.dependency = 0;
    if (!self.is_release) self.refusal = check(&self);
    if (self.message->current) record(&self, arrival.fields);
    handle(&self);
    if (!self.denied) reply(&self);
    mw_await_dependency(server->script->state, peer);
    mw_early_answers_add(server, peer, self.refusal || self.is_release ? NULL : self.message, trusted_work);
}

void mw_run_predicted_input(mw_server *server, mw_peer *peer, mw_arrival arrival) {
    request self = {server, peer, arrival.message, arrival.fields, arrival.stamp, arrival.waited_s};
    self.is_predicted_input = true;
    server->script->state->world.commits.dependency = 0;
    self.refusal = check(&self);
    record(&self, self.fields);
    handle(&self);
}

void mw_run_recorded(mw_server *server, mw_peer *peer, mw_arrival arrival) {
    request self = {server, peer, arrival.message, arrival.fields, arrival.stamp, .is_replayed = true};
    self.is_predicted_input = self.message->kind == MW_INPUT && self.message->predicted;
    read_hold(&self);
    mw_buf_clear(&server->denial);
    if (!self.is_release) self.refusal = check(&self);
    handle(&self);
}

/* An input that is over its rate waits, so that the last one that a player sent always has its effect. */
void mw_run_waiting_inputs(mw_server *server, mw_peer *peer) {
    for (size_t i = 0; i < peer->inputs.waiting.count && peer->player;) {
        mw_waiting_input input = peer->inputs.waiting.items[i];
        request self = {server, peer, input.message, mw_cell_bytes(&input.fields)};
        server->script->state->world.commits.dependency = 0;
        self.refusal = check(&self);
        if (self.refusal == over_rate) {
            i++;
            continue;
        }
        mw_inputs_take(&peer->inputs, i);
        record(&self, self.fields);
        handle(&self);
        mw_cell_free(&input.fields);
    }
}

/* 2. Check */

static bool can_see(const void *context, const mw_entity *entity) {
    const request *self = context;
    return mw_sync_still_visible(&self->server->sync, self->peer->replica, entity);
}

/* A required reference must name a player, or an entity of the right type that the sender can see. */
static void check_reference(void *context, mw_ref ref) {
    request *self = context;
    mw_state *state = self->server->script->state;
    bool good;
    if (ref.tag == MW_TAG_PLAYER) {
        good = mw_roster_has(&state->roster, ref.id);
    } else {
        const mw_entity *entity = mw_world_find_ref(&state->world, ref);
        if (ref.id) mw_world_reveal_entity(&state->world, entity);
        good = entity && entity->table->use == MW_ENTITIES && can_see(self, entity);
    }
    if (!good && !ref.optional) self->has_bad_reference = true;
}

/* Returns the reason for refusing it, or NULL. The schema's `by` guard is checked in Lua, around the handler. */
static const char *check(request *self) {
    const mw_message *message = self->message;
    mw_gate gate = self->peer->gates[message->mod];
    if (gate != MW_GATE_OPEN && gate != MW_GATE_SWAPPING) return "inactive";
    if (!message->current || (message->kind == MW_INPUT && message->predicted != self->is_predicted_input))
        return "stale";
    if (!self->is_predicted_input && !mw_hub_allows_message(&self->server->script->state->hub, self->peer, message))
        return over_rate;

    mw_reader reader = mw_reader_of(self->fields);
    reader.finite = true;
    mw_type_check(message->fields, &reader, &(mw_ref_visitor){check_reference, self});
    return mw_reader_done(&reader) && !self->has_bad_reference ? NULL : "invalid";
}

/* 3. Handle */

/* An mw_push_arguments_fn. An optional reference to what the sender cannot see reads nil. */
static void push_arguments(lua_State *L, void *context) {
    const request *self = context;
    mw_handle_push(L, MW_TAG_PLAYER, self->peer->player);
    mw_decoder decoder = {L, mw_reader_of(self->fields), mw_state_of(L), false, can_see, self};
    mw_decode_typed(&decoder, self->message->fields);
    if (self->is_predicted_input) lua_pushnumber(L, mw_time_dt(&mw_state_of(L)->time));
    else lua_pushnil(L);
}

/* A release is matched to its press by the message's name and subject, because a reload changes neither. */
static void run_release(lua_State *L, const request *self) {
    uint64_t subject = mw_message_subject(self->message, self->fields);
    mw_vm_push_entry(L, "release");
    lua_pushstring(L, self->message->name);
    mw_handle_push(L, MW_TAG_PLAYER, self->peer->player);
    if (subject) mw_handle_push(L, MW_TAG_ENTITY, subject);
    lua_call(L, lua_gettop(L) - 1, 0);
}

/* Runs in the mod's VM. The sandbox words a denial (lua/moonwire/sandbox), and leaves its reason and text on top. */
static void run_in_mod(lua_State *L, void *context) {
    request *self = context;
    mw_script_of(L)->transactions.effects.cause.actor = self->peer->player;
    if (self->is_release) {
        run_release(L, self);
        return;
    }
    if (self->refusal) {
        mw_vm_push_entry(L, "refuse");
        lua_pushstring(L, self->refusal);
        lua_call(L, 1, 2);
    } else if (self->message->kind == MW_HOLD) {
        mw_vm_push_entry(L, "press");
        lua_pushinteger(L, self->message->id);
        push_arguments(L, self);
        lua_call(L, 4, 2);
    } else if (!mw_handler_run(L, self->message, push_arguments, self)) {
        return;
    }
    if (!lua_isnil(L, -2)) deny(self, mw_check_bytes(L, -2), mw_check_bytes(L, -1));
}

static bool is_saved(const mw_undo *write) {
    const mw_type *layout = write->entity->table->layout;
    return layout->saved && !layout->fields[write->field].transient;
}

/* Stream fields are normally sent unreliably and saved late. Those that a request changes are sent to its sender ahead
 * of the answer, and saved before it, so that the answer never arrives before its effect. If they are saved, everyone
 * else gets them in a batch too, since only batches can wait for the disk. */
static void hurry_stream_fields(mw_world *world, void *context) {
    const mw_peer *sender = ((const request *)context)->peer;
    const mw_entity *last = NULL, *last_root = NULL;
    for (size_t i = 0; i < world->journal.count; i++) {
        const mw_undo *undo = &world->journal.items[i];
        if (undo->kind != MW_UNDO_WRITE || undo->entity->table->layout->fields[undo->field].stream_hz == 0) continue;
        if (mw_family_root(undo->entity) != last_root) mw_sync_resample(sender->replica, undo->entity);
        for (uint32_t at = 0; undo->entity != last && is_saved(undo) && at < undo->entity->watcher_count; at++)
            mw_sync_resample(undo->entity->watchers[at].replica, undo->entity);
        last_root = mw_family_root(undo->entity);
        if (is_saved(undo)) last = undo->entity;
    }
    world->answering = true;
}

/* The sender steers whatever their predicted input moves. */
static void steer_stream_fields(mw_world *world, void *context) {
    const request *self = context;
    for (size_t i = 0; i < world->journal.count; i++) {
        const mw_undo *undo = &world->journal.items[i];
        if (undo->kind != MW_UNDO_WRITE || undo->entity->unborn || undo->entity->dead) continue;
        if (undo->entity->table->layout->fields[undo->field].stream_hz > 0)
            mw_steering_take(&self->server->sync, self->peer->replica, undo->entity);
    }
}

static void handle(request *self) {
    mw_script *script = self->server->script;
    mw_instance *mod = script->instances[self->message->mod];
    mw_buf_clear(&self->server->reply);
    if (self->refusal || self->is_release) mw_hub_count_refusal(&script->state->hub, self->peer);
    if (self->message->kind != MW_INPUT) script->transactions.before_commit = hurry_stream_fields;
    else if (self->is_predicted_input) script->transactions.before_commit = steer_stream_fields;
    script->transactions.before_commit_context = self;

    mw_sender sender = {self->peer, self->message, self->stamp, self->waited_s};
    mw_sender_begin(self->server, &sender);
    bool ran = mod && !mw_script_run(mod, run_in_mod, self, NULL);
    mw_sender_end(self->server);
    if (!ran && !self->denied) deny(self, mw_bytes_of(self->refusal ? self->refusal : "error"), mw_bytes_of(""));
    self->message->bytes += self->fields.size + self->server->reply.size;
    mw_script_settle(script); /* so that the handler's events go before its reply */
    script->transactions.before_commit = NULL;
}

/* 4. Answer */

static void reply(const request *self) {
    mw_bytes fields = mw_buf_bytes(&self->server->reply);
    mw_roster_introduce_message(&self->server->script->state->roster, self->peer, self->message->reply, fields);
    mw_peer_queue_blob(self->peer, MW_FRAME_REPLY, fields);
}

typedef struct {
    const request *input;
    mw_bytes reason, text;
} input_denial;

static void report_input_denial(lua_State *L, void *context) {
    const input_denial *denial = context;
    mw_vm_push_entry(L, "refused_input");
    lua_pushinteger(L, denial->input->peer->id);
    lua_pushstring(L, denial->input->message->name);
    mw_push_bytes(L, denial->reason);
    mw_push_bytes(L, denial->text);
    lua_call(L, 4, 0);
}

static void deny(request *self, mw_bytes reason, mw_bytes text) {
    mw_script *script = self->server->script;
    if (reason.size > MW_MAX_REASON_BYTES) reason.size = MW_MAX_REASON_BYTES;
    if (text.size > MW_MAX_TEXT_BYTES) text.size = MW_MAX_TEXT_BYTES;
    self->denied = true;
    if (self->is_replayed) {
        mw_write_blob(&self->server->denial, reason);
        mw_write_blob(&self->server->denial, text);
        return;
    }
    if (self->message->kind == MW_INPUT) {
        mw_script_run(script->instances[MW_TRUSTED], report_input_denial, &(input_denial){self, reason, text}, NULL);
        return;
    }
    mw_peer_queue_denial(self->peer, reason, text);
    mw_report_refusal(script, self->peer, self->message, reason);
}
