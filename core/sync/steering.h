/* Tells a client how far its predicted inputs have got, together with the state that they made.
 *
 * A client reruns every input after the last that the server reports as run, so the report and the state must never
 * arrive apart. Reliable fields are safe, because each batch carries a report, and a report in a packet counts only
 * once every earlier batch has arrived. Samples are not: they are taken at each field's own rate, and lost one by one.
 *
 * So when a player's inputs write a family's stream fields, that player *steers* the family. They are then sent none of
 * its samples. Instead each report holds the current stream fields of the members that have changed within the last
 * second, and the last report to hold a member is sent reliably. A second after the last such write the family is
 * sent reliably once, and its samples resume. */
#pragma once

#include "sync/state.h"
#include "wire/prediction.h"

typedef struct {
    uint64_t root_id;
    uint64_t written_tick; /* the last tick that was sent before an input wrote to it */
} mw_steered;

typedef struct mw_steering {
    mw_progress progress; /* the server keeps this up to date */
    MW_VEC(mw_steered) families;
    uint64_t until_tick;     /* reports are sent at each tick until this one; 0 while none are */
    uint32_t changing_ticks; /* for which the peer has been fetching the rules that the server runs */
    bool needs_batch;        /* one must be sent reliably */
} mw_steering;

/* The peer's progress has changed, so reports are to be sent for a second more. */
void mw_steering_wake(const mw_sync *sync, mw_steering *steering);
/* At each tick: says whether the peer is fetching a new build of the mod whose inputs it sends. The server runs a
 * reloaded handler a round trip or more before the client has it. */
void mw_steering_follow_rules(const mw_sync *sync, mw_steering *steering, bool is_fetching);
/* One of the peer's inputs has written a stream field of the entity. */
void mw_steering_take(const mw_sync *sync, mw_replica *replica, const mw_entity *entity);
/* Whether its inputs have written to the entity's family within its last round trip. It is then drawing that family in
 * the present, and not from samples. */
bool mw_steering_is_ahead(const mw_sync *sync, const mw_replica *replica, const mw_entity *entity);
/* Before the peer's batch: ends the steering that has run out. */
void mw_steering_expire(const mw_sync *sync, mw_replica *replica);
/* Replaces what is in `out` with a progress report. */
void mw_steering_report(const mw_sync *sync, const mw_replica *replica, mw_buf *out);
