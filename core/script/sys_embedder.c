/* `moonwire.sys.embedder`: the game that embeds the node. */
#include "script/libraries.h"
#include "script/plain.h"

static int sys_set_notices(lua_State *L) {
    mw_state_of(L)->has_notices = lua_toboolean(L, 1);
    return 0;
}

/* (number, arguments). The game's function runs in the game's own locale. */
static int sys_call(lua_State *L) {
    const mw_script *script = mw_script_of(L);
    mw_buf *out = mw_scratch_encoder(L).out;
    size_t number = (size_t)mw_check_unsigned(L, 1, SIZE_MAX);
    mw_bytes arguments = mw_check_bytes(L, 2);
    mw_locale *own = mw_locale_use(script->runtime.host_locale);
    bool ok = script->embedder.call(script->embedder.context, number, arguments, out);
    mw_locale_use(own);
    lua_pushboolean(L, ok);
    mw_push_bytes(L, out->failed ? mw_bytes_of("") : mw_buf_bytes(out));
    return 2;
}

const luaL_Reg mw_sys_embedder[] = {{"set_notices", sys_set_notices}, {"call", sys_call}, {NULL, NULL}};
