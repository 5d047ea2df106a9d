#include "world/journal.h"

#include <stdlib.h>
#include <string.h>

#include "world/index.h"

/* Makes room for one more record, and for what a commit may add to the world's lists. */
static bool reserve(mw_world *world) {
    size_t records = world->journal.count + 1;
    return MW_RESERVE(world->journal, records) && MW_RESERVE(world->changed, world->changed.count + records) &&
           MW_RESERVE(world->unsaved, world->unsaved.count + records);
}

static void record(mw_world *world, mw_undo undo) {
    world->journal.items[world->journal.count++] = undo;
}

static bool fill_with_defaults(mw_entity *entity) {
    const mw_type *layout = entity->table->layout;
    entity->cells = entity->first_cells;
    for (uint32_t i = 0; entity->table->use != MW_SETTINGS && i < layout->field_count; i++) {
        if (!mw_cell_init(&entity->cells[i], mw_cell_bytes(&layout->fields[i].initial))) return false;
    }
    return true;
}

/* Adds an entity that has just come to exist to its table's count and to the indexes. */
static void count_in(mw_world *world, mw_entity *entity) {
    entity->table->count++;
    if (entity->table->use == MW_OCCUPANTS) world->player_moves++;
    mw_indexes_retarget(world, entity->table, entity->id);
    mw_indexes_add(world, entity);
}

/* Makes an entity dead, so that nothing counts or finds it. */
static void count_out(mw_world *world, mw_entity *entity) {
    mw_indexes_remove(world, entity);
    entity->dead = true;
    entity->table->count--;
    if (entity->table->use == MW_OCCUPANTS) world->player_moves++;
    mw_entity_unindex_key(world, entity);
    mw_indexes_retarget(world, entity->table, entity->id);
}

static uint64_t bit_of(uint32_t field) {
    return field < MW_MAX_FIELDS ? 1ULL << field : 0;
}

static void note_placing(mw_world *world, mw_table *table) {
    table->has_placed = world->has_rooms = true;
    if (table->use == MW_OCCUPANTS) world->player_moves++;
}

/* Puts a value in an entity's cell, and returns the one that was there. */
static inline mw_cell exchange(mw_world *world, mw_entity *entity, uint32_t field, mw_cell value) {
    mw_cell old = entity->cells[field];
    entity->cells[field] = value;
    if (old.small.size == MW_CELL_ON_HEAP || value.small.size == MW_CELL_ON_HEAP)
        mw_entity_count_bytes(world, entity, entity->table->layout->field_count);
    if (field == MW_FIELD_PARENT) mw_entity_follow_parent(world, entity);
    if (field && field == entity->table->layout->room_field) note_placing(world, entity->table);
    if (entity->table->indexed & bit_of(field)) mw_indexes_move(world, entity, field, mw_cell_bytes(&old));
    return old;
}

mw_entity *mw_journal_spawn(mw_world *world, mw_table *table, uint64_t id, mw_bytes key) {
    size_t size = mw_in_whole_lines(sizeof(mw_entity) + table->layout->field_count * sizeof(mw_cell));
    mw_entity *entity = reserve(world) && mw_indexes_reserve(world, table) ? mw_slabs_take(&world->slabs, size) : NULL;
    if (!entity) return NULL;
    memset(entity, 0, size);
    *entity = (mw_entity){.id = id ? id : ++world->last_id,
                          .table = table,
                          .previous = table->last,
                          .unborn = true,
                          .snapshot = world->snapshots.newest,
                          .size = (uint32_t)size};
    table->unordered = table->last && (table->unordered || table->last->id > entity->id);
    *(table->last ? &table->last->next : &table->first) = entity;
    table->last = entity;

    if (!fill_with_defaults(entity) || !mw_cell_init(&entity->key, key) ||
        !mw_map_put(&world->entities, entity->id, entity) || !mw_entity_index_key(world, entity)) {
        mw_entity_free(world, entity);
        return NULL;
    }
    count_in(world, entity);
    mw_entity_count_bytes(world, entity, table->layout->field_count);
    record(world, (mw_undo){.kind = MW_UNDO_SPAWN, .entity = entity});
    return entity;
}

/* A saved row holds its ancestors' audiences, so a change of parent or audience changes the rows of a whole family. */
static void warn_snapshots(const mw_world *world, mw_entity *top, bool with_family) {
    if (!world->snapshots.before_change) return;
    for (mw_entity *member = top; member; member = with_family ? mw_family_next(top, member) : NULL)
        world->snapshots.before_change(world->snapshots.context, member);
}

