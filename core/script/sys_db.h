#pragma once

#include "script/script.h"

/* Returns the node's database, or raises if none is open. */
mw_db *mw_check_db(lua_State *L);
/* Raises the database's last failure, after resetting the statement, which may be NULL. */
int mw_raise_db_failure(lua_State *L, sqlite3_stmt *statement);
