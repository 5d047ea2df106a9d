#include "client/predictor.h"

#include <stdlib.h>

#include "script/handle.h"
#include "script/typed.h"

/* An entity for which no reserved id is left gets one from here up, and is replaced when the real one arrives. */
#define FIRST_TEMPORARY_ID (1ULL << 52)

#define LEAST_STRETCH 0.03
#define MOST_STRETCH 0.5

static void free_prediction(mw_prediction *prediction) {
    mw_cell_free(&prediction->fields);
    mw_cell_free(&prediction->stamp);
}

void mw_predictor_free(mw_predictor *self) {
    for (size_t i = 0; i < self->predictions.count; i++) free_prediction(&self->predictions.items[i]);
    mw_guesses_clear(&self->guesses);
    free(self->predictions.items);
    free(self->guesses.items);
    free(self->taken_back.items);
    mw_buf_free(&self->stamp);
}

/* The world no longer matches the server's and cannot be made to, so the connection ends. */
static void require_memory(const mw_predictor *self, bool ok) {
    mw_peer *peer = ok ? NULL : mw_hub_server(&self->script->state->hub);
    if (peer) mw_peer_close_for_memory(peer);
}

/* Running one handler */

typedef struct {
    mw_predictor *predictor;
    mw_prediction *prediction;
    mw_stamp stamp;
    uint32_t spawned, taken_spawns;
} run;

/* The first run chooses ids and adds them to the stamp. Reruns find them there, as the server will. */
static uint64_t choose_id(run *self, const mw_table *table) {
    mw_predictor *predictor = self->predictor;
    uint64_t id = 0;
    if (predictor->script->prediction.is_rerun) {
        id = mw_stamp_take_id(self->stamp.spawns, table->id, &self->taken_spawns);
    } else if (predictor->progress.first_reserved_id && predictor->used_ids < MW_RESERVED_IDS) {
        id = predictor->progress.first_reserved_id + predictor->used_ids++;
        mw_stamp_write_spawn(&predictor->stamp, (mw_stamp_spawn){table->id, id});
    }
    return id ? id : FIRST_TEMPORARY_ID + self->prediction->serial * MW_MAX_PROVISIONAL_SPAWNS + self->spawned;
}

/* An mw_spawner's function. */
static mw_entity *spawn_provisional(lua_State *L, void *context, mw_table *table, mw_bytes key) {
    run *self = context;
    mw_world *world = &mw_state_of(L)->world;
    if (self->spawned == MW_MAX_PROVISIONAL_SPAWNS)
        mw_raise(L, "it spawns more than %d entities", MW_MAX_PROVISIONAL_SPAWNS);
    uint64_t id = choose_id(self, table);
    self->spawned++;
    const mw_entity *holder = mw_map_get(&world->entities, id);
    if (holder && !(holder->provisional && holder->dead)) mw_raise(L, "what it spawns has arrived already");
    mw_entity *entity = mw_journal_respawn(world, table, id, key);
    if (entity) entity->provisional = true;
    return entity;
}

static void call_handler(lua_State *L, void *context) {
    mw_prediction *prediction = context;
    mw_vm_push_entry(L, "predict");
    lua_pushinteger(L, prediction->message->id);
    mw_push_typed(L, prediction->message->fields, mw_cell_bytes(&prediction->fields), false);
    if (prediction->number) lua_pushnumber(L, mw_time_dt(&mw_state_of(L)->time));
    lua_call(L, lua_gettop(L) - 1, 1);
    prediction->is_abandoned = !lua_toboolean(L, -1);
}

/* The handler sees the game time at which its message was sent, as it will on the server. */
static void run_handler(mw_predictor *self, mw_prediction *prediction, mw_stamp stamp, bool is_rerun) {
    mw_script *script = self->script;
    mw_time *time = &script->state->time;
    mw_instance *mod = script->instances[prediction->message->mod];
    if (!mod || prediction->is_abandoned) return;
    size_t mark = mw_journal_mark(&script->state->world);
    script->prediction = (mw_running_prediction){prediction->serial, is_rerun, stamp};
    script->spawner = (mw_spawner){spawn_provisional, &(run){self, prediction, stamp}};
    time->game_s = mw_game_time_of_sending(time, (double)stamp.sent_ms / 1e3);
    if (mw_script_run(mod, call_handler, prediction, NULL)) prediction->is_abandoned = true;
    mw_time_set(time, time->tick_s);
    script->spawner = (mw_spawner){0};
    script->prediction = (mw_running_prediction){0};
    require_memory(self, mw_guesses_record(&self->guesses, &script->state->world, mark));
}

static void commit(mw_predictor *self, bool is_move) {
    mw_smoothing_ease(self->smoothing, is_move);
    self->smoothing->teleported.count = 0;
    mw_transaction_commit(&self->script->transactions);
}

/* The list of predictions */

bool mw_predictor_has_room(const mw_predictor *self) {
    return self->predictions.count < MW_MAX_PREDICTIONS;
}

const mw_prediction *mw_predictor_add(mw_predictor *self, const mw_message *message, mw_bytes fields) {
    mw_predictor_refresh(self);
    mw_prediction added = {++self->last_serial, message->kind == MW_INPUT ? self->last_input + 1 : 0,
                           .message = message};
    if (!MW_RESERVE(self->predictions, self->predictions.count + 1) || !mw_cell_init(&added.fields, fields))
        return NULL;
    mw_stamp stamp = mw_smoothing_stamp(self->smoothing);
    mw_buf_clear(&self->stamp);
    mw_stamp_write(&self->stamp, stamp);
    mw_transaction_begin(&self->script->transactions);
    run_handler(self, &added, stamp, false);
    commit(self, true);
    if (self->stamp.failed || !mw_cell_init(&added.stamp, mw_buf_bytes(&self->stamp))) {
        free_prediction(&added);
        self->is_stale = true;
        return NULL;
    }
    if (added.number) self->last_input = added.number;
    self->predictions.items[self->predictions.count] = added;
    return &self->predictions.items[self->predictions.count++];
}

