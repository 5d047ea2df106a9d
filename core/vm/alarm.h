/* Lets a script run at full speed and still be stopped, with no signal and no hook. A hook makes Lua three times
 * slower.
 *
 * A thread raises a flag every few milliseconds, and packaging/lua_changes.cmake makes the interpreter look at it
 * wherever it would notice a hook that a signal handler had set. The thread touches no Lua state. It sleeps for as long
 * as the flag stays raised, so it costs an idle process nothing. There is one for the whole process. */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* From now on, any Lua that is running calls `answer` every few milliseconds. That must not raise or allocate.
 * Returns false if that cannot be: there is no thread for it, or this build is for browsers.
 */
bool mw_alarm_start(void (*answer)(lua_State *L));
