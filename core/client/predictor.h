/* Runs the handlers of a client's predicted messages, ahead of the server. docs/internals/prediction.md explains the
 * whole.
 *
 * A handler first runs when its message is sent. Then, whenever state arrives, one commit takes back every guess,
 * applies that state, and reruns the messages that it does not yet reflect. Listeners hear only of the net change,
 * which after a right guess is none. */
#pragma once

#include "client/guesses.h"
#include "client/smoothing.h"
#include "script/script.h"

/* A message that the server has yet to confirm. */
typedef struct {
    uint64_t serial;         /* never 0, and never reused */
    uint64_t number;         /* among this connection's predicted inputs; 0 for a request */
    uint64_t request_number; /* among this connection's requests, once it has left */
    const mw_message *message;
    mw_cell fields, stamp;
    bool is_abandoned; /* its handler raised, and is not run again */
} mw_prediction;

/* Zero it, then set `script` and `smoothing`. */
typedef struct {
    mw_script *script;
    mw_smoothing *smoothing;
    MW_VEC(mw_prediction) predictions; /* in the order in which they were sent */
    mw_guesses guesses, taken_back;
    mw_progress progress; /* the server's latest */
    uint64_t last_serial, last_input;
    uint32_t used_ids;    /* of the block that the server has reserved */
    uint32_t generations; /* the script's count at the last rerun */
    bool is_stale;        /* a prediction has been dropped since then */
    uint64_t corrections;
    mw_buf stamp; /* of the message that is having its first run */
} mw_predictor;

void mw_predictor_free(mw_predictor *self);

/* Whether it can take another message; see MW_MAX_PREDICTIONS. */
bool mw_predictor_has_room(const mw_predictor *self);
/* Takes a message that is being sent, and runs its handler. The result is good until the next call of this module. NULL
 * means out of memory. No transaction may be open, and the caller settles. */
const mw_prediction *mw_predictor_add(mw_predictor *self, const mw_message *message, mw_bytes fields);
/* The request with this serial has left, as the connection's nth. */
void mw_predictor_number_request(mw_predictor *self, uint64_t serial, uint64_t number);
/* Drops a request's prediction, if it is still there. */
void mw_predictor_drop_request(mw_predictor *self, uint64_t serial);
/* Takes a report that came with state, and drops the inputs that have run. */
void mw_predictor_confirm(mw_predictor *self, mw_progress progress);
/* The connection is lost, and with it the inputs that were on their way. */
void mw_predictor_forget_inputs(mw_predictor *self);

/* These two go before and after state is applied. The second commits, unless there was nothing to do. */
void mw_predictor_take_back(mw_predictor *self);
void mw_predictor_rerun(mw_predictor *self);
/* Does both, if a prediction has been dropped or a mod reloaded since the last rerun. */
void mw_predictor_refresh(mw_predictor *self);