bool mw_journal_write(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value) {
    mw_cell next;
    if (mw_bytes_equal(mw_cell_bytes(&entity->cells[field]), value)) return true;
    warn_snapshots(world, entity, field == MW_FIELD_PARENT || field == MW_FIELD_AUDIENCE);
    if (!reserve(world) || !mw_cell_init(&next, value)) return false;
    uint64_t bit = bit_of(field);
    mw_cell old = exchange(world, entity, field, next);
    record(world, (mw_undo){MW_UNDO_WRITE, bit & ~entity->written, .field = field, .entity = entity, .old.cell = old});
    entity->written |= bit;
    return true;
}

bool mw_journal_convert(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value) {
    size_t mark = mw_journal_mark(world);
    uint64_t written = entity->written;
    if (!mw_journal_write(world, entity, field, value)) return false;
    if (mw_journal_mark(world) > mark) world->journal.items[mark].first = false;
    entity->written = written;
    return true;
}

bool mw_journal_fill(mw_world *world, mw_entity *entity, uint32_t field, mw_bytes value) {
    size_t mark = mw_journal_mark(world);
    if (!mw_journal_convert(world, entity, field, value)) return false;
    if (mw_journal_mark(world) > mark) mw_cell_free(&world->journal.items[--world->journal.count].old.cell);
    return true;
}

bool mw_journal_touch(mw_world *world, mw_entity *entity) {
    if (!reserve(world)) return false;
    record(world, (mw_undo){.kind = MW_UNDO_TOUCH, .entity = entity});
    return true;
}

bool mw_journal_despawn(mw_world *world, mw_entity *entity) {
    if (entity->dead) return true;
    for (mw_entity *child = entity->first_child; child; child = child->next_sibling) {
        if (!mw_journal_despawn(world, child)) return false;
    }
    if (!reserve(world)) return false;
    warn_snapshots(world, entity, false);
    record(world, (mw_undo){.kind = MW_UNDO_DESPAWN, .is_news = !entity->unborn && !entity->dying, .entity = entity});
    entity->dying = !entity->unborn;
    count_out(world, entity);
    return true;
}

bool mw_journal_revive(mw_world *world, mw_entity *entity) {
    if (!reserve(world) || !mw_indexes_reserve(world, entity->table) || !mw_entity_index_key(world, entity))
        return false;
    record(world, (mw_undo){.kind = MW_UNDO_REVIVE, .is_news = !entity->unborn && !entity->dying, .entity = entity});
    entity->unborn = !entity->dying;
    entity->dead = false;
    count_in(world, entity);
    return true;
}

mw_entity *mw_journal_respawn(mw_world *world, mw_table *table, uint64_t id, mw_bytes key) {
    mw_entity *entity = mw_map_get(&world->entities, id);
    if (!entity || !entity->provisional || entity->table != table || !mw_bytes_equal(mw_cell_bytes(&entity->key), key))
        return mw_journal_spawn(world, table, id, key);
    bool ok = mw_journal_revive(world, entity);
    for (uint32_t i = 0; ok && i < table->layout->field_count; i++)
        ok = mw_journal_write(world, entity, i, mw_cell_bytes(&table->layout->fields[i].initial));
    return ok ? entity : NULL;
}

static bool record_binding(mw_world *world, mw_entity *entity) {
    if (!reserve(world)) return false;
    record(world, (mw_undo){.kind = MW_UNDO_BIND, .entity = entity, .old.local_key = entity->local_key});
    return true;
}

bool mw_journal_bind(mw_world *world, mw_entity *entity, uint64_t key) {
    mw_entity *holder = key ? mw_map_get(&entity->table->locals, key) : NULL;
    return (!holder || record_binding(world, holder)) && record_binding(world, entity) && mw_entity_bind(entity, key);
}

static int levels_below(const mw_entity *entity) {
    int deepest = 0;
    for (const mw_entity *child = entity->first_child; child; child = child->next_sibling) {
        int levels = child->dead ? 0 : levels_below(child);
        if (levels > deepest) deepest = levels;
    }
    return deepest + 1;
}

bool mw_journal_may_adopt(const mw_world *world, const mw_entity *parent, const mw_entity *child) {
    int levels = levels_below(child);
    for (; parent && levels <= MW_MAX_FAMILY_DEPTH; levels++) {
        if (parent == child) return false;
        parent = world->is_server ? parent->parent : mw_world_find_parent(world, parent);
    }
    return levels <= MW_MAX_FAMILY_DEPTH;
}

typedef struct {
    const mw_type *from, *to;
    int *sources; /* for each new field, its index in the old layout, or -1 */
    mw_convert_fn *convert;
    void *context;
    mw_buf scratch;
} reshaping;

