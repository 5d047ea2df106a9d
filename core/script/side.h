/* What differs between a server and a client. core/server and core/client each fill this in, and the rest of the core
 * reaches them only through it. That is how a client can be linked without the server's code. */
#pragma once

#include <lauxlib.h>

#include "peer/peer.h"

/* C functions for a Lua module. Several libraries may add to one module; lua/types/sys describes each function. */
typedef struct {
    const char *module; /* NULL ends a list */
    const luaL_Reg *functions;
    bool trusted_only;
} mw_library;

enum { MW_CLIENT, MW_SERVER, MW_SIDE_COUNT };

/* The first member of each side's own state. */
typedef struct mw_side mw_side;
struct mw_side {
    const mw_library *libraries;
    /* Handles one authenticated packet, and fails the reader if it is malformed. */
    void (*receive)(mw_side *side, mw_peer *peer, mw_channel channel, mw_reader *reader);
    /* Called once in each update, after all that arrived was received. `ticks` are due, and may be 0. */
    void (*step)(mw_side *side, uint32_t ticks);
    /* May be NULL. Is offered each message that was held for a peer when one of its gates opens or shuts. The context
     * is the side.
     */
    mw_held_fn *release_held;
    /* May be NULL. The peer is about to be freed. */
    void (*forget)(mw_side *side, mw_peer *peer);
    void (*destroy)(mw_side *side);
};
