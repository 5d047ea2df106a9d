#include "os/engine_stack.h"

#ifdef __wasm__
#include <lstate.h> /* Lua's interface does not give the count, but this build always has the pinned source */
#endif

int mw_engine_stack_calls(const lua_State *L) {
#ifdef __wasm__
    return L ? (int)getCcalls(L) : 0;
#else
    (void)L;
    return 0;
#endif
}
