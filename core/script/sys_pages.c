/* `moonwire.sys.pages`: getting pages of rows (store/pages.h) from the database or from the world, and finding out what
 * they hold. sys_rows.c puts them into the world. */
#include "script/libraries.h"
#include "script/plain.h"
#include "script/sys_db.h"
#include "store/pages.h"
#include "store/rows.h"
#include "wire/convert.h"

/* (save, type, after, verifies) */
static int sys_fetch(lua_State *L) {
    mw_db *db = mw_check_db(L);
    mw_page_query query = {mw_check_bytes(L, 1), mw_check_bytes(L, 2), lua_toboolean(L, 4), !lua_isnoneornil(L, 3),
                           luaL_optinteger(L, 3, 0)};
    mw_buf *page = mw_scratch_encoder(L).out;
    mw_page_result result = mw_page_fetch(db, &query, page);
    if (result == MW_PAGE_FAILED) mw_raise_db_failure(L, NULL);
    if (result == MW_PAGE_DAMAGED) lua_pushnil(L);
    else mw_push_buffer(L, page);
    lua_pushinteger(L, query.last);
    return 2;
}

/* Appends the entities with these ids, until the page is full. Returns how many it took. */
static size_t capture_page(const mw_world *world, const uint64_t *ids, size_t count, mw_buf *page) {
    mw_buf fields = {0};
    size_t taken = 0;
    const mw_entity *entity = NULL;
    for (; taken < count && taken < MW_PAGE_ROWS && page->size < MW_PAGE_BYTES; taken++) {
        entity = mw_world_find_next(world, entity, ids[taken]);
        mw_buf_clear(&fields);
        mw_rows_encode(entity, true, &fields);
        page->failed |= fields.failed;
        mw_page_write(page, &(mw_page_row){(int64_t)entity->id, entity->table->layout->version, false,
                                           mw_cell_bytes(&entity->key), mw_buf_bytes(&fields)});
    }
    mw_buf_free(&fields);
    return taken;
}

/* (table) */
static int sys_capture(lua_State *L) {
    mw_table *table = mw_check_table(L, 1);
    uint64_t *ids = lua_newuserdatauv(L, (table->count + 1) * sizeof *ids, 0);
    size_t count = mw_table_ids(table, ids), taken = 0;
    lua_newtable(L);
    for (lua_Integer number = 1; taken < count; number++) {
        mw_buf *page = mw_scratch_encoder(L).out;
        taken += capture_page(&mw_state_of(L)->world, ids + taken, count - taken, page);
        mw_push_buffer(L, page);
        lua_rawseti(L, -2, number);
    }
    return 1;
}

typedef struct {
    lua_State *L;
    const mw_type *layout;
    int undeclared; /* the stack index of a set of names */
    bool misshapen;
} survey;

static bool has_parts(const mw_type *type) {
    return type->kind == MW_LIST || type->kind == MW_RECORD || type->kind == MW_VECTOR;
}

/* Looks at one row, and appends its head. */
static void survey_row(survey *job, const mw_page_row *row, mw_buf *heads) {
    mw_reader fields = mw_reader_of(row->fields);
    mw_bytes name, value, kept[2] = {0};
    int found = -1;
    for (const uint8_t *start = fields.next; mw_page_read_field(&fields, &name, &value); start = fields.next) {
        found = mw_page_find_field(job->layout, name, (uint32_t)(found + 1));
        const mw_field *field = found < 0 ? NULL : &job->layout->fields[found];
        bool is_inherited = !field && mw_bytes_equal(name, mw_bytes_of(MW_INHERITED));
        if (is_inherited || (found == MW_FIELD_PARENT && value.data[0] != MW_TAG_NIL)) {
            kept[is_inherited] = (mw_bytes){start, (size_t)(fields.next - start)};
        } else if (!field || field->hidden) {
            mw_push_bytes(job->L, name);
            lua_pushboolean(job->L, true);
            lua_rawset(job->L, job->undeclared);
        } else if (mw_tag_is_table(value.data[0]) && has_parts(field->type) && row->version == job->layout->version) {
            size_t size = heads->size; /* what follows is only room for the attempt */
            job->misshapen |= !mw_convert_from_plain(field->type, &(mw_reader){value.data, value.size}, NULL, heads);
            heads->size = size;
        }
    }
    if (fields.failed) mw_raise(job->L, "malformed data");
    mw_page_write_start(heads, row, kept[0].size + kept[1].size);
    mw_write_raw(heads, kept[0]);
    mw_write_raw(heads, kept[1]);
}

/* (layout, page) */
static int sys_survey(lua_State *L) {
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    mw_reader page = mw_reader_of(mw_check_bytes(L, 2));
    lua_settop(L, 2);
    lua_newtable(L);
    survey job = {L, lua_touserdata(L, 1), lua_gettop(L)};
    int64_t oldest = INT64_MAX, newest = INT64_MIN;
    mw_buf *heads = mw_scratch_encoder(L).out;
    for (mw_page_row row; mw_page_read(&page, &row);) {
        survey_row(&job, &row, heads);
        if (row.version < oldest) oldest = row.version;
        if (row.version > newest) newest = row.version;
    }
    mw_push_buffer(L, heads);
    lua_pushinteger(L, oldest);
    lua_pushinteger(L, newest);
    lua_pushboolean(L, job.misshapen);
    return 5;
}

const luaL_Reg mw_sys_pages[] = {{"fetch", sys_fetch}, {"capture", sys_capture}, {"survey", sys_survey}, {NULL, NULL}};
