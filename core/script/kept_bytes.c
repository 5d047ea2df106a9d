#include "script/kept_bytes.h"

#include "base/map.h"
#include "script/frozen.h"
#include "script/handle.h"
#include "script/phrase.h"
#include "script/vector.h"
#include "vm/stack.h"

#define SLOTS 8

const char mw_kept_key;

int mw_kept_placeholder(lua_State *L) {
    (void)L;
    return 0;
}

/* Every table that has been met lies on the stack, in the order of the numbers. Above them are the key and the value
 * that are being written. */
typedef struct {
    lua_State *L;
    mw_buf *out;
    mw_map numbers; /* by a table's address */
    int count;
} encoder;

static void write_table(encoder *job, int index) {
    lua_State *L = job->L;
    uint8_t tag = mw_is_vector(L, index) ? MW_TAG_VECTOR : MW_TAG_TABLE;
    mw_thaw(L, index);
    uint64_t address = (uintptr_t)lua_topointer(L, -1);
    uintptr_t number = (uintptr_t)mw_map_get(&job->numbers, address);
    if (number) {
        lua_pop(L, 1);
    } else {
        number = (uintptr_t)++job->count;
        lua_insert(L, -3);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are pointers */
        if (!lua_checkstack(L, SLOTS) || !mw_map_put(&job->numbers, address, (void *)number)) job->out->failed = true;
    }
    mw_write_byte(job->out, tag);
    mw_write_uint(job->out, number);
}

static void write_value(encoder *job, int index) {
    lua_State *L = job->L;
    int type = lua_type(L, index);
    const mw_handle *handle = type == LUA_TUSERDATA ? mw_handle_test(L, index) : NULL;
    if (type == LUA_TSTRING) mw_value_write_string(job->out, mw_check_bytes(L, index));
    else if (lua_isinteger(L, index)) mw_value_write_int(job->out, lua_tointeger(L, index));
    else if (type == LUA_TNUMBER) mw_value_write_float(job->out, lua_tonumber(L, index));
    else if (type == LUA_TBOOLEAN) mw_write_byte(job->out, lua_toboolean(L, index) ? MW_TAG_TRUE : MW_TAG_FALSE);
    else if (type == LUA_TTABLE) write_table(job, index);
    else mw_write_byte(job->out, handle ? (uint8_t)handle->tag : MW_TAG_CODE);
    if (handle) mw_write_uint(job->out, handle->id);
}

void mw_kept_encode(lua_State *L, size_t most, mw_buf *out) {
    int top = lua_gettop(L);
    encoder job = {L, out, .count = 1};
    if (!lua_checkstack(L, SLOTS) || lua_rawgetp(L, LUA_REGISTRYINDEX, &mw_kept_key) != LUA_TTABLE) out->failed = true;
    for (int number = 1; number <= job.count && !out->failed && out->size <= most; number++) {
        for (lua_pushnil(L); !out->failed && out->size <= most && lua_next(L, top + number); lua_pop(L, 1)) {
            write_value(&job, -2);
            if (!out->failed) write_value(&job, -1);
        }
        mw_write_byte(out, MW_TAG_NIL);
    }
    lua_settop(L, top);
    mw_map_free(&job.numbers);
}

typedef struct {
    lua_State *L;
    mw_reader in;
    int tables; /* the stack index of a list of them, by number */
    lua_Integer count;
    bool has_placeholders;
} decoder;

static void push_table(decoder *job, int tag) {
    lua_Integer number = (lua_Integer)mw_read_uint(&job->in, (uint64_t)job->count + 1);
    if (number > job->count) {
        lua_newtable(job->L);
        lua_rawseti(job->L, job->tables, ++job->count);
    }
    if (lua_rawgeti(job->L, job->tables, number) != LUA_TTABLE) mw_reader_fail(&job->in);
    else if (tag == MW_TAG_VECTOR) mw_vector_mark(job->L, false);
}

static void push_value(decoder *job, int tag) {
    lua_State *L = job->L;
    mw_reader *in = &job->in;
    job->has_placeholders |= tag == MW_TAG_CODE;
    if (tag == MW_TAG_FALSE || tag == MW_TAG_TRUE) lua_pushboolean(L, tag == MW_TAG_TRUE);
    else if (tag == MW_TAG_INT) lua_pushinteger(L, mw_read_int(in));
    else if (tag == MW_TAG_FLOAT) lua_pushnumber(L, mw_read_f64(in));
    else if (tag == MW_TAG_STRING) mw_push_bytes(L, mw_read_blob(in, SIZE_MAX));
    else if (mw_tag_is_table((mw_tag)tag)) push_table(job, tag);
    else if (tag == MW_TAG_ENTITY) mw_handle_push(L, MW_TAG_ENTITY, mw_read_uint(in, INT64_MAX));
    else if (tag == MW_TAG_PLAYER) mw_handle_push(L, MW_TAG_PLAYER, mw_read_uint(in, MW_MAX_PLAYER_ID));
    else if (tag == MW_TAG_CODE) lua_pushcfunction(L, mw_kept_placeholder);
    else mw_reader_fail(in);
    if (in->failed) mw_raise(L, "the kept tables are malformed");
}

bool mw_kept_decode(lua_State *L, mw_bytes bytes) {
    luaL_checkstack(L, SLOTS, NULL);
    lua_newtable(L);
    decoder job = {L, mw_reader_of(bytes), lua_gettop(L), 1};
    lua_newtable(L);
    lua_rawseti(L, job.tables, 1);
    for (lua_Integer number = 1; number <= job.count; number++, lua_pop(L, 1)) {
        lua_rawgeti(L, job.tables, number);
        for (int tag; (tag = mw_read_byte(&job.in)) != MW_TAG_NIL; lua_rawset(L, -3)) {
            push_value(&job, tag);
            push_value(&job, mw_read_byte(&job.in));
        }
        mw_phrase_restore(L);
    }
    if (!mw_reader_done(&job.in)) mw_raise(L, "the kept tables are malformed");
    lua_rawgeti(L, job.tables, 1);
    lua_replace(L, job.tables);
    return job.has_placeholders;
}
