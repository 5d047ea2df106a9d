/* A node: the state, its scripts and the tick that orders them. */
#ifndef MW_NODE_NODE_H
#define MW_NODE_NODE_H

#include "moonwire.h"
#include "node/clock.h"
#include "script/script.h"

struct mw_node {
    mw_state state;
    mw_script *script;
    mw_ticker ticker;
    uint64_t ticks;
    uint64_t first_update_ns;
    bool updated, in_game_function;

    /* On a client */
    mw_follower server_time;
    mw_delay delay;
    mw_ack ack;
    uint32_t unacknowledged, quiet_ticks; /* packets with items; ticks since the last */
    bool ack_urgent;
    mw_buf scratch, events;
};

#define MW_NO_BYTES ((mw_bytes){0})

/* For a zeroed node, which must be closed even if this fails. */
bool mw_node_open(mw_node *node);
void mw_node_close(mw_node *node);
/* Calls an entry of the trusted VM with plain values. `out` gets its results, or after MW_FAILED the error's text. */
mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out);
/* False means out of memory. */
bool mw_node_pair(mw_node *server, mw_node *client, uint64_t latency_ns);

/* mw_script_notify, then settling. */
void mw_node_notify(mw_node *node, const char *entry, int64_t number, mw_bytes first, mw_bytes second);
/* Has the trusted VM save. If that VM is exhausted, every connection ends instead, and nothing unsaved leaves. */
void mw_node_commit(mw_node *node);

/* Reads the body of a frame that goes either way; false for any other. */
bool mw_node_read_common(mw_node *node, mw_peer *peer, mw_frame frame, mw_reader *reader);

/* Reads a message's id. One that is unknown gives NULL, and fails the reader. */
const mw_message *mw_node_read_message(const mw_node *node, mw_reader *reader);

/* Each role reads what arrives, failing the reader if it is malformed, and has its own step after the poll. */
void mw_server_read(mw_node *node, mw_peer *peer, mw_channel channel, mw_reader *reader);
void mw_server_step(mw_node *node, uint32_t ticks);
void mw_client_read(mw_node *node, mw_peer *peer, mw_channel channel, mw_reader *reader);
void mw_client_step(mw_node *node, uint32_t ticks);

#endif
