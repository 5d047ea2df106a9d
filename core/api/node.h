/* A node: its state, its scripts, its two possible sides, and the update that drives them. */
#pragma once

#include "base/ticker.h"
#include "moonwire.h"
#include "script/script.h"

typedef struct {
    mw_game_fn function;
    void *user;
} mw_game_function;

struct mw_node {
    mw_state state;
    mw_script script;
    mw_ticker ticker;
    uint64_t disk_poll_ns; /* the wait before the next look at the writer; it doubles until the next tick */
    uint64_t first_update_ns;
    bool updated;

    /* For moonwire.h */
    mw_buf error;
    mw_value *events; /* a list of those that the trusted VM last handed over */
    size_t next_event;
    MW_VEC(mw_game_function) functions;
    bool in_game_function;
};

/* Calls an entry of the trusted VM with plain values. `out` gets its results, or after MW_FAILED the error's text. */
mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out);
/* Connects two nodes in memory. False means out of memory. */
bool mw_node_pair(mw_node *server, mw_node *client, uint64_t latency_ns);
