/* What a client keeps besides the node's own state. */
#pragma once

#include "audio/capture.h"
#include "audio/mixer.h"
#include "client/clock.h"
#include "client/predictor.h"
#include "script/script.h"
#include "wire/datagram.h"

/* A request that the server has not answered yet. */
typedef struct {
    const mw_message *message;
    mw_instance_id sender;
    int64_t token;       /* by which the sender's sandbox finds who is waiting */
    mw_cell fields;      /* kept in case it must be sent to another host */
    mw_cell stamp;       /* or empty */
    uint64_t after;      /* the last predicted input that was sent before it */
    uint64_t prediction; /* its serial, or 0 */
    bool is_repeat;      /* its sender has had an answer already, and gets no other */
} mw_pending;

/* Whose turn it is, for one lane of a predicted input; see predicted_inputs.h. */
typedef struct {
    const mw_message *message;
    uint64_t lane;
    uint64_t used_tick; /* the last of the client's `elapsed_ticks` for which one was sent */
    bool is_holding;
    mw_cell held;
} mw_input_pace;

typedef struct {
    mw_side side;
    mw_script *script;
    uint64_t ticks;               /* that its scripts have run */
    uint64_t elapsed_ticks;       /* likewise, with those for which they were idle */
    uint64_t ticks_before_update; /* that count, before the last update that had a tick */
    mw_follower server_time;
    mw_delay delay;

    /* The server answers in order, so answers carry no number. */
    MW_VEC(mw_pending) pending;
    size_t answered;      /* how many at the start of `pending` are done */
    size_t sent;          /* how many at its start have left, by this connection */
    size_t unanswered;    /* those that are not done, and those whose transaction has not committed yet */
    size_t pending_bytes; /* of the fields of those that are not done */
    mw_inputs inputs;

    mw_smoothing smoothing;
    mw_predictor predictor;
    MW_VEC(mw_input_pace) paces;
    bool has_new_predicted_input; /* since the last packet */

    /* When the connection is lost, the trusted VM may look for the game's next host. */
    bool is_following;           /* it is looking, so requests wait instead of being denied `offline` */
    size_t interrupted;          /* how many of the oldest requests may or may not have run, and are to be denied */
    bool has_old_roster;         /* the next batch comes from a new connection, and lists who is online */
    MW_VEC(mw_pending) releases; /* the last holds whose release was answered, which a standby may not have heard of */

    mw_ack ack;              /* of the server's unreliable packets */
    uint32_t unacknowledged; /* packets with items since the last acknowledgement */
    uint32_t quiet_ticks;    /* since the last such packet */
    bool ack_urgent;         /* the server should hear at the next tick, as after a loss */
    mw_buf scratch;
    mw_buf events; /* of the packet that is being read */

    mw_capture capture;
    mw_mixer mixer;
    uint32_t voice_peer; /* the id of the connection that last became ready; frames are sent on no other */
    bool is_own_speech_announced;
    bool has_codec; /* libopus has been found */
} mw_client;

static inline mw_client *mw_client_of(const mw_script *script) {
    return (mw_client *)script->sides[MW_CLIENT];
}