void mw_predictor_number_request(mw_predictor *self, uint64_t serial, uint64_t number) {
    for (size_t i = 0; serial && i < self->predictions.count; i++) {
        if (self->predictions.items[i].serial == serial) self->predictions.items[i].request_number = number;
    }
}

/* Drops the inputs up to this number, and the request with this serial. */
static void drop(mw_predictor *self, uint64_t last_input, uint64_t serial) {
    size_t kept = 0;
    for (size_t i = 0; i < self->predictions.count; i++) {
        mw_prediction *prediction = &self->predictions.items[i];
        if (prediction->number ? prediction->number <= last_input : prediction->serial == serial)
            free_prediction(prediction);
        else self->predictions.items[kept++] = *prediction;
    }
    self->is_stale = self->is_stale || kept < self->predictions.count;
    self->predictions.count = kept;
}

void mw_predictor_drop_request(mw_predictor *self, uint64_t serial) {
    if (serial) drop(self, 0, serial);
}

/* While inputs wait on the server without need, this client's ticks are stretched, to drain them in about a second. */
void mw_predictor_confirm(mw_predictor *self, mw_progress progress) {
    mw_time *time = &self->script->state->time;
    if (progress.first_reserved_id != self->progress.first_reserved_id) self->used_ids = 0;
    if (progress.received < self->progress.received) progress.received = self->progress.received;
    self->progress = progress;
    drop(self, progress.ran, 0);
    double stretch = (double)progress.spare_ticks / time->tick_hz;
    time->tick_stretch = stretch > MOST_STRETCH                   ? MOST_STRETCH
                         : stretch > 0 && stretch < LEAST_STRETCH ? LEAST_STRETCH
                                                                  : stretch;
}

void mw_predictor_forget_inputs(mw_predictor *self) {
    drop(self, UINT64_MAX, 0);
    self->progress = (mw_progress){0};
    self->last_input = 0;
    self->script->state->time.tick_stretch = 0;
    self->is_stale = true;
}

/* Reconciling with the server's state */

void mw_predictor_take_back(mw_predictor *self) {
    if (!self->guesses.count) return;
    mw_guesses spare = self->taken_back;
    self->taken_back = self->guesses;
    self->guesses = spare;
    require_memory(self, mw_guesses_take_back(&self->taken_back, &self->script->state->world));
}

/* While the server runs a handler that this client has yet to fetch, every report would correct it. So what moves stays
 * where it was guessed to be, and is corrected once, when both sides have the same rule again. */
static void put_corrections_off(mw_predictor *self) {
    mw_world *world = &self->script->state->world;
    size_t mark = mw_journal_mark(world);
    bool ok = mw_guesses_reinstate_streams(&self->taken_back, world);
    require_memory(self, mw_guesses_record(&self->guesses, world, mark) && ok);
}

static void call_corrected(lua_State *L, void *context) {
    static const char *const kinds[] = {
        [MW_UNDO_SPAWN] = "spawn", [MW_UNDO_WRITE] = "change", [MW_UNDO_DESPAWN] = "despawn"};
    const mw_guess *wrong = context;
    mw_vm_push_entry(L, "corrected");
    lua_pushstring(L, kinds[wrong->kind]);
    mw_handle_push(L, MW_TAG_ENTITY, wrong->id);
    if (wrong->kind == MW_UNDO_WRITE) {
        lua_pushstring(L, wrong->field->name);
        mw_push_typed(L, wrong->field->type, mw_cell_bytes(&wrong->value), false);
    }
    lua_call(L, lua_gettop(L) - 1, 0);
}

/* The entity's mod is told, for its trace. */
static void count_correction(mw_predictor *self, const mw_guess *wrong) {
    self->corrections++;
    const mw_entity *entity = mw_map_get(&self->script->state->world.entities, wrong->id);
    mw_instance *mod = entity ? self->script->instances[entity->table->mod] : NULL;
    if (mod) mw_script_run(mod, call_corrected, (void *)wrong, NULL);
}

void mw_predictor_rerun(mw_predictor *self) {
    self->is_stale = false;
    self->generations = self->script->generations;
    if (!self->predictions.count && !self->taken_back.count) {
        self->smoothing->teleported.count = 0;
        return;
    }
    mw_transaction_begin(&self->script->transactions);
    for (size_t i = 0; i < self->predictions.count; i++) {
        mw_prediction *prediction = &self->predictions.items[i];
        mw_stamp stamp;
        if (mw_stamp_read(mw_cell_bytes(&prediction->stamp), &stamp)) run_handler(self, prediction, stamp, true);
    }
    if (self->progress.are_rules_changing && !self->smoothing->teleported.count) put_corrections_off(self);
    const mw_guess *wrong =
        mw_guesses_find_wrong(&self->taken_back, &self->script->state->world, &self->smoothing->teleported);
    if (wrong) count_correction(self, wrong);
    mw_guesses_clear(&self->taken_back);
    commit(self, false);
}

void mw_predictor_refresh(mw_predictor *self) {
    if (!self->is_stale && self->generations == self->script->generations) return;
    mw_predictor_take_back(self);
    mw_predictor_rerun(self);
}
