/* The trusted VM's part of `moonwire.sys.world`: putting pages of rows (store/pages.h) into the world, past the checks
 * that a mod meets. A function that finds fault with a row returns the problem, and the row's id and key. */
#include "script/cells.h"
#include "script/libraries.h"
#include "store/load.h"
#include "store/rows.h"
#include "wire/convert.h"

static int sys_resume(lua_State *L) {
    mw_state_of(L)->world.last_id = (uint64_t)luaL_checkinteger(L, 1);
    return 0;
}

static int sys_row(lua_State *L) {
    const mw_entity *entity = mw_check_entity(L, 1);
    luaL_argcheck(L, entity, 1, "no such entity");
    mw_buf *out = mw_scratch_encoder(L).out;
    mw_rows_encode(entity, true, out);
    return mw_push_buffer(L, out);
}

/* The problem is on top. */
static int blame_row(lua_State *L, const mw_page_row *row) {
    lua_pushinteger(L, row->id);
    mw_push_bytes(L, row->key);
    return 3;
}

/* (table, heads, table, heads ...) */
static int sys_make_way(lua_State *L) {
    int count = lua_gettop(L) / 2;
    mw_table_heads *tables = lua_newuserdatauv(L, (size_t)count * sizeof *tables, 0);
    for (int i = 0; i < count; i++)
        tables[i] = (mw_table_heads){mw_check_table(L, 2 * i + 1), mw_check_bytes(L, 2 * i + 2)};
    mw_require_transaction(L);
    if (!mw_load_make_way(&mw_state_of(L)->world, tables, (size_t)count)) mw_raise_no_memory(L);
    return 0;
}

/* (table, heads, is_restore) */
static int sys_revive(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_table *table = mw_check_table(L, 1);
    mw_reader heads = mw_reader_of(mw_check_bytes(L, 2));
    bool is_restore = lua_toboolean(L, 3);
    mw_require_transaction(L);
    const mw_entity *kept = NULL;
    for (mw_page_row row; mw_page_read(&heads, &row);) {
        kept = is_restore ? mw_world_find_next(world, kept, (uint64_t)row.id) : NULL;
        if (kept && kept->table == table) continue;
        const mw_entity *holder = mw_map_get(&world->entities, (uint64_t)row.id);
        bool is_free = row.id > 0 && (uint64_t)row.id <= world->last_id && (!holder || holder->dead);
        if (!is_free || (row.key.size && mw_world_find_key(world, table, row.key))) {
            lua_pushstring(L, is_free ? "another entity has its key" : "its id is not free");
            return blame_row(L, &row);
        }
        if (!mw_journal_spawn(world, table, (uint64_t)row.id, row.key)) mw_raise_no_memory(L);
        world->journal.items[world->journal.count - 1].stored = !is_restore;
    }
    return 0;
}

typedef struct {
    lua_State *L;
    mw_world *world;
    mw_table *table;
    bool converts; /* the rows are the entities' own values, under new names or in new types */
    uint32_t field;
    mw_bytes value; /* that field's: first plain, and then as a cell */
    bool is_exact;  /* so far, the entity holds just what its row does */
} filling;

static bool has_right_type(const void *world, mw_ref ref) {
    const mw_entity *entity = ref.table ? mw_map_get(&((const mw_world *)world)->entities, ref.id) : NULL;
    return !entity || entity->table->id == ref.table;
}

static int convert_through_lua(lua_State *L) {
    filling *job = lua_touserdata(L, 1);
    mw_decode_plain(&(mw_decoder){.L = L, .in = mw_reader_of(job->value)});
    job->value = mw_encode_cell(L, 2, job->table, job->field, NULL);
    return 0;
}

/* Turns the plain value into a cell. One that must change on the way goes through Lua, so that it fits exactly if a
 * script could have written it. After false, the reason is on top. */
