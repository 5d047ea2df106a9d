/* `moonwire.sys.shipping`: what a server sends its standby. lua/types/sys/shipping.lua describes each function. */
#include "script/kept_bytes.h"
#include "script/plain.h"
#include "script/sys_db.h"
#include "server/libraries.h"
#include "server/state.h"

static size_t check_size(lua_State *L, int index) {
    return (size_t)mw_check_unsigned(L, index, INT32_MAX);
}

static sqlite3_stmt *check_statement(lua_State *L) {
    mw_db *db = mw_check_db(L);
    sqlite3_stmt *statement = mw_db_prepare(db, luaL_checkstring(L, 1));
    if (!statement) mw_raise_db_failure(L, NULL);
    return statement;
}

/* (query, bytes, integer ...) */
static int sys_query(lua_State *L) {
    sqlite3_stmt *query = check_statement(L);
    for (int index = 3; index <= lua_gettop(L); index++)
        sqlite3_bind_int64(query, index - 2, luaL_checkinteger(L, index));
    size_t bytes = check_size(L, 2);
    int64_t last = 0;
    mw_buf *rows = mw_scratch_encoder(L).out;
    if (!mw_ship_query(query, bytes, rows, &last)) mw_raise_db_failure(L, query);
    sqlite3_reset(query);
    mw_push_buffer(L, rows);
    lua_pushinteger(L, last);
    return 2;
}

/* (statement, types, rows, first_parameter) */
static int sys_apply(lua_State *L) {
    sqlite3_stmt *statement = check_statement(L);
    const char *first = luaL_optstring(L, 4, NULL);
    if (first) sqlite3_bind_text(statement, 1, first, -1, SQLITE_STATIC);
    mw_apply_result result =
        mw_apply_rows(&mw_state_of(L)->db, statement, first ? 2 : 1, mw_check_bytes(L, 2), mw_check_bytes(L, 3));
    if (result == MW_ROWS_FAILED) mw_raise_db_failure(L, statement);
    lua_pushboolean(L, result == MW_ROWS_APPLIED);
    return 1;
}

static int sys_begin_world(lua_State *L) {
    mw_server *server = mw_server_of(L);
    mw_shipping_end(server->shipping);
    server->shipping = mw_shipping_begin(&mw_state_of(L)->world);
    if (!server->shipping) mw_raise_no_memory(L);
    return 0;
}

/* (rows, bytes, is_last) */
static int sys_world(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_shipping *shipping = mw_server_of(L)->shipping;
    size_t rows = check_size(L, 1), bytes = check_size(L, 2);
    if (!shipping || mw_script_of(L)->transactions.depth) mw_raise(L, "the world cannot be shipped now");
    mw_world_news *news = &shipping->news;
    mw_buf *parts[] = {&news->emptied, &news->deleted, &news->written};
    mw_ship_changes(shipping, world);
    for (int lap = 0; lap < 2 && lua_toboolean(L, 3); lap++) mw_ship_walk(shipping, world, SIZE_MAX, SIZE_MAX);
    lua_pushinteger(L, (lua_Integer)mw_ship_walk(shipping, world, rows, bytes));
    for (size_t i = 0; i < 3; i++) {
        mw_push_buffer(L, parts[i]);
        mw_buf_clear(parts[i]);
    }
    return 4;
}

/* (slot, most) */
static int sys_kept(lua_State *L) {
    const mw_instance *mod = mw_script_of(L)->instances[mw_check_slot(L, 1)];
    luaL_argcheck(L, mod, 1, "no mod has that slot");
    mw_buf *out = mw_scratch_encoder(L).out;
    size_t most = lua_isnoneornil(L, 2) ? SIZE_MAX : check_size(L, 2);
    mw_kept_encode(mod->vm.L, most, out);
    return out->size > most ? 0 : mw_push_buffer(L, out);
}

const luaL_Reg mw_sys_shipping[] = {
    {"query", sys_query}, {"apply", sys_apply}, {"begin_world", sys_begin_world},
    {"world", sys_world}, {"kept", sys_kept},   {NULL, NULL},
};
