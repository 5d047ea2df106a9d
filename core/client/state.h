/* What a client keeps besides the node's own state. */
#pragma once

#include "client/clock.h"
#include "script/script.h"
#include "wire/datagram.h"

/* A request that the server has not answered yet. */
typedef struct {
    const mw_message *message;
    mw_instance_id sender;
    int64_t token; /* by which the sender's sandbox finds who is waiting */
} mw_pending;

typedef struct {
    mw_side side;
    mw_script *script;
    uint64_t ticks; /* that have run */
    mw_follower server_time;
    mw_delay delay;

    /* The server answers in order, so answers carry no number. */
    MW_VEC(mw_pending) pending;
    size_t answered;   /* how many at the start of `pending` are done */
    size_t unanswered; /* the rest, and those whose transaction has not committed yet */

    mw_ack ack;              /* of the server's unreliable packets */
    uint32_t unacknowledged; /* packets with items since the last acknowledgement */
    uint32_t quiet_ticks;    /* since the last such packet */
    bool ack_urgent;         /* the server should hear at the next tick, as after a loss */
    mw_buf scratch;
    mw_buf events; /* of the packet that is being read */
} mw_client;