static bool convert(filling *job) {
    lua_State *L = job->L;
    const mw_field *field = &job->table->layout->fields[job->field];
    mw_buf *out = mw_scratch_encoder(L).out;
    mw_reader plain = mw_reader_of(job->value);
    if (mw_convert_from_plain(field->type, &plain, &(mw_ref_filter){has_right_type, job->world}, out) && !out->failed &&
        out->size <= mw_cell_limit(field)) {
        job->value = mw_buf_bytes(out);
        return true;
    }
    job->is_exact = false;
    lua_pushcfunction(L, convert_through_lua);
    lua_pushlightuserdata(L, job);
    mw_error_code failure = mw_pcall(L, 1, 0, 0);
    if (failure == MW_ERROR_MEMORY) mw_raise_no_memory(L);
    return !failure;
}

/* A field that the row lacks, or that is transient, takes its default. After false, the reason is on top. */
static bool fill_field(filling *job, mw_entity *entity) {
    const mw_type *layout = job->table->layout;
    const mw_field *field = &layout->fields[job->field];
    bool is_viewer = job->field < MW_MAX_FIELDS && layout->viewer_mask >> job->field & 1;
    if (!job->value.size || is_viewer || (field->transient && !job->converts)) {
        mw_bytes initial = mw_default_cell(job->table, job->field);
        if (job->value.size || mw_rows_hold(field, initial)) job->is_exact = false;
        job->value = initial;
    } else if (!convert(job)) {
        return false;
    }
    if (!mw_cell_is_allowed(job->world, entity, job->field, job->value)) {
        lua_pushliteral(job->L, MW_PARENT_REFUSED);
        return false;
    }
    bool (*write)(mw_world *, mw_entity *, uint32_t, mw_bytes) = mw_journal_write;
    if (job->converts) write = mw_journal_convert;
    else if (entity->unborn) write = mw_journal_fill;
    if (!write(job->world, entity, job->field, job->value)) mw_raise_no_memory(job->L);
    return true;
}

/* (table, page, converts). A row of an older version gets the values that fit, and its migration supplies the rest. */
static int sys_fill(lua_State *L) {
    filling job = {L, &mw_state_of(L)->world, mw_check_table(L, 1), lua_toboolean(L, 3)};
    const mw_type *layout = job.table->layout;
    mw_reader page = mw_reader_of(mw_check_bytes(L, 2));
    mw_bytes *values = lua_newuserdatauv(L, layout->field_count * sizeof *values, 0);
    mw_require_transaction(L);
    mw_entity *entity = NULL;
    for (mw_page_row row; mw_page_read(&page, &row);) {
        entity = mw_world_find_next(job.world, entity, (uint64_t)row.id);
        if (!entity || entity->table != job.table || !mw_page_split(&row, layout, values))
            mw_raise(L, "malformed data");
        job.is_exact = !row.rewritten && row.version == layout->version;
        for (job.field = 0; job.field < layout->field_count; job.field++) {
            job.value = values[job.field];
            if (fill_field(&job, entity)) continue;
            if (row.version == layout->version) return blame_row(L, &row);
            lua_pop(L, 1);
        }
        /* Any other entity matched the live row before this, so its own writes show whether that is out of date. */
        if (entity->unborn && !job.is_exact && !mw_journal_touch(job.world, entity)) mw_raise_no_memory(L);
    }
    return 0;
}

static int sys_rejoin_parents(lua_State *L) {
    mw_require_transaction(L);
    if (!mw_load_rejoin_parents(&mw_state_of(L)->world)) mw_raise_no_memory(L);
    return 0;
}

/* (heads) */
static int sys_check_ancestors(lua_State *L) {
    mw_bytes heads = mw_check_bytes(L, 1);
    mw_require_transaction(L);
    mw_buf *stale = mw_scratch_encoder(L).out;
    if (!mw_load_check_ancestors(&mw_state_of(L)->world, heads, stale)) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_buf_bytes(stale));
    return 1;
}

static int sys_release_journal(lua_State *L) {
    mw_journal_release(&mw_state_of(L)->world);
    return 0;
}

const luaL_Reg mw_sys_rows[] = {
    {"resume", sys_resume},
    {"row", sys_row},
    {"make_way", sys_make_way},
    {"revive", sys_revive},
    {"fill", sys_fill},
    {"rejoin_parents", sys_rejoin_parents},
    {"check_ancestors", sys_check_ancestors},
    {"release_journal", sys_release_journal},
    {NULL, NULL},
};
