/* The latest input for each message and entity, oldest first. A client keeps those that the server has
 * not acknowledged; a server, those that wait for their rate. A zeroed one is empty. */
#pragma once

#include "base/vec.h"
#include "wire/catalog.h"

typedef struct {
    uint64_t serial;
    mw_message *message;
    uint64_t subject;
    mw_cell fields;
} mw_waiting_input;

typedef struct {
    MW_VEC(mw_waiting_input) waiting;
    uint64_t serial; /* of the last one that was put */
    bool news;       /* the other end has yet to hear of it */
} mw_inputs;

/* Replaces any input for the same message and subject. False when memory or MW_MAX_INPUTS runs out. */
bool mw_inputs_put(mw_inputs *inputs, uint64_t serial, mw_message *message, mw_bytes fields);
/* Takes one out; the caller frees its fields. */
mw_waiting_input mw_inputs_take(mw_inputs *inputs, size_t index);
/* Forgets those up to this serial. */
void mw_inputs_forget(mw_inputs *inputs, uint64_t serial);
void mw_inputs_free(mw_inputs *inputs);
