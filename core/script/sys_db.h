#pragma once

#include "script/script.h"

/* Raises the database's last failure, after resetting the statement, which may be NULL. */
int mw_raise_db_failure(lua_State *L, sqlite3_stmt *statement);
