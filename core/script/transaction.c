/* A transaction is a mark in the world's journal and a mark in the list of effects. They nest, across
 * VMs too, and only the outermost commit is final. */
#include "script/vm.h"
#include "sync/mirror.h"

static const char denial_key;

void mw_transaction_begin(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    if (script->open_marks == sizeof script->marks / sizeof *script->marks) mw_raise(L, "callbacks nest too deeply");
    script->marks[script->open_marks].journal = mw_journal_mark(&script->state->world);
    script->marks[script->open_marks].store_writes = script->store_writes;
    script->marks[script->open_marks++].effects = script->effects.count;
}

void mw_transaction_require(lua_State *L) {
    const mw_script *script = mw_vm_of(L)->script;
    if (script->read_only) mw_raise(L, "a view only reads; it cannot change or send anything");
    if (!script->open_marks) mw_raise(L, "nothing can be changed outside a callback");
}

void mw_transaction_abort(mw_script *script) {
    script->open_marks--;
    mw_db_finish(&script->state->db, script->open_marks, false);
    mw_journal_undo(&script->state->world, script->marks[script->open_marks].journal);
    mw_effects_undo(script, script->marks[script->open_marks].effects);
}

/* Whoever asked for a change of a stream field has the new value by the time that they have the answer. */
static void commit(mw_script *script) {
    mw_world *world = &script->state->world;
    const mw_entity *last = NULL;
    for (size_t i = 0; script->asker && i < world->journal.count; i++) {
        const mw_undo *undo = &world->journal.items[i];
        if (undo->kind != MW_UNDO_WRITE || undo->entity->table->layout->fields[undo->field].stream_hz == 0) continue;
        if (mw_family_root(undo->entity) != last) mw_sync_resample(script->asker->replica, undo->entity);
        last = mw_family_root(undo->entity);
    }
    world->answering = script->asker != NULL;
    mw_journal_commit(world, mw_effects_add_notice, script);
}

void mw_transaction_finish(mw_script *script, bool keep) {
    if (!keep) {
        mw_transaction_abort(script);
        return;
    }
    mw_db_finish(&script->state->db, --script->open_marks, true);
    if (script->open_marks == 0 && script->state->world.journal.count) commit(script);
}

void mw_script_finish_mirror(mw_script *script, bool commit) {
    if (!commit) mw_journal_undo(&script->state->world, 0);
    mw_journal_commit(&script->state->world, mw_effects_add_notice, script);
    mw_mirror_resolve(&script->state->world, mw_effects_add_notice, script);
    mw_script_settle(script);
}

int mw_find_denial(lua_State *L, int first) {
    for (int index = first, top = lua_gettop(L); index <= top; index++) {
        if (!lua_getmetatable(L, index)) continue;
        lua_rawgetp(L, LUA_REGISTRYINDEX, &denial_key);
        bool is_denial = lua_rawequal(L, -1, -2);
        lua_pop(L, 2);
        if (is_denial) return index;
    }
    return 0;
}

static int sys_set_denial(lua_State *L) {
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &denial_key);
    return 0;
}

static int sys_find_denial(lua_State *L) {
    int index = mw_find_denial(L, 1);
    if (index) lua_pushvalue(L, index);
    else lua_pushnil(L);
    lua_pushinteger(L, index);
    return 2;
}

static int sys_begin(lua_State *L) {
    mw_transaction_begin(L);
    return 0;
}

static int sys_finish(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    if (!script->open_marks) mw_raise(L, "no transaction is open");
    mw_transaction_finish(script, lua_toboolean(L, 1));
    return 0;
}

static int sys_touched(lua_State *L) {
    const mw_script *script = mw_vm_of(L)->script;
    mw_transaction_require(L);
    size_t journal = script->marks[script->open_marks - 1].journal,
           effects = script->marks[script->open_marks - 1].effects;
    lua_pushboolean(L, mw_journal_mark(&script->state->world) > journal || script->effects.count > effects ||
                           script->store_writes > script->marks[script->open_marks - 1].store_writes);
    return 1;
}

static int sys_actor(lua_State *L) {
    lua_pushinteger(L, mw_vm_of(L)->script->actor);
    return 1;
}

static int sys_act_for(lua_State *L) {
    mw_vm_of(L)->script->actor = (uint32_t)luaL_checkinteger(L, 1);
    return 0;
}

const luaL_Reg mw_sys_transactions[] = {
    {"begin", sys_begin},
    {"finish", sys_finish},
    {"touched", sys_touched},
    {"set_denial", sys_set_denial},
    {"find_denial", sys_find_denial},
    {"actor", sys_actor},
    {"act_for", sys_act_for},
    {NULL, NULL},
};
