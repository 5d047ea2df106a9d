/* What a server keeps for each player once some message is predicted. input_buffer.h and stamps.h work on it. */
#pragma once

#include "server/reserved_ids.h"
#include "sync/steering.h"

typedef struct {
    mw_message *message;
    uint64_t lane; /* of an input */
    mw_cell fields, stamp;
    double arrived_s; /* real time */
    uint64_t after;   /* the number of the input that must run before this request, or the other way round */
} mw_buffered;

typedef MW_VEC(mw_buffered) mw_buffered_list;

typedef struct mw_input_buffer {
    mw_steering steering;
    mw_reserved_ids ids;
    mw_buffered_list inputs, requests;
    uint32_t credit;                               /* rounds that may still run */
    uint32_t least_backlog, earlier_least_backlog; /* in rounds: of this half second, and of the one before */
    uint32_t mod;                                  /* the slot of the last input's mod */
    double input_sent_s, request_sent_s;           /* when the last of each counts as sent; see stamps.h */
} mw_input_buffer;

/* Reserves a new block of ids for the player's predicted spawns, and has the next report tell them of it reliably. */
static inline void mw_input_buffer_grant_ids(mw_input_buffer *buffer, mw_world *world) {
    mw_reserved_ids_grant(&buffer->ids, world);
    buffer->steering.progress.first_reserved_id = buffer->ids.current.first;
    buffer->steering.needs_batch = true;
}
