/* `moonwire.sys.db`: the statements and transactions of the node's SQLite database. */
#include "script/sys_db.h"

#include <sodium.h>

#include "script/libraries.h"

mw_db *mw_check_db(lua_State *L) {
    mw_db *db = &mw_state_of(L)->db;
    luaL_argcheck(L, db->handle, 1, "no database is open");
    return db;
}

int mw_raise_db_failure(lua_State *L, sqlite3_stmt *statement) {
    mw_db *db = &mw_state_of(L)->db;
    char text[MW_DB_ERROR_BYTES];
    mw_describe_sqlite_error(db->handle, text);
    if (db->files.writer) mw_db_poll_writer(db); /* if it has failed, only it knows the cause */
    if (db->writing && sqlite3_get_autocommit(db->handle)) mw_db_fail(db); /* even a read can end the transaction */
    int code = db->error[0] ? db->error_code : sqlite3_errcode(db->handle);
    sqlite3_reset(statement);
    if (code == SQLITE_NOMEM) mw_raise_no_memory(L);
    if (code == SQLITE_BUSY) mw_error_set(MW_ERROR_BUSY);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) mw_error_set(MW_ERROR_DAMAGED);
    mw_raise(L, "%s", db->error[0] ? db->error : text);
}

/* (path, copy_of, is_exclusive) */
static int sys_open(lua_State *L) {
    mw_db *db = &mw_state_of(L)->db;
    mw_db_close(db);
    if (lua_isnoneornil(L, 1)) return 0;
    bool ok = mw_db_open(db, luaL_checkstring(L, 1), lua_toboolean(L, 3)) &&
              (lua_isnoneornil(L, 2) || mw_db_copy_from(db, luaL_checkstring(L, 2)));
    return ok ? 0 : mw_raise_db_failure(L, NULL);
}

static int sys_trust(lua_State *L) {
    mw_db_trust(&mw_state_of(L)->db);
    return 0;
}

static int sys_expects_wal(lua_State *L) {
    lua_pushboolean(L, mw_db_expects_wal(&mw_state_of(L)->db));
    return 1;
}

/* A string goes in as text, unless it is wrapped in a table: then it is a blob. */
static sqlite3_stmt *check_statement(lua_State *L, bool writes) {
    mw_db *db = mw_check_db(L);
    sqlite3_stmt *statement = mw_db_prepare(db, luaL_checkstring(L, 1));
    if (!statement && writes) mw_db_fail(db);
    if (!statement) mw_raise_db_failure(L, NULL);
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
        if (!data && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM) mw_raise_db_failure(L, statement);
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
    if (result != SQLITE_DONE) mw_raise_db_failure(L, statement);
    sqlite3_reset(statement);
    return 1;
}

static int sys_write(lua_State *L) {
    mw_script *script = mw_script_of(L);
    mw_db *db = &script->state->db;
    if (script->transactions.read_only) mw_require_transaction(L);
    sqlite3_stmt *statement = check_statement(L, true);
    if (!mw_db_begin_write(db, script->transactions.depth) || !mw_db_step(db, statement))
        mw_raise_db_failure(L, statement);
    script->transactions.db_writes++;
    mw_depend_on_open_commit(&script->state->world.commits);
    lua_pushinteger(L, sqlite3_changes(db->handle));
    return 1;
}

static int sys_expect_write(lua_State *L) {
    mw_depend_on_open_commit(&mw_state_of(L)->world.commits);
    return 0;
}

static int sys_await_standby(lua_State *L) {
    mw_commits *commits = &mw_state_of(L)->world.commits;
    if (commits->has_standby) mw_depend_on_open_commit(commits);
    return 0;
}

static int sys_commit(lua_State *L) {
    return mw_db_commit(&mw_state_of(L)->db) ? 0 : mw_raise_db_failure(L, NULL);
}

/* (key). A bucket stands for many keys, so a reader may now and then wait for a write that it did not see. */
static uint64_t *check_bucket(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_bytes key = mw_check_bytes(L, 1);
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, key.data, key.size, state->world.hash_key);
    return &state->store_commits[mw_load_u64(hash) % MW_STORE_BUCKETS];
}

static int sys_mark_written(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_commits *commits = &state->world.commits;
    if (!lua_isnone(L, 1)) *check_bucket(L) = commits->newest;
    for (size_t i = 0; lua_isnone(L, 1) && i < MW_STORE_BUCKETS; i++) state->store_commits[i] = commits->newest;
    return 0;
}

static int sys_mark_read(lua_State *L) {
    mw_depend_on(&mw_state_of(L)->world.commits, *check_bucket(L));
    return 0;
}

const luaL_Reg mw_sys_db[] = {
    {"open", sys_open},
    {"trust", sys_trust},
    {"expects_wal", sys_expects_wal},
    {"read", sys_read},
    {"write", sys_write},
    {"commit", sys_commit},
    {"mark_written", sys_mark_written},
    {"mark_read", sys_mark_read},
    {"expect_write", sys_expect_write},
    {"await_standby", sys_await_standby},
    {NULL, NULL},
};
