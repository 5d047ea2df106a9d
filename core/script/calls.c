#include "script/calls.h"

#include "script/libraries.h"
#include "script/plain.h"

typedef struct {
    const char *entry;
    mw_bytes arguments;
    mw_buf *out;
} call;

static void run_call(lua_State *L, void *context) {
    const call *work = context;
    mw_vm_push_entry(L, work->entry);
    lua_call(L, mw_decode_stack(L, work->arguments), LUA_MULTRET);
    mw_buf_clear(work->out);
    mw_encode_stack(L, 1, "result", work->out);
}

mw_error_code mw_script_call(mw_instance *instance, const char *entry, mw_bytes arguments, mw_buf *out) {
    return mw_script_run(instance, run_call, &(call){entry, arguments, out}, out);
}

/* (slot, entry, ...) */
static int sys_call(lua_State *L) {
    mw_script *script = mw_script_of(L);
    mw_instance *target = script->instances[mw_check_slot(L, 1)];
    const char *entry = luaL_checkstring(L, 2);
    if (!target) mw_raise(L, "that mod is not running");

    mw_buf *buffer = &script->scratch;
    mw_buf_clear(buffer);
    mw_encode_stack(L, 3, "argument", buffer);
    if (!mw_script_call(target, entry, mw_buf_bytes(buffer), buffer)) return mw_decode_stack(L, mw_buf_bytes(buffer));
    mw_push_bytes(L, mw_buf_bytes(buffer));
    return lua_error(L);
}

const luaL_Reg mw_sys_calls[] = {{"call", sys_call}, {NULL, NULL}};
