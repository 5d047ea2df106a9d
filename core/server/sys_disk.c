/* `moonwire.sys.disk`: how a server's data gets from the world to the disk. lua/types/sys/disk.lua describes it. */
#include <errno.h>
#include <string.h>

#include "script/session.h"
#include "script/sys_db.h"
#include "server/libraries.h"
#include "store/rewrite.h"

/* Returns the node's state, once it is sure that no script's transaction could undo what is about to be written. */
static mw_state *check_between_transactions(lua_State *L) {
    if (mw_script_of(L)->transactions.depth) mw_raise(L, "a transaction is open");
    return mw_state_of(L);
}

static size_t check_size(lua_State *L, int index) {
    uint64_t size = mw_check_unsigned(L, index, INT64_MAX);
    return size < SIZE_MAX ? (size_t)size : SIZE_MAX;
}

static int push_unsigned(lua_State *L, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    return 1;
}

/* Rows */

static int sys_save_rows(lua_State *L) {
    mw_state *state = check_between_transactions(L);
    mw_rewrite_tables(&state->db, &state->world);
    mw_rows_save(&state->db, &state->world);
    if (state->db.error[0]) mw_raise_db_failure(L, NULL);
    lua_pushboolean(L, state->db.writing);
    return 1 + push_unsigned(L, state->world.last_id);
}

static int sys_sweep(lua_State *L) {
    mw_state *state = check_between_transactions(L);
    mw_sweep_on(&state->db, &state->world, check_size(L, 1), check_size(L, 2));
    return push_unsigned(L, state->world.sweep.laps);
}

static int sys_sweep_facts(lua_State *L) {
    const mw_world *world = &mw_state_of(L)->world;
    push_unsigned(L, mw_sweep_size(world));
    push_unsigned(L, world->sweep.laps);
    lua_pushboolean(L, world->sweep.table != 0);
    return 3;
}

static int sys_begin_snapshot(lua_State *L) {
    mw_state *state = check_between_transactions(L);
    const char *slot = luaL_checkstring(L, 1);
    lua_newtable(L);
    for (uint32_t id = 1; id <= state->world.last_table; id++) {
        const mw_table *table = mw_world_table(&state->world, id);
        if (!table || !table->layout->saved) continue;
        lua_pushboolean(L, true);
        lua_setfield(L, -2, table->layout->saved_as);
    }
    if (!mw_snapshot_begin(&state->snapshots, &state->world, slot)) mw_raise_no_memory(L);
    return 1;
}

static int sys_write_snapshots(lua_State *L) {
    mw_state *state = check_between_transactions(L);
    if (state->snapshots.copies.failed) mw_raise_no_memory(L);
    lua_pushboolean(L, mw_snapshots_write(&state->snapshots, &state->db, check_size(L, 1)));
    return 1;
}

static int sys_end_snapshot(lua_State *L) {
    mw_snapshot_end(&mw_state_of(L)->snapshots, luaL_checkstring(L, 1));
    return 0;
}

/* Commits */

static int sys_start_writer(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    FILE *marker = fopen(path, "r+b");
    if (!marker) mw_raise(L, "cannot write %s: %s", path, strerror(errno));
    if (!mw_db_start_writer(&mw_state_of(L)->db, lua_toboolean(L, 2), marker)) mw_raise_no_memory(L);
    return 0;
}

static int sys_stop_writer(lua_State *L) {
    mw_state *state = mw_state_of(L);
    if (state->db.files.writer) mw_writer_drain(state->db.files.writer);
    mw_follow_disk(state);
    mw_db_stop_writer(&state->db);
    return 0;
}

static int sys_finish_commit(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_commits *commits = &state->world.commits;
    if (!state->db.files.writer) commits->on_disk = commits->open;
    else if (!mw_writer_finish_commit(state->db.files.writer, commits->open, mw_check_bytes(L, 1)))
        mw_raise_db_failure(L, NULL);
    commits->open++;
    mw_follow_disk(state);
    return push_unsigned(L, (uint64_t)state->db.wal_pages);
}

static int sys_commits(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_follow_disk(state);
    push_unsigned(L, state->world.commits.on_disk);
    push_unsigned(L, state->world.commits.newest);
    push_unsigned(L, state->world.commits.open);
    push_unsigned(L, state->world.commits.synced);
    return 4;
}

/* (commit). With nil, nothing waits for a standby any more. */
static int sys_set_on_standby(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_commits *commits = &state->world.commits;
    commits->has_standby = !lua_isnoneornil(L, 1);
    if (commits->has_standby) commits->on_standby = mw_check_unsigned(L, 1, INT64_MAX);
    mw_follow_disk(state);
    return 0;
}

static int sys_waited_s(lua_State *L) {
    mw_db *db = &mw_state_of(L)->db;
    lua_pushnumber(L, db->files.writer ? (double)mw_db_poll_writer(db).waited_ns / MW_NS_PER_S : 0);
    return 1;
}

/* (count) */
static int sys_wait(lua_State *L) {
    mw_state *state = mw_state_of(L);
    mw_writer *writer = state->db.files.writer;
    if (writer && lua_isnoneornil(L, 1)) mw_writer_drain(writer);
    else if (writer) mw_writer_work(writer, check_size(L, 1));
    mw_follow_disk(state);
    return 0;
}

/* Backups */

/* (target, temporary, folder, on_thread) */
static int sys_start_backup(lua_State *L) {
    mw_db *db = &check_between_transactions(L)->db;
    mw_backup_paths paths = {luaL_checkstring(L, 1), luaL_checkstring(L, 2), luaL_checkstring(L, 3)};
    mw_backup_destroy(db->backup);
    db->backup = mw_backup_start(db->handle, paths, lua_toboolean(L, 4));
    if (!db->backup) mw_raise_no_memory(L);
    return 0;
}

/* (wait) */
static int sys_backup_result(lua_State *L) {
    mw_backup *backup = mw_state_of(L)->db.backup;
    bool is_done = lua_toboolean(L, 1) || mw_backup_is_done(backup);
    lua_pushboolean(L, is_done);
    lua_pushstring(L, is_done ? mw_backup_wait(backup) : NULL);
    return 2;
}

const luaL_Reg mw_sys_disk[] = {
    {"save_rows", sys_save_rows},
    {"sweep", sys_sweep},
    {"sweep_facts", sys_sweep_facts},
    {"begin_snapshot", sys_begin_snapshot},
    {"write_snapshots", sys_write_snapshots},
    {"end_snapshot", sys_end_snapshot},
    {"start_writer", sys_start_writer},
    {"stop_writer", sys_stop_writer},
    {"finish_commit", sys_finish_commit},
    {"commits", sys_commits},
    {"set_on_standby", sys_set_on_standby},
    {"waited_s", sys_waited_s},
    {"wait", sys_wait},
    {"start_backup", sys_start_backup},
    {"backup_result", sys_backup_result},
    {NULL, NULL},
};
