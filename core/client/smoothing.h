/* What a client draws, as against what its world holds.
 *
 * A field that the server changes is drawn from its track (world/track.h), a little in the past. The delay is two of
 * the field's periods and a margin, which follows how late packets have been. A field that this client's predictions
 * change is drawn in the present. Two offsets hide its jumps, and fade: one spreads each predicted move over a tick,
 * and the other eases a correction. */
#pragma once

#include "script/state.h"
#include "wire/prediction.h"
#include "world/track.h"

/* Zero it, then set `state`. */
typedef struct {
    mw_state *state;
    double lateness_s, deviation_s; /* running means, of packets against the least delayed */
    double extra_margin_s;          /* above MW_LEAST_MARGIN_S */
    double slewed_at_s;             /* the real time when that was last adjusted */
    double newest_s;                /* the server's time in the newest state that has arrived */
    bool has_drawn;
    double drawn_s, drawn_at_s; /* the last smoothed read: the server's time that it drew, and the real time */
    mw_ids teleported;          /* by the changes in the journal */
} mw_smoothing;

/* An unreliable packet has arrived, which left the server at this time. */
void mw_smoothing_measure(mw_smoothing *self, double sent_s);
/* Adds to the tracks the server's state of this time, which the journal holds from `mark` on. */
void mw_smoothing_record(mw_smoothing *self, size_t mark, double time_s);
/* What the journal changes of this entity is to show at once. */
void mw_smoothing_teleport(mw_smoothing *self, const mw_entity *entity);
/* Before a commit: starts the offsets for what the journal has changed of predicted fields, as moves or as corrections.
 */
void mw_smoothing_ease(mw_smoothing *self, bool is_move);

/* The value to draw, of a field whose type has axes. False if that is simply the value that the field has. */
bool mw_smoothing_draw(mw_smoothing *self, const mw_entity *entity, uint32_t field, mw_numbers *drawn);
/* Whether anything has been drawn smoothed lately. */
bool mw_smoothing_is_used(const mw_smoothing *self);
/* The stamp for a message that is sent now. */
mw_stamp mw_smoothing_stamp(mw_smoothing *self);
