#include "store/load.h"

#include <stdlib.h>

#include "store/rows.h"
#include "wire/convert.h"
#include "world/rooms.h"

typedef struct {
    uint64_t parent;    /* 0 for none */
    mw_bytes inherited; /* its name and its value, or empty */
} ancestry;

static ancestry ancestry_of(const mw_page_row *head) {
    ancestry found = {0};
    mw_reader fields = mw_reader_of(head->fields);
    mw_bytes name, value;
    for (const uint8_t *start = fields.next; mw_page_read_field(&fields, &name, &value); start = fields.next) {
        mw_reader in = mw_reader_of(value);
        if (mw_bytes_equal(name, mw_bytes_of(MW_INHERITED)))
            found.inherited = (mw_bytes){start, (size_t)(fields.next - start)};
        else if (mw_read_byte(&in) == MW_TAG_ENTITY) found.parent = mw_read_uint(&in, INT64_MAX);
    }
    return found;
}

static bool detach(mw_world *world, mw_entity *entity) {
    return entity->table->use == MW_SETTINGS ||
           mw_journal_write(world, entity, MW_FIELD_PARENT, (mw_bytes){(const uint8_t[]){0}, 1});
}

/* Marks the entities that the heads name. */
static bool keep(mw_world *world, const mw_table_heads *saved) {
    mw_reader heads = mw_reader_of(saved->heads);
    mw_entity *entity = NULL;
    for (mw_page_row head; mw_page_read(&heads, &head);) {
        entity = mw_world_find_next(world, entity, (uint64_t)head.id);
        if (!entity || entity->table != saved->table) continue;
        entity->kept = true;
        bool stays = entity->parent && entity->parent->id == ancestry_of(&head).parent;
        if (!stays && !detach(world, entity)) return false;
    }
    return true;
}

/* Detaches the kept entities below one that is about to be despawned. */
static bool rescue_descendants(mw_world *world, const mw_entity *doomed) {
    for (mw_entity *child = doomed->first_child, *next; child; child = next) {
        next = child->next_sibling;
        if (!(child->kept ? detach(world, child) : rescue_descendants(world, child))) return false;
    }
    return true;
}

bool mw_load_make_way(mw_world *world, const mw_table_heads *tables, size_t count) {
    size_t mark = mw_journal_mark(world);
    bool ok = true;
    world->answering = true; /* so that no stream field waits for the sweep, and the restore is saved whole */
    for (size_t i = 0; ok && i < count; i++) {
        /* It costs less to build an index again, at the next query, than to move most of its entries. */
        mw_world_drop_indexes(world, tables[i].table, UINT64_MAX);
        ok = keep(world, &tables[i]);
    }
    for (size_t i = 0; ok && i < count; i++) {
        for (mw_entity *entity = tables[i].table->first; ok && entity; entity = entity->next) {
            if (!entity->kept && !entity->dead)
                ok = rescue_descendants(world, entity) && mw_journal_despawn(world, entity);
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (mw_entity *entity = tables[i].table->first; entity; entity = entity->next) entity->kept = false;
    }
    return ok && mw_rooms_clear_despawned(world, mark, true);
}

static bool rejoin_parent(mw_world *world, mw_entity *entity) {
    const mw_entity *parent = mw_map_get(&world->entities, mw_entity_ref(entity, MW_FIELD_PARENT));
    if (!parent || parent->dead || !mw_journal_may_adopt(world, parent, entity)) return true;
    mw_cell id;
    if (!mw_cell_init(&id, mw_entity_field(entity, MW_FIELD_PARENT))) return false;
    bool ok = detach(world, entity) && mw_journal_write(world, entity, MW_FIELD_PARENT, mw_cell_bytes(&id));
    mw_cell_free(&id);
    return ok;
}

bool mw_load_rejoin_parents(mw_world *world) {
    for (uint32_t id = 1; id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        for (mw_entity *entity = table && table->use != MW_SETTINGS ? table->first : NULL; entity;
             entity = entity->next) {
            if (!entity->parent && !entity->dead && !rejoin_parent(world, entity)) return false;
        }
    }
    return mw_rooms_mend(world);
}

bool mw_load_check_ancestors(mw_world *world, mw_bytes heads, mw_buf *stale) {
    mw_reader page = mw_reader_of(heads);
    mw_buf now = {0};
    bool ok = true;
    for (mw_page_row head; ok && mw_page_read(&page, &head);) {
        mw_entity *entity = head.fields.size ? mw_world_find(world, (uint64_t)head.id) : NULL;
        if (!entity) continue;
        mw_buf_clear(&now);
        if (mw_entity_exists(entity->parent)) mw_rows_encode_inherited(entity, &now);
        ok = !now.failed;
        if (!ok || mw_bytes_equal(mw_buf_bytes(&now), ancestry_of(&head).inherited)) continue;
        mw_page_write(stale, &head);
        ok = mw_journal_touch(world, entity);
    }
    mw_buf_free(&now);
    return ok && !stale->failed;
}

typedef struct {
    const mw_type *from, *to;
    int *sources; /* for each new field, its index in the old layout, or -1 */
    mw_buf plain, typed;
} comparison;

/* Whether what the old cell put on disk would be loaded as the new one. */
static bool loads_as(comparison *job, const mw_type *from, mw_bytes old, const mw_type *to, mw_bytes new) {
    if (from == to) return mw_bytes_equal(old, new);
    mw_buf_clear(&job->plain);
    mw_buf_clear(&job->typed);
    mw_convert_to_plain(from, &(mw_reader){old.data, old.size}, NULL, &job->plain);
    mw_reader plain = mw_reader_of(mw_buf_bytes(&job->plain));
    return !job->plain.failed && mw_convert_from_plain(to, &plain, NULL, &job->typed) && !job->typed.failed &&
           mw_bytes_equal(mw_buf_bytes(&job->typed), new);
}

static bool holds_the_same(comparison *job, const mw_cell *old, const mw_cell *new) {
    uint32_t unmatched = 0;
    for (uint32_t i = 0; i < job->from->field_count; i++)
        unmatched += mw_rows_hold(&job->from->fields[i], mw_cell_bytes(&old[i]));
    for (uint32_t i = 0; i < job->to->field_count; i++) {
        if (!mw_rows_hold(&job->to->fields[i], mw_cell_bytes(&new[i]))) continue;
        int source = job->sources[i];
        if (source < 0 || !mw_rows_hold(&job->from->fields[source], mw_cell_bytes(&old[source])) ||
            !loads_as(job, job->from->fields[source].type, mw_cell_bytes(&old[source]), job->to->fields[i].type,
                      mw_cell_bytes(&new[i])))
            return false;
        unmatched--;
    }
    return !unmatched;
}

bool mw_load_spare_unchanged(mw_world *world, size_t mark) {
    if (mw_journal_mark(world) <= mark + 1) return true;
    const mw_undo *reshape = &world->journal.items[mark];
    comparison job = {reshape->old.layout, reshape->table->layout};
    if (!job.from->saved || !job.to->saved || job.from->version != job.to->version) return true;
    job.sources = calloc(job.to->field_count, sizeof *job.sources);
    if (!job.sources) return false;
    for (uint32_t i = 0; i < job.to->field_count; i++)
        job.sources[i] = mw_type_find_any(job.from, job.to->fields[i].name);
    for (size_t i = mark + 1; i < mw_journal_mark(world); i++) {
        mw_undo *row = &world->journal.items[i];
        row->stored = holds_the_same(&job, row->old.cells, row->entity->cells);
    }
    free(job.sources);
    mw_buf_free(&job.plain);
    mw_buf_free(&job.typed);
    return true;
}
