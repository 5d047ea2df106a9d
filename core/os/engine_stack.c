#include "os/engine_stack.h"

#ifdef __wasm__
#include <lstate.h> /* Lua's interface does not give the count, but this build always has the pinned source */
#endif

#ifdef _WIN32
#include <windows.h>
#endif

size_t mw_stack_left_bytes(void) {
#ifdef _WIN32
    ULONG_PTR lowest, highest, here = (ULONG_PTR)__builtin_frame_address(0);
    GetCurrentThreadStackLimits(&lowest, &highest);
    return here - lowest;
#else
    return SIZE_MAX;
#endif
}

int mw_engine_stack_calls(const lua_State *L) {
#ifdef __wasm__
    return L ? (int)getCcalls(L) : 0;
#else
    (void)L;
    return 0;
#endif
}
