#include "sync/mirror.h"

#include "world/journal.h"

static bool apply_fields(mw_world *world, mw_entity *entity, uint64_t mask, mw_reader *reader) {
    const mw_type *layout = entity->table->layout;
    if (mask & ~layout->sent_mask) return false;
    for (; mask; mask &= mask - 1) {
        uint32_t field = (uint32_t)__builtin_ctzll(mask);
        mw_bytes value = mw_type_check(layout->fields[field].type, reader, NULL);
        if (reader->failed || !mw_journal_write(world, entity, field, value)) return false;
    }
    return true;
}

static bool is_key(mw_bytes key) {
    mw_reader reader = mw_reader_of(key);
    if (key.size == 0) return true;
    mw_value_check(&reader, NULL);
    return mw_reader_done(&reader) && (key.data[0] == MW_TAG_INT || key.data[0] == MW_TAG_STRING);
}

/* A SPAWN for a row that the client still has brings it up to date, so that its handle stays good. */
static bool apply_spawn(mw_world *world, mw_reader *reader) {
    mw_table *table = mw_world_table(world, mw_read_uint(reader, MW_MAX_TABLES));
    uint64_t id = mw_read_uint(reader, INT64_MAX);
    mw_bytes key = mw_read_blob(reader, MW_MAX_KEY_BYTES + 3);
    if (reader->failed || !table || table->layout->hidden || !id || !is_key(key)) return false;

    mw_entity *entity = mw_world_find(world, id);
    if (!entity) {
        mw_entity *holder = key.size ? mw_world_find_key(world, table, key) : NULL;
        if (holder && !(holder->doubted && mw_journal_despawn(world, holder))) return false;
        entity = mw_journal_spawn(world, table, id, key);
    }
    if (!entity || entity->table != table) return false;
    entity->doubted = false;
    return apply_fields(world, entity, table->layout->sent_mask, reader);
}

static bool apply_change(mw_world *world, mw_reader *reader) {
    mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
    return entity && apply_fields(world, entity, mw_read_uint(reader, UINT64_MAX), reader);
}

static bool apply_despawn(mw_world *world, mw_reader *reader) {
    mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
    return !entity || mw_journal_despawn(world, entity);
}

static bool apply_doubt(const mw_world *world, mw_reader *reader) {
    const mw_table *table = mw_world_table(world, mw_read_uint(reader, MW_MAX_TABLES));
    for (mw_entity *entity = table ? table->first : NULL; entity; entity = entity->next) entity->doubted = true;
    return table != NULL;
}

static bool apply_sweep(mw_world *world) {
    for (uint32_t id = 1; id < MW_MAX_TABLES; id++) {
        const mw_table *table = mw_world_table(world, id);
        for (mw_entity *entity = table ? table->first : NULL; entity; entity = entity->next) {
            if (entity->doubted && !mw_journal_despawn(world, entity)) return false;
        }
    }
    return true;
}

void mw_mirror_apply(mw_world *world, mw_frame frame, mw_reader *reader) {
    bool ok = false;
    if (frame == MW_FRAME_SPAWN) ok = apply_spawn(world, reader);
    if (frame == MW_FRAME_CHANGE) ok = apply_change(world, reader);
    if (frame == MW_FRAME_DESPAWN) ok = apply_despawn(world, reader);
    if (frame == MW_FRAME_DOUBT) ok = apply_doubt(world, reader);
    if (frame == MW_FRAME_SWEEP) ok = apply_sweep(world);
    if (!ok) mw_reader_fail(reader);
}