static bool reshape_cell(reshaping *job, const mw_entity *entity, uint32_t index, mw_cell *cell) {
    const mw_field *to = &job->to->fields[index];
    int source = job->sources[index];
    mw_bytes value = source < 0 ? (mw_bytes){0} : mw_cell_bytes(&entity->cells[source]);
    if (value.size && mw_field_is_vacant(&job->from->fields[source], value)) value.size = 0;
    if (value.size && job->from->fields[source].type != to->type) {
        mw_buf_clear(&job->scratch);
        bool fits =
            entity->dead || job->convert(job->context, entity, &job->from->fields[source], value, to, &job->scratch);
        if (!fits || job->scratch.failed) return false;
        value = mw_buf_bytes(&job->scratch);
    }
    if (!value.size && entity->table->use != MW_SETTINGS) value = mw_cell_bytes(&to->initial);
    return mw_cell_init(cell, value);
}

static bool reshape_row(mw_world *world, reshaping *job, mw_entity *entity) {
    mw_cell *cells = reserve(world) ? calloc(job->to->field_count, sizeof *cells) : NULL;
    if (!cells) return false;
    for (uint32_t i = 0; i < job->to->field_count; i++) {
        if (reshape_cell(job, entity, i, &cells[i])) continue;
        mw_cells_free(cells, i);
        return false;
    }
    record(world,
           (mw_undo){MW_UNDO_ROW, .field = job->from->field_count, .entity = entity, .old.cells = entity->cells});
    entity->cells = cells;
    mw_entity_count_bytes(world, entity, job->to->field_count);
    return true;
}

/* Drops the indexes that the change outdates. When a type is hidden or shown, that is all of them, since every
 * reference to its entities then reads differently. */
static void set_layout(mw_world *world, mw_table *table, const mw_type *layout) {
    mw_world_drop_indexes(world, table, table->indexed);
    while (table->layout && layout && table->layout->hidden != layout->hidden && world->indexes.count)
        mw_world_drop_indexes(world, world->indexes.items[0].table, UINT64_MAX);
    table->layout = layout;
    world->player_moves++; /* a type of room may have been hidden or shown */
}

bool mw_journal_reshape(mw_world *world, mw_table *table, const mw_type *layout, mw_convert_fn *convert,
                        void *context) {
    if (table->layout == layout) return true;
    reshaping job = {table->layout, layout, calloc(layout->field_count, sizeof(int)), convert, context, {0}};
    bool ok = job.sources && reserve(world);
    if (ok) {
        for (uint32_t i = 0; job.from && i < layout->field_count; i++) {
            job.sources[i] = mw_type_find_any(job.from, layout->fields[i].name);
        }
        record(world, (mw_undo){.kind = MW_UNDO_LAYOUT, .table = table, .old.layout = table->layout});
        set_layout(world, table, layout);
    }
    for (mw_entity *entity = table->first; ok && job.from && entity; entity = entity->next) {
        ok = reshape_row(world, &job, entity);
    }
    free(job.sources);
    mw_buf_free(&job.scratch);
    return ok;
}

static void undo_one(mw_world *world, mw_undo *undo) {
    mw_entity *entity = undo->entity;
    switch (undo->kind) {
    case MW_UNDO_SPAWN:
        count_out(world, entity);
        mw_entity_free(world, entity);
        break;
    case MW_UNDO_WRITE:
        if (undo->first) entity->written &= ~(1ULL << undo->field);
        undo->old.cell = exchange(world, entity, undo->field, undo->old.cell);
        mw_cell_free(&undo->old.cell);
        break;
    case MW_UNDO_REVIVE:
        count_out(world, entity);
        if (undo->is_news) entity->unborn = false;
        break;
    case MW_UNDO_DESPAWN:
        entity->dead = false;
        if (undo->is_news) entity->dying = false;
        mw_entity_index_key(world, entity);
        mw_map_put(&world->entities, entity->id, entity);
        count_in(world, entity);
        break;
    case MW_UNDO_TOUCH: break;
    case MW_UNDO_ROW:
        mw_entity_free_cells(entity, entity->cells, entity->table->layout->field_count);
        entity->cells = undo->old.cells;
        mw_entity_count_bytes(world, entity, undo->field);
        break;
    case MW_UNDO_LAYOUT: set_layout(world, undo->table, undo->old.layout); break;
    case MW_UNDO_BIND: mw_entity_bind(entity, undo->old.local_key); break;
    }
}

void mw_journal_undo(mw_world *world, size_t mark) {
    while (world->journal.count > mark) undo_one(world, &world->journal.items[--world->journal.count]);
}

