/* A client's part of `moonwire.sys.sync`: what it draws, and how well it has predicted. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg mw_sys_drawing[];
