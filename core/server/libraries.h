/* The C functions that only a server adds to the `moonwire.sys` modules. server.c says which module each array joins.
 */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg mw_sys_disk[], mw_sys_events[], mw_sys_handlers[], mw_sys_history[], mw_sys_housekeeping[],
    mw_sys_early_answers[], mw_sys_http[], mw_sys_interest[], mw_sys_listener[], mw_sys_players[], mw_sys_accounts[],
    mw_sys_recording[], mw_sys_seats[], mw_sys_shipping[], mw_sys_routes[], mw_sys_routes_trusted[],
    mw_sys_voice_seats[];