static void commit_write(const mw_undo *undo, mw_change_fn *notice, void *context) {
    mw_entity *entity = undo->entity;
    uint64_t bit = 1ULL << undo->field;
    entity->written &= ~bit;
    if (entity->unborn || entity->dead || entity->table->layout->fields[undo->field].hidden) return;
    mw_bytes old = mw_cell_bytes(&undo->old.cell);
    if (!old.size) old = mw_cell_bytes(&entity->table->layout->fields[undo->field].initial);
    if (mw_bytes_equal(old, mw_entity_field(entity, undo->field))) {
        /* The field names the same parent as before, but that has only now been loaded, so the family is new. */
        if (undo->field == MW_FIELD_PARENT && entity->parent && entity->parent->unborn) entity->changed |= bit;
        return;
    }
    entity->changed |= bit;
    if (mw_is_observed(entity->table, MW_CHANGED) && undo->field != MW_FIELD_AUDIENCE &&
        !entity->table->layout->fields[undo->field].type->is_room)
        notice(context, MW_CHANGED, entity, undo->field, old);
}

static bool is_birth(const mw_undo *undo) {
    return undo->kind == MW_UNDO_SPAWN || (undo->is_news && undo->kind == MW_UNDO_REVIVE);
}

static void commit_one(mw_world *world, const mw_undo *undo, mw_change_fn *notice, void *context) {
    mw_entity *entity = undo->entity;
    if (undo->first) commit_write(undo, notice, context);
    if (is_birth(undo)) {
        entity->fresh = true;
        world->spawns++;
        if (mw_is_observed(entity->table, MW_SPAWNED) && !entity->dead)
            notice(context, MW_SPAWNED, entity, 0, (mw_bytes){0});
    } else if (undo->is_news) {
        entity->dying = false;
        if (mw_is_observed(entity->table, MW_DESPAWNED) && entity->dead)
            notice(context, MW_DESPAWNED, entity, 0, (mw_bytes){0});
    }
    if (!entity->listed) world->changed.items[world->changed.count++] = entity;
    entity->listed = true;
}

static void mark_unsaved(mw_world *world, const mw_undo *undo) {
    mw_entity *entity = undo->entity;
    const mw_type *layout = entity->table->layout;
    const mw_field *field = undo->kind == MW_UNDO_WRITE ? &layout->fields[undo->field] : NULL;
    if (field && entity->first_child && (undo->field == MW_FIELD_PARENT || undo->field == MW_FIELD_AUDIENCE))
        world->regrouped = true;
    if (!world->is_server || !layout->saved || (field && field->transient)) return;
    mw_urgency urgency = field && field->stream_hz > 0 && !world->answering ? MW_SAVE_SOON : MW_SAVE_NOW;
    if (urgency == MW_SAVE_NOW) mw_depend_on_open_commit(&world->commits);
    if (entity->unsaved >= urgency) return;
    entity->unsaved = (uint8_t)urgency;
    if (urgency == MW_SAVE_NOW) world->unsaved.items[world->unsaved.count++] = entity->id;
}

/* Passes the running code's dependency on to what it changed. Stream fields that no request wrote wait for nothing. */
static void pass_on_dependency(mw_world *world) {
    uint64_t commit = world->commits.dependency;
    for (size_t i = 0; i < world->journal.count; i++) {
        const mw_undo *undo = &world->journal.items[i];
        if (undo->kind > MW_UNDO_ROW) continue;
        mw_entity *entity = undo->entity;
        bool streams = undo->kind == MW_UNDO_WRITE && entity->table->layout->fields[undo->field].stream_hz > 0;
        if (streams && !world->answering) continue;
        if (entity->commit < commit) entity->commit = commit;
        if (entity->table->commit < commit) entity->table->commit = commit;
        if (undo->kind == MW_UNDO_DESPAWN && world->despawn_commit < commit) world->despawn_commit = commit;
    }
}

void mw_journal_commit(mw_world *world, mw_change_fn *notice, void *context) {
    mw_undo *records = world->journal.items;
    for (size_t i = 0; i < world->journal.count; i++) {
        if (i + 16 < world->journal.count) mw_prefetch(records[i + 16].entity, 1);
        if (records[i].kind <= MW_UNDO_DESPAWN) commit_one(world, &records[i], notice, context);
        if (records[i].kind <= MW_UNDO_ROW && !records[i].stored) mark_unsaved(world, &records[i]);
    }
    if (world->is_server && mw_is_unsynced(&world->commits, world->commits.dependency)) pass_on_dependency(world);
    for (size_t i = 0; i < world->journal.count; i++) {
        mw_undo *undo = &records[i];
        if (undo->kind == MW_UNDO_WRITE) mw_cell_free(&undo->old.cell);
        if (undo->kind == MW_UNDO_ROW) mw_entity_free_cells(undo->entity, undo->old.cells, undo->field);
        if (is_birth(undo)) undo->entity->unborn = false;
    }
    world->journal.count = 0;
    world->answering = false;
    mw_world_free_spare_nodes(world);
}

void mw_journal_release(mw_world *world) {
    if (world->journal.count) return;
    free(world->journal.items);
    world->journal.items = NULL;
    world->journal.capacity = 0;
}
