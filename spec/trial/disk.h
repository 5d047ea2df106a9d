/* A disk that can lose power: it remembers how to undo each write to a database that has not been synced. */
#pragma once

#include <lauxlib.h>

/* Makes it SQLite's default. */
void disk_install(void);

/* kill(cuts_power) ends every database that is open, so that nothing more of it reaches the disk. With `cuts_power`, it
 * also undoes all that was not synced, and returns how many writes that was. */
extern const luaL_Reg disk_functions[];
