/* `moonwire.sys.vms`: copies a mod's kept tables from its old VM to its new one. A table that is reached twice is
 * copied once, so sharing and cycles come through as they were. Nothing in the old VM changes, since the reload may yet
 * fail. */
#include "script/frozen.h"
#include "script/handle.h"
#include "script/kept_bytes.h"
#include "script/libraries.h"
#include "script/phrase.h"
#include "script/script.h"
#include "script/vector.h"

#define SLOTS 8
#define COPIES 1 /* the index, in the new VM, of a table from each old table's address to its copy */

typedef struct {
    lua_State *from, *to;
    int current; /* the index in `from` of the table that is being copied. Those that wait their turn lie below it */
    bool has_functions;
} copier;

static int sys_offer_kept(lua_State *L) {
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &mw_kept_key);
    return 0;
}

/* An empty table with room for what the one on top of `from` holds. */
static void create_like(const copier *job) {
    int count = 0, items = (int)lua_rawlen(job->from, -1);
    for (lua_pushnil(job->from); lua_next(job->from, -2); lua_pop(job->from, 1)) count++;
    if (items > count) items = 0;
    lua_createtable(job->to, items, count - items);
}

/* A table that is new comes out empty, and is filled later. So no nesting is too deep. */
static void push_table(copier *job, int index) {
    if (!lua_checkstack(job->from, SLOTS)) mw_raise(job->to, "the kept tables hold too many tables to carry over");
    bool is_vector = mw_is_vector(job->from, index);
    mw_thaw(job->from, index);
    const void *address = lua_topointer(job->from, -1);
    if (lua_rawgetp(job->to, COPIES, address) == LUA_TTABLE) {
        lua_pop(job->from, 1);
        return;
    }
    lua_pop(job->to, 1);
    create_like(job);
    if (is_vector) mw_vector_mark(job->to, false);
    lua_pushvalue(job->to, -1);
    lua_rawsetp(job->to, COPIES, address);
    lua_insert(job->from, job->current++);
}

/* Takes the value at a negative index of `from`. [-0, +1] in `to` */
static void push_copy(copier *job, int index) {
    int type = lua_type(job->from, index);
    const mw_handle *handle = type == LUA_TUSERDATA ? mw_handle_test(job->from, index) : NULL;
    if (type == LUA_TSTRING) mw_push_bytes(job->to, mw_check_bytes(job->from, index));
    else if (lua_isinteger(job->from, index)) lua_pushinteger(job->to, lua_tointeger(job->from, index));
    else if (type == LUA_TNUMBER) lua_pushnumber(job->to, lua_tonumber(job->from, index));
    else if (type == LUA_TBOOLEAN) lua_pushboolean(job->to, lua_toboolean(job->from, index));
    else if (type == LUA_TTABLE) push_table(job, index);
    else if (handle) mw_handle_push(job->to, handle->tag, handle->id);
    else {
        lua_pushcfunction(job->to, mw_kept_placeholder);
        job->has_functions = true;
    }
}

/* (job), with the root on top of `from` */
static int copy_all(lua_State *L) {
    copier *job = lua_touserdata(L, 1);
    lua_newtable(L);
    lua_replace(L, COPIES);
    int bottom = job->current = lua_gettop(job->from);
    push_copy(job, -1);
    for (lua_pop(job->from, 1); lua_gettop(job->from) >= bottom; lua_pop(job->from, 1), lua_pop(L, 1)) {
        job->current = lua_gettop(job->from);
        lua_rawgetp(L, COPIES, lua_topointer(job->from, -1));
        for (lua_pushnil(job->from); lua_next(job->from, job->current); lua_pop(job->from, 1)) {
            push_copy(job, -2);
            push_copy(job, -1);
            lua_rawset(L, -3);
        }
        mw_phrase_restore(L);
    }
    return 1;
}

/* (bytes). With them, the old generation was on another host. */
static int sys_take_kept(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) {
        lua_pushboolean(L, mw_kept_decode(L, mw_check_bytes(L, 1)));
        return 2;
    }
    const mw_instance *old = mw_script_of(L)->parked[mw_instance_of(L)->id.slot];
    if (!old || !lua_checkstack(old->vm.L, SLOTS)) mw_raise(L, "there is no generation to inherit from");
    copier job = {old->vm.L, L};
    int top = lua_gettop(old->vm.L);
    lua_rawgetp(old->vm.L, LUA_REGISTRYINDEX, &mw_kept_key);
    lua_pushcfunction(L, copy_all);
    lua_pushlightuserdata(L, &job);
    int status = lua_pcall(L, 1, 1, 0);
    lua_settop(old->vm.L, top);
    if (status != LUA_OK) return lua_error(L);
    lua_pushboolean(L, job.has_functions);
    return 2;
}

const luaL_Reg mw_sys_kept[] = {{"offer_kept", sys_offer_kept}, {"take_kept", sys_take_kept}, {NULL, NULL}};
