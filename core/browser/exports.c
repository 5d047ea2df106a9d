/* What client/node.js calls besides moonwire.h. lua/moonwire/node/browser/init.lua describes each. */
#include <emscripten.h>

#include "api/game.h"

EMSCRIPTEN_KEEPALIVE mw_result mw_browser_start(mw_node *node) {
    return mw_game_call(node, "browser_start", MW_ACTS, NULL, 0, NULL);
}

EMSCRIPTEN_KEEPALIVE mw_result mw_browser_rows(mw_node *node, mw_value *rows) {
    return mw_game_call(node, "browser_rows", MW_ACTS, MW_ARGUMENTS(rows), NULL);
}

EMSCRIPTEN_KEEPALIVE mw_result mw_browser_changes(mw_node *node, mw_value **changes) {
    return mw_game_call(node, "browser_changes", MW_ACTS, NULL, 0, changes);
}

EMSCRIPTEN_KEEPALIVE mw_result mw_browser_stay(mw_node *node, const char *why) {
    return mw_game_call(node, "browser_stay", MW_ACTS, MW_ARGUMENTS(mw_new_string(why)), NULL);
}
