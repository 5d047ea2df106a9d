#include "sync/mirror.h"

static bool apply_fields(mw_world *world, mw_entity *entity, uint64_t mask, mw_reader *reader) {
    const mw_type *layout = entity->table->layout;
    for (; mask; mask &= mask - 1) {
        uint32_t field = mw_first_field(mask);
        mw_bytes value = mw_type_check(layout->fields[field].type, reader, NULL);
        if (reader->failed || !mw_journal_write(world, entity, field, value)) return false;
    }
    return world->bytes[entity->table->mod] < 2 * MW_MAX_ENTITY_BYTES; /* twice what a server allows */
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
        if (holder && !(holder->unconfirmed && mw_journal_despawn(world, holder))) return false;
        entity = mw_journal_respawn(world, table, id, key);
    }
    if (!entity || entity->table != table) return false;
    entity->unconfirmed = entity->provisional = false;
    return apply_fields(world, entity, table->layout->reliable_mask, reader);
}

static bool apply_change(mw_world *world, mw_reader *reader) {
    mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
    uint64_t mask = mw_read_uint(reader, UINT64_MAX);
    return entity && !(mask & ~entity->table->layout->reliable_mask) && apply_fields(world, entity, mask, reader);
}

static bool apply_despawn(mw_world *world, mw_reader *reader) {
    mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
    return !entity || mw_journal_despawn(world, entity);
}

/* An unknown table is no error: a server empties an unloaded mod's tables for all, even those who never loaded it. */
static bool apply_resync(const mw_world *world, mw_reader *reader) {
    const mw_table *table = mw_world_table(world, mw_read_uint(reader, MW_MAX_TABLES));
    for (mw_entity *entity = table ? table->first : NULL; entity; entity = entity->next) entity->unconfirmed = true;
    return !reader->failed;
}

static bool apply_sweep(mw_world *world) {
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        for (mw_entity *entity = table ? table->first : NULL; entity; entity = entity->next) {
            if (entity->unconfirmed && !mw_journal_despawn(world, entity)) return false;
        }
    }
    return true;
}

static mw_entity *find_root(const mw_world *world, const mw_entity *entity) {
    for (int depth = 1; depth < MW_MAX_FAMILY_DEPTH; depth++) {
        const mw_entity *parent = mw_world_find_parent(world, entity);
        if (!parent) break;
        entity = parent;
    }
    return (mw_entity *)entity;
}

double mw_mirror_sampled_s(const mw_world *world, const mw_entity *entity) {
    double family_s = find_root(world, entity)->sampled_s;
    return family_s > entity->sampled_s ? family_s : entity->sampled_s;
}

static bool apply_stream_fields(mw_world *world, mw_entity *entity, mw_reader *reader, double time_s) {
    if (!apply_fields(world, entity, entity->table->layout->stream_mask, reader)) return false;
    mw_entity *root = find_root(world, entity);
    if (time_s > entity->sampled_s) entity->sampled_s = time_s;
    if (time_s > root->sampled_s) root->sampled_s = time_s;
    return true;
}

static bool apply_sample(mw_world *world, mw_entity *entity, uint32_t slot, mw_bytes sample, double time_s) {
    mw_reader reader = mw_reader_of(sample);
    return apply_stream_fields(world, entity, &reader, time_s) && mw_reader_done(&reader) &&
           mw_entity_stream(world, entity) && mw_stream_keep(entity->stream, slot, sample);
}

void mw_mirror_steered(mw_world *world, mw_reader *reader, double time_s) {
    while (reader->left) {
        mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
        if (!entity || !apply_stream_fields(world, entity, reader, time_s)) mw_reader_fail(reader);
    }
}

void mw_mirror_sample(mw_world *world, uint64_t id, unsigned flags, mw_reader *reader, double time_s, mw_buf *scratch) {
    mw_entity *entity = mw_world_find(world, id);
    uint32_t slot = flags & MW_ITEM_SLOT, age = flags >> MW_ITEM_AGE_SHIFT & MW_ITEM_SLOT;
    if (!entity || (age && !entity->stream)) {
        mw_reader_fail(reader);
        return;
    }
    const mw_type *layout = entity->table->layout;
    if (age) {
        mw_buf_clear(scratch);
        mw_sample_read_delta(layout, mw_stream_sample(entity->stream, slot - age), reader, scratch);
    }
    mw_bytes sample = age ? mw_buf_bytes(scratch) : mw_sample_check(layout, reader);
    if (reader->failed || !apply_sample(world, entity, slot, sample, time_s)) mw_reader_fail(reader);
}

static bool apply_whole_sample(mw_world *world, mw_reader *reader, double time_s) {
    mw_entity *entity = mw_world_find(world, mw_read_uint(reader, INT64_MAX));
    uint32_t slot = (uint32_t)mw_read_uint(reader, MW_ITEM_SLOT);
    return entity && apply_sample(world, entity, slot, mw_sample_check(entity->table->layout, reader), time_s);
}

void mw_mirror_apply(mw_world *world, mw_frame frame, mw_reader *reader, double time_s) {
    bool ok = false;
    if (frame == MW_FRAME_SAMPLE) ok = apply_whole_sample(world, reader, time_s);
    if (frame == MW_FRAME_SPAWN) ok = apply_spawn(world, reader);
    if (frame == MW_FRAME_CHANGE) ok = apply_change(world, reader);
    if (frame == MW_FRAME_DESPAWN) ok = apply_despawn(world, reader);
    if (frame == MW_FRAME_RESYNC) ok = apply_resync(world, reader);
    if (frame == MW_FRAME_SWEEP) ok = apply_sweep(world);
    if (!ok) mw_reader_fail(reader);
}

typedef struct {
    const mw_world *world;
    bool found;
} newcomers;

static void look_for_newcomer(void *context, mw_ref ref) {
    newcomers *search = context;
    const mw_entity *target = ref.tag == MW_TAG_ENTITY ? mw_world_find(search->world, ref.id) : NULL;
    search->found = search->found || (target && target->fresh);
}

static void resolve_row(const mw_world *world, const mw_entity *entity, mw_change_fn *notice, void *context) {
    const mw_type *layout = entity->table->layout;
    for (uint64_t rest = layout->reference_mask & ~entity->changed; rest; rest &= rest - 1) {
        uint32_t field = mw_first_field(rest);
        mw_reader reader = mw_reader_of(mw_entity_field(entity, field));
        newcomers search = {world, false};
        mw_type_check(layout->fields[field].type, &reader, &(mw_ref_visitor){look_for_newcomer, &search});
        if (search.found) notice(context, MW_CHANGED, entity, field, (mw_bytes){0});
    }
}

/* A client's world is only as large as its view, so looking is cheaper than keeping an index. */
void mw_mirror_resolve(const mw_world *world, mw_change_fn *notice, void *context) {
    bool any_fresh = false;
    for (size_t i = 0; i < world->changed.count; i++) any_fresh = any_fresh || world->changed.items[i]->fresh;
    for (uint32_t id = 1; any_fresh && id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        for (const mw_entity *entity = table && mw_is_observed(table, MW_CHANGED) ? table->first : NULL; entity;
             entity = entity->next) {
            if (!entity->fresh && mw_entity_exists(entity)) resolve_row(world, entity, notice, context);
        }
    }
}
