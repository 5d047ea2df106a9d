/* A track is the recent history of one field of one entity, from which its value at any moment can be read.
 *
 * A client has tracks of the fields that it draws, to smooth them. A server whose mods rewind has tracks of the stream
 * fields that are changing. Both fill them from the same samples and read them with the same function, which is why the
 * server can tell what a player was drawing. Times are the server's tick times. */
#pragma once

#include "base/vec.h"
#include "wire/numbers.h"
#include "world/entity.h"

/* A field is drawn this many of its periods in the past, so that one sample may be lost; and a margin on top. */
#define MW_PERIODS_BEHIND 2
#define MW_LEAST_MARGIN_S 0.02

typedef struct {
    double time_s;
    mw_cell value;
} mw_track_point;

/* A difference between what is drawn and the field's value, which fades from `since_s` on, by the client's own clock.
 */
typedef struct {
    mw_numbers size;
    double since_s;
} mw_offset;

/* How a client is drawing a track; see client/smoothing.h. */
typedef struct {
    bool is_predicted;                /* it draws the field's present value, and not its history */
    mw_offset step;                   /* what is left to draw of the last predicted move */
    mw_offset correction;             /* likewise, of the last wrong guess */
    double resumed_s;                 /* the server's time when its last prediction was confirmed */
    double frame_s, previous_frame_s; /* the last two moments at which it was drawn */
} mw_easing;

typedef struct mw_track {
    struct mw_track *next; /* of the same entity */
    const mw_entity *entity;
    const mw_field *field;
    double period_s;               /* between two of its samples */
    MW_VEC(mw_track_point) points; /* oldest first */
    mw_easing easing;
} mw_track;

/* `tracks` is the world's map from an entity's id to the first of its tracks. */

/* Returns NULL if there is none. A track outlives a change of layout that keeps its field's name and type. */
mw_track *mw_track_find(const mw_map *tracks, const mw_entity *entity, uint32_t field);
/* Makes an empty one, for a field that has none. NULL means out of memory. */
mw_track *mw_track_create(mw_map *tracks, const mw_entity *entity, uint32_t field, uint32_t tick_hz);
/* Records a value, unless it is the last one again, and forgets what is too old to be read. Without memory for it, the
 * track is emptied. */
void mw_track_add(mw_track *track, double time_s, mw_bytes value);
void mw_track_clear(mw_track *track);

/* These two need a track that is not empty. Before its first point and after its last, it stands still. */

/* The last value that it had at or before this time. */
mw_bytes mw_track_value(const mw_track *track, double time_s);
/* The interpolated value, of a field whose type has axes. False if it is nil. */
bool mw_track_interpolate(const mw_track *track, double time_s, mw_numbers *numbers);

/* Frees the tracks of each entity none of which has a point after this time. */
void mw_tracks_expire(mw_map *tracks, double time_s);
/* Frees one entity's tracks. */
void mw_tracks_drop(mw_map *tracks, const mw_entity *entity);
