#include "client/guesses.h"

/* A provisional entity's fields need no record, since it starts from its defaults each time that it is spawned again.
 */
static bool record_one(mw_guesses *guesses, const mw_undo *undo) {
    mw_entity *entity = undo->entity;
    if (undo->kind == MW_UNDO_SPAWN || undo->kind == MW_UNDO_REVIVE)
        return MW_PUSH(*guesses, ((mw_guess){MW_UNDO_SPAWN, entity->id}));
    if (undo->kind > MW_UNDO_DESPAWN || entity->provisional) return true;
    if (undo->kind == MW_UNDO_DESPAWN) {
        entity->retained = MW_PUSH(*guesses, ((mw_guess){MW_UNDO_DESPAWN, entity->id}));
        return entity->retained;
    }
    uint64_t bit = 1ULL << undo->field;
    if (entity->guessed & bit) return true;
    mw_guess guess = {MW_UNDO_WRITE, entity->id, &entity->table->layout->fields[undo->field]};
    if (!MW_RESERVE(*guesses, guesses->count + 1) || !mw_cell_init(&guess.value, mw_cell_bytes(&undo->old.cell)))
        return false;
    guesses->items[guesses->count++] = guess;
    entity->guessed |= bit;
    return true;
}

bool mw_guesses_record(mw_guesses *guesses, mw_world *world, size_t mark) {
    for (size_t i = mark; i < world->journal.count; i++) {
        if (!record_one(guesses, &world->journal.items[i])) return false;
    }
    return true;
}

/* The number of a guess's field, or -1 if a reload has removed it or changed its type. The server then sends the entity
 * again anyway. */
static int find_field(const mw_entity *entity, const mw_guess *guess) {
    const mw_type *layout = entity->table->layout;
    int field = mw_type_find_any(layout, guess->field->name);
    return field >= 0 && layout->fields[field].type == guess->field->type ? field : -1;
}

static bool take_back_write(mw_guess *guess, mw_world *world, mw_entity *entity) {
    int field = find_field(entity, guess);
    entity->guessed = 0;
    if (field < 0) return true;
    mw_cell guessed;
    if (!mw_cell_init(&guessed, mw_entity_field(entity, (uint32_t)field))) return false;
    bool ok = mw_journal_write(world, entity, (uint32_t)field, mw_cell_bytes(&guess->value));
    mw_cell_free(&guess->value);
    guess->value = guessed;
    return ok;
}

/* The fields that a prediction can know. */
static uint64_t known_fields(const mw_type *layout) {
    return (layout->reliable_mask | layout->stream_mask) & ~layout->viewer_mask;
}

static bool take_back_spawn(mw_guess *guess, mw_world *world, mw_entity *entity) {
    mw_buf values = {0};
    for (uint64_t rest = known_fields(entity->table->layout); rest; rest &= rest - 1)
        mw_write_raw(&values, mw_entity_field(entity, mw_first_field(rest)));
    guess->field = entity->table->layout->fields;
    bool ok = !values.failed && mw_cell_init(&guess->value, mw_buf_bytes(&values));
    mw_buf_free(&values);
    return mw_journal_despawn(world, entity) && ok;
}

/* The spawn of an entity that a later prediction despawned becomes a despawn, since that is how it was left. */
static bool take_back_one(mw_guess *guess, mw_world *world) {
    mw_entity *entity = mw_map_get(&world->entities, guess->id);
    if (guess->kind == MW_UNDO_SPAWN && (!entity || entity->dead)) guess->kind = MW_UNDO_DESPAWN;
    else if (guess->kind == MW_UNDO_SPAWN) return take_back_spawn(guess, world, entity);
    else if (guess->kind == MW_UNDO_WRITE) return !entity || take_back_write(guess, world, entity);
    if (!entity || !entity->retained) return true;
    entity->retained = false;
    return mw_journal_revive(world, entity);
}

bool mw_guesses_take_back(mw_guesses *guesses, mw_world *world) {
    bool ok = true;
    for (size_t i = guesses->count; i-- > 0;) ok = take_back_one(&guesses->items[i], world) && ok;
    return ok;
}

bool mw_guesses_reinstate_streams(const mw_guesses *taken_back, mw_world *world) {
    for (size_t i = 0; i < taken_back->count; i++) {
        const mw_guess *guess = &taken_back->items[i];
        mw_entity *entity = guess->kind == MW_UNDO_WRITE ? mw_world_find(world, guess->id) : NULL;
        int field = entity && guess->field->stream_hz > 0 ? find_field(entity, guess) : -1;
        if (field >= 0 && !mw_journal_write(world, entity, (uint32_t)field, mw_cell_bytes(&guess->value))) return false;
    }
    return true;
}

static bool has_other_fields(const mw_entity *entity, const mw_guess *spawn) {
    const mw_type *layout = entity->table->layout;
    mw_reader guessed = mw_reader_of(mw_cell_bytes(&spawn->value));
    for (uint64_t rest = layout->fields == spawn->field ? known_fields(layout) : 0; rest; rest &= rest - 1) {
        mw_bytes value = mw_entity_field(entity, mw_first_field(rest));
        if (!mw_bytes_equal(value, mw_read_raw(&guessed, value.size))) return true;
    }
    return false;
}

static bool was_wrong(const mw_guess *guess, const mw_world *world) {
    const mw_entity *entity = mw_world_find(world, guess->id);
    if (guess->kind == MW_UNDO_SPAWN) return !entity || has_other_fields(entity, guess);
    if (guess->kind == MW_UNDO_DESPAWN) return entity != NULL;
    int field = entity ? find_field(entity, guess) : -1;
    return field >= 0 && !mw_bytes_equal(mw_entity_field(entity, (uint32_t)field), mw_cell_bytes(&guess->value));
}

const mw_guess *mw_guesses_find_wrong(const mw_guesses *taken_back, const mw_world *world, const mw_ids *teleported) {
    for (size_t i = 0; i < taken_back->count; i++) {
        if (was_wrong(&taken_back->items[i], world) && !mw_ids_have(teleported, taken_back->items[i].id))
            return &taken_back->items[i];
    }
    return NULL;
}

void mw_guesses_clear(mw_guesses *guesses) {
    for (size_t i = 0; i < guesses->count; i++) mw_cell_free(&guesses->items[i].value);
    guesses->count = 0;
}
