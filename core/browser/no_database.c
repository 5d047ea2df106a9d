/* Stands in for core/store, since SQLite would be a third of the download. A client needs a database only for mw.store,
 * which in a browser is lua/moonwire/node/browser. So none is ever open, and there is nothing for these to do. */
#include "script/libraries.h"
#include "store/db.h"

static int sys_commit(lua_State *L) {
    (void)L;
    return 0;
}

const luaL_Reg mw_sys_db[] = {{"commit", sys_commit}, {NULL, NULL}}, mw_sys_pages[] = {{NULL, NULL}};

void mw_db_finish(mw_db *db, int depth, bool keep) {
    (void)db, (void)depth, (void)keep;
}

void mw_db_close(mw_db *db) {
    (void)db;
}

bool mw_db_fail_for_memory(mw_db *db) {
    (void)db;
    return false;
}
