/* `moonwire.sys.db`: the statements and transactions of the node's SQLite database. */
#include "script/libraries.h"
#include "script/script.h"
#include "store/rows.h"

static int raise_failure(lua_State *L, sqlite3_stmt *statement) {
    mw_db *db = &mw_state_of(L)->db;
    char text[sizeof db->error];
    mw_db_describe(db, text, sizeof text);
    if (db->writing && sqlite3_get_autocommit(db->handle)) mw_db_fail(db); /* even a read can end the transaction */
    int code = db->error[0] ? db->error_code : sqlite3_errcode(db->handle);
    sqlite3_reset(statement);
    if (code == SQLITE_NOMEM) mw_raise_no_memory(L);
    if (code == SQLITE_BUSY) mw_error_set(MW_ERROR_BUSY);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) mw_error_set(MW_ERROR_DAMAGED);
    mw_raise(L, "%s", db->error[0] ? db->error : text);
}

static int sys_open(lua_State *L) {
    mw_db *db = &mw_state_of(L)->db;
    mw_db_close(db);
    if (lua_isnoneornil(L, 1)) return 0;
    bool ok = mw_db_open(db, luaL_checkstring(L, 1)) &&
              (lua_isnoneornil(L, 2) || mw_db_copy_from(db, luaL_checkstring(L, 2)));
    return ok ? 0 : raise_failure(L, NULL);
}

static int sys_trust(lua_State *L) {
    mw_db_trust(&mw_state_of(L)->db);
    return 0;
}

static int sys_expects_wal(lua_State *L) {
    lua_pushboolean(L, mw_db_expects_wal(&mw_state_of(L)->db));
    return 1;
}

static int sys_roll_back(lua_State *L) {
    luaL_argcheck(L, !mw_script_of(L)->transactions.depth, 1, "a transaction is open");
    mw_db_roll_back(&mw_state_of(L)->db);
    return 0;
}

/* A string goes in as text, unless it is wrapped in a table: then it is a blob. */
static sqlite3_stmt *check_statement(lua_State *L, bool writes) {
    mw_db *db = &mw_state_of(L)->db;
    luaL_argcheck(L, db->handle, 1, "no database is open");
    sqlite3_stmt *statement = mw_db_prepare(db, luaL_checkstring(L, 1));
    if (!statement && writes) mw_db_fail(db);
    if (!statement) raise_failure(L, NULL);
    for (int index = 2, top = lua_gettop(L); index <= top; index++) {
        bool is_blob = lua_istable(L, index) && lua_rawgeti(L, index, 1) == LUA_TSTRING;
        if (lua_isinteger(L, index)) {
            sqlite3_bind_int64(statement, index - 1, lua_tointeger(L, index));
        } else if (lua_type(L, index) == LUA_TNUMBER) {
            sqlite3_bind_double(statement, index - 1, lua_tonumber(L, index));
        } else {
            mw_bytes bytes = mw_check_bytes(L, is_blob ? -1 : index);
            if (is_blob) sqlite3_bind_blob64(statement, index - 1, bytes.data, bytes.size, SQLITE_STATIC);
            else
                sqlite3_bind_text64(statement, index - 1, (const char *)bytes.data, bytes.size, SQLITE_STATIC,
                                    SQLITE_UTF8);
        }
    }
    return statement;
}

static void push_column(lua_State *L, sqlite3_stmt *statement, int column) {
    int kind = sqlite3_column_type(statement, column);
    if (kind == SQLITE_INTEGER) {
        lua_pushinteger(L, sqlite3_column_int64(statement, column));
    } else if (kind == SQLITE_FLOAT) {
        lua_pushnumber(L, sqlite3_column_double(statement, column));
    } else {
        const char *data = sqlite3_column_blob(statement, column);
        if (!data && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM) raise_failure(L, statement);
        lua_pushlstring(L, data, (size_t)sqlite3_column_bytes(statement, column));
    }
}

static int sys_read(lua_State *L) {
    sqlite3_stmt *statement = check_statement(L, false);
    lua_newtable(L);
    int result;
    for (lua_Integer row = 1; (result = sqlite3_step(statement)) == SQLITE_ROW; row++) {
        lua_createtable(L, sqlite3_column_count(statement), 0);
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            push_column(L, statement, column);
            lua_rawseti(L, -2, column + 1);
        }
        lua_rawseti(L, -2, row);
    }
    if (result != SQLITE_DONE) raise_failure(L, statement);
    sqlite3_reset(statement);
    return 1;
}

static int sys_write(lua_State *L) {
    mw_script *script = mw_script_of(L);
    mw_db *db = &script->state->db;
    if (script->transactions.read_only) mw_require_transaction(L);
    sqlite3_stmt *statement = check_statement(L, true);
    if (!mw_db_begin_write(db, script->transactions.depth) || !mw_db_step(db, statement)) raise_failure(L, statement);
    script->transactions.db_writes++;
    lua_pushinteger(L, sqlite3_changes(db->handle));
    return 1;
}

static int sys_flush(lua_State *L) {
    mw_state *state = mw_state_of(L);
    luaL_argcheck(L, !mw_script_of(L)->transactions.depth, 1, "a transaction is open");
    if (state->db.handle && state->world.is_server) mw_rows_save(&state->db, &state->world, lua_toboolean(L, 1));
    lua_pushboolean(L, state->db.writing || state->db.error[0]);
    lua_pushinteger(L, (lua_Integer)state->world.last_id);
    return 2;
}

static int sys_commit(lua_State *L) {
    return mw_db_commit(&mw_state_of(L)->db) ? 0 : raise_failure(L, NULL);
}

const luaL_Reg mw_sys_db[] = {
    {"open", sys_open},     {"trust", sys_trust},         {"expects_wal", sys_expects_wal},
    {"read", sys_read},     {"write", sys_write},         {"flush", sys_flush},
    {"commit", sys_commit}, {"roll_back", sys_roll_back}, {NULL, NULL},
};
