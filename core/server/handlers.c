#include "server/handlers.h"

#include "script/callback.h"
#include "script/messages.h"
#include "server/libraries.h"

/* Takes a handler's results, from `first` up. Returns the index of a denial among them, or else encodes the reply. */
static int encode_reply(lua_State *L, const mw_message *message, int first) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int denial = mw_find_denial(L, first);
    if (denial) return denial;
    lua_settop(L, first + 1);
    if (!lua_toboolean(L, first) && (lua_isboolean(L, first) || lua_toboolean(L, first + 1))) {
        mw_raise(L, "bad reply: to refuse, return mw.deny(reason) and not %s",
                 lua_isboolean(L, first) ? "false" : "nil and a message");
    }
    mw_buf *reply = &mw_server_of(L)->reply;
    mw_buf_clear(reply);
    if (message->reply) mw_write_raw(reply, mw_encode_fields(L, message, true, first));
    if (reply->failed) mw_raise_no_memory(L);
    return 0;
}

/* (message, function, player, fields, down). The reply is encoded inside the transaction, so that one which does not
 * fit undoes it. Returns a denial, or nothing. */
static int call_and_encode(lua_State *L) {
    lua_call(L, 3, LUA_MULTRET);
    int denial = encode_reply(L, lua_touserdata(L, 1), 2);
    lua_settop(L, denial);
    return denial != 0;
}

int mw_handler_run(lua_State *L, const mw_message *message, mw_push_arguments_fn *push_arguments, void *context) {
    const mw_instance *mod = mw_instance_of(L);
    mw_handler handler = message->id < mod->handlers.capacity ? mod->handlers.items[message->id] : (mw_handler){0};
    int base = lua_gettop(L) + 1;
    mw_error_code failure = MW_ERROR_OTHER;
    if (handler.cost) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, handler.error_handler);
        lua_pushcfunction(L, call_and_encode);
        lua_pushlightuserdata(L, (void *)message);
        lua_rawgeti(L, LUA_REGISTRYINDEX, handler.function);
        push_arguments(L, context);
        failure = mw_callback_run(L, base, handler.cost, 1, true);
        if (!failure && lua_gettop(L) == base) return 0;
    } else {
        lua_pushnil(L);
    }
    mw_vm_push_entry(L, !failure ? "denied" : handler.cost ? "failed" : "unhandled");
    lua_pushinteger(L, message->id);
    lua_pushvalue(L, -3);
    lua_pushstring(L, mw_error_name(failure));
    lua_call(L, 3, 2);
    return 2;
}

static void push_own_arguments(lua_State *L, void *context) {
    (void)context;
    for (int index = 2; index <= 4; index++) lua_pushvalue(L, index);
}

static int sys_run_handler(lua_State *L) {
    lua_settop(L, 4);
    return mw_handler_run(L, mw_check_message(L, 1), push_own_arguments, NULL);
}

static int sys_check_reply(lua_State *L) {
    lua_pushboolean(L, !encode_reply(L, mw_check_message(L, 1), 2));
    return 1;
}

/* Keeps the value on top under `*ref`, which is 0 at first. */
static void keep(lua_State *L, int *ref) {
    if (*ref) lua_rawseti(L, LUA_REGISTRYINDEX, *ref);
    else *ref = luaL_ref(L, LUA_REGISTRYINDEX);
}

/* (message, label, owner, error_handler, function) */
static int sys_set_handler(lua_State *L) {
    mw_instance *mod = mw_instance_of(L);
    size_t id = mw_check_message(L, 1)->id;
    if (!MW_RESERVE(mod->handlers, id + 1)) mw_raise_no_memory(L);
    mw_handler *handler = &mod->handlers.items[id];
    keep(L, &handler->function);
    keep(L, &handler->error_handler);
    handler->cost = mw_cost_of(L, 2, 3);
    return 0;
}

const luaL_Reg mw_sys_handlers[] = {
    {"set_handler", sys_set_handler}, {"run_handler", sys_run_handler}, {"check_reply", sys_check_reply}, {NULL, NULL}};
