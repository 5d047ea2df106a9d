/* The part of `moonwire.sys` through which the trusted VM keeps a node's data. */
#include <errno.h>

#include "script/vm.h"
#include "store/rows.h"

static int raise_failure(lua_State *L, sqlite3_stmt *statement) {
    mw_db *db = &mw_state_of(L)->db;
    char text[sizeof db->error];
    mw_db_describe(db, text, sizeof text);
    if (db->writing && sqlite3_get_autocommit(db->handle)) mw_db_fail(db); /* even a read can end the transaction */
    int code = db->error[0] ? db->error_code : sqlite3_errcode(db->handle);
    sqlite3_reset(statement);
    if (code == SQLITE_NOMEM) mw_raise_no_memory(L);
    if (code == SQLITE_BUSY) mw_error_note(MW_ERROR_BUSY);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) mw_error_note(MW_ERROR_DAMAGED);
    mw_raise(L, "%s", db->error[0] ? db->error : text);
}

static int sys_db_open(lua_State *L) {
    mw_db *db = &mw_state_of(L)->db;
    mw_db_close(db);
    if (lua_isnoneornil(L, 1)) return 0;
    bool ok = mw_db_open(db, luaL_checkstring(L, 1)) &&
              (lua_isnoneornil(L, 2) || mw_db_copy_from(db, luaL_checkstring(L, 2)));
    return ok ? 0 : raise_failure(L, NULL);
}

static int sys_db_trust(lua_State *L) {
    mw_db_trust(&mw_state_of(L)->db);
    return 0;
}

static int sys_db_expects_wal(lua_State *L) {
    lua_pushboolean(L, mw_db_expects_wal(&mw_state_of(L)->db));
    return 1;
}

static int sys_db_roll_back(lua_State *L) {
    luaL_argcheck(L, !mw_vm_of(L)->script->open_marks, 1, "a transaction is open");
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

static int sys_db_read(lua_State *L) {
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

static int sys_db_write(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    mw_db *db = &script->state->db;
    if (script->read_only) mw_transaction_require(L);
    sqlite3_stmt *statement = check_statement(L, true);
    if (!mw_db_begin_write(db, script->open_marks) || !mw_db_step(db, statement)) raise_failure(L, statement);
    script->store_writes++;
    lua_pushinteger(L, sqlite3_changes(db->handle));
    return 1;
}

static int sys_db_flush(lua_State *L) {
    mw_state *state = mw_state_of(L);
    luaL_argcheck(L, !mw_vm_of(L)->script->open_marks, 1, "a transaction is open");
    if (state->db.handle && state->world.is_server) mw_rows_save(&state->db, &state->world, lua_toboolean(L, 1));
    lua_pushboolean(L, state->db.writing || state->db.error[0]);
    lua_pushinteger(L, (lua_Integer)state->world.last_id);
    return 2;
}

static int sys_db_commit(lua_State *L) {
    return mw_db_commit(&mw_state_of(L)->db) ? 0 : raise_failure(L, NULL);
}

static int sys_resume(lua_State *L) {
    mw_state_of(L)->world.last_id = (uint64_t)luaL_checkinteger(L, 1);
    return 0;
}

static int sys_remember_player(lua_State *L) {
    errno = 0;
    mw_player *player =
        mw_roster_set(&mw_state_of(L)->roster, (uint32_t)luaL_checkinteger(L, 1), mw_check_bytes(L, 2), false);
    if (!player && errno == ENOMEM) mw_raise_no_memory(L);
    if (!player) mw_raise(L, "a player's record makes no sense");
    return 0;
}

static mw_entity *check_row(lua_State *L) {
    mw_entity *entity = mw_map_get(&mw_state_of(L)->world.entities, mw_handle_check(L, 1, MW_TAG_ENTITY));
    luaL_argcheck(L, entity, 1, "no such entity");
    return entity;
}

static int sys_row(lua_State *L) {
    const mw_entity *entity = check_row(L);
    mw_buf *out = mw_scratch_encoder(L).out;
    mw_rows_encode(entity, true, out);
    if (out->failed) mw_raise_no_memory(L);
    mw_push_bytes(L, mw_buf_bytes(out));
    return 1;
}

static int sys_revive(lua_State *L) {
    mw_world *world = &mw_state_of(L)->world;
    mw_table *table = mw_check_table(L, 1);
    lua_Integer id = luaL_checkinteger(L, 2);
    mw_bytes key = mw_check_bytes(L, 3);
    mw_transaction_require(L);
    if (id < 1 || (uint64_t)id > world->last_id || mw_world_find(world, (uint64_t)id))
        mw_raise(L, "its id is not free");
    if (key.size && mw_world_find_key(world, table, key)) mw_raise(L, "another entity has its key");
    if (!mw_journal_spawn(world, table, (uint64_t)id, key)) mw_raise_no_memory(L);
    mw_handle_push(L, MW_TAG_ENTITY, (uint64_t)id);
    return 1;
}

/* Unlike an assignment, this reaches hidden fields, and lets a reference be missing. */
static int put(lua_State *L, bool is_change) {
    mw_entity *entity = check_row(L);
    const mw_type *layout = entity->table->layout;
    int number = mw_type_find_any(layout, luaL_checkstring(L, 2));
    if (number < 0) mw_raise(L, "%s has no field named \"%s\"", entity->table->layout->name, lua_tostring(L, 2));
    mw_transaction_require(L);

    const mw_field *field = &layout->fields[number];
    mw_encoder encoder = mw_scratch_encoder(L);
    encoder.lenient = true;
    if (field->hidden) encoder.limit = MW_MAX_COPY_BYTES; /* as a plain value, it is larger than it was with its type */
    mw_path path = {.up = &(mw_path){.name = entity->table->layout->name}, .name = field->name};
    if (!lua_isnone(L, 3)) mw_encode_typed(&encoder, 3, field->type, field->clamp, &path);
    else if (!entity->table->is_settings) mw_write_raw(encoder.out, mw_cell_bytes(&field->initial));
    mw_encode_check_size(&encoder, &path);

    mw_world *world = &encoder.state->world;
    const mw_handle *parent = number == MW_FIELD_PARENT ? mw_handle_test(L, 3) : NULL;
    if (parent && !mw_journal_may_adopt(mw_map_get(&world->entities, parent->id), entity))
        mw_raise(L, "its parents form a cycle");
    if (!(is_change ? mw_journal_write : mw_journal_convert)(world, entity, (uint32_t)number,
                                                             mw_buf_bytes(encoder.out)))
        mw_raise_no_memory(L);
    return 0;
}

static int sys_put(lua_State *L) {
    return put(L, true);
}

static int sys_convert(lua_State *L) {
    return put(L, false);
}

const luaL_Reg mw_sys_storage[] = {
    {"db_open", sys_db_open},
    {"db_trust", sys_db_trust},
    {"db_read", sys_db_read},
    {"db_write", sys_db_write},
    {"db_flush", sys_db_flush},
    {"db_commit", sys_db_commit},
    {"resume", sys_resume},
    {"remember_player", sys_remember_player},
    {"row", sys_row},
    {"revive", sys_revive},
    {"db_expects_wal", sys_db_expects_wal},
    {"db_roll_back", sys_db_roll_back},
    {"convert", sys_convert},
    {"put", sys_put},
    {NULL, NULL},
};
