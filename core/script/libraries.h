/* The C functions of the `moonwire.sys` modules that both sides have. boot.c says which module each array joins. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg mw_sys_bindings[], mw_sys_budget[], mw_sys_budget_limits[], mw_sys_calls[], mw_sys_catalog[],
    mw_sys_connection[], mw_sys_db[], mw_sys_embedder[], mw_sys_entity_methods[], mw_sys_fs[], mw_sys_generations[],
    mw_sys_json[], mw_sys_kept[], mw_sys_messages[], mw_sys_migrate[], mw_sys_network[], mw_sys_pages[], mw_sys_plain[],
    mw_sys_queries[], mw_sys_rooms[], mw_sys_rooms_trusted[], mw_sys_roster[], mw_sys_rows[], mw_sys_tick[],
    mw_sys_time[], mw_sys_transaction[], mw_sys_world[], mw_sys_zstd[], mw_sys_zstd_compression[];
