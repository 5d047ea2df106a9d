/* A node, as moonwire.h has it: a core, and what the game has given it or is still to be given. */
#pragma once

#include "api/core.h"

typedef struct {
    mw_game_fn function;
    void *user;
} mw_game_function;

struct mw_node {
    mw_core *core; /* the one that every call acts on */

    /* A client that reconnects by itself does that with a new core. See reconnect.h. */
    bool reconnects, is_reconnecting;
    mw_core *candidate, *retired;
    uint64_t retired_until_ns;

    mw_buf error;
    mw_value *events; /* a list of those that the trusted VM last handed over */
    size_t next_event;
    MW_VEC(mw_game_function) functions;
    bool in_game_function;
};

/* Makes a core whose mods call this node's functions. Returns NULL if memory runs out. */
mw_core *mw_node_new_core(mw_node *node);
/* Calls an entry of the trusted VM with plain values. `out` gets its results, or after MW_FAILED the error's text. */
mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out);
/* Connects two nodes in memory. False means out of memory. */
bool mw_node_pair(mw_node *server, mw_node *client, uint64_t latency_ns);
