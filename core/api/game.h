/* How the functions of moonwire.h fail, and how they call lua/moonwire/node/game.lua. */
#pragma once

#include "api/node.h"

/* Leaves the message for mw_error, and returns `result`. */
mw_result mw_fail(mw_node *node, mw_result result, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Likewise for MW_NO_MEMORY, MW_MALFORMED and MW_BUSY, which have one message each. The node may be NULL. */
mw_result mw_fail_plainly(mw_node *node, mw_result result);

/* Only a call that reads may be made from inside one of the game's functions. */
typedef enum { MW_ACTS, MW_READS } mw_call_kind;

/* Calls the Lua function of this name, and takes the arguments. That returns its result, or else nil and a message,
 * which becomes MW_NOT_FOUND. `out` may be NULL. */
mw_result mw_game_call(mw_node *node, const char *name, mw_call_kind kind, mw_value **arguments, size_t count,
                       mw_value **out);
/* Likewise, for a result that is an integer. */
mw_result mw_game_call_for_number(mw_node *node, const char *name, mw_call_kind kind, mw_value **arguments,
                                  size_t count, uint64_t *out);

/* Stands for both `arguments` and `count`. */
#define MW_ARGUMENTS(...) (mw_value *[]){__VA_ARGS__}, sizeof((mw_value *[]){__VA_ARGS__}) / sizeof(mw_value *)
