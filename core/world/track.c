#include "world/track.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define RELIABLE_HZ 20 /* how often a field that is not streamed is taken to change */
#define KEPT_S 1.0     /* of history, before the moment that is being drawn */

static double period_of(const mw_field *field, uint32_t tick_hz) {
    return 1 / fmin(field->stream_hz > 0 ? field->stream_hz : RELIABLE_HZ, tick_hz);
}

static bool is_same_field(const mw_field *a, const mw_field *b) {
    return a == b || (a->type == b->type && a->stream_hz == b->stream_hz && strcmp(a->name, b->name) == 0);
}

mw_track *mw_track_find(const mw_map *tracks, const mw_entity *entity, uint32_t field) {
    const mw_field *wanted = &entity->table->layout->fields[field];
    mw_track *track = mw_map_get(tracks, entity->id);
    if (track && track->entity != entity) return NULL;
    while (track && !is_same_field(track->field, wanted)) track = track->next;
    return track;
}

mw_track *mw_track_create(mw_map *tracks, const mw_entity *entity, uint32_t field, uint32_t tick_hz) {
    const mw_field *declared = &entity->table->layout->fields[field];
    /* On a client, the id may have belonged to an entity that left the view just now, and has yet to be freed. */
    const mw_track *old = mw_map_get(tracks, entity->id);
    if (old && old->entity != entity) mw_tracks_drop(tracks, old->entity);
    mw_track *first = mw_map_get(tracks, entity->id), *track = malloc(sizeof *track);
    if (track && mw_map_put(tracks, entity->id, track)) {
        *track = (mw_track){first, entity, declared, period_of(declared, tick_hz)};
        return track;
    }
    free(track);
    return NULL;
}

static void forget_oldest(mw_track *track, size_t count) {
    for (size_t i = 0; i < count; i++) mw_cell_free(&track->points.items[i].value);
    MW_SHIFT(track->points, count);
}

void mw_track_clear(mw_track *track) {
    forget_oldest(track, track->points.count);
}

static bool append(mw_track *track, double time_s, mw_bytes value) {
    mw_cell cell;
    if (!mw_cell_init(&cell, value)) return false;
    if (MW_PUSH(track->points, ((mw_track_point){time_s, cell}))) return true;
    mw_cell_free(&cell);
    return false;
}

/* The index of the last point at or before this time, or else of the first. */
static size_t find_point(const mw_track *track, double time_s) {
    size_t index = track->points.count - 1;
    while (index > 0 && track->points.items[index].time_s > time_s) index--;
    return index;
}

void mw_track_add(mw_track *track, double time_s, mw_bytes value) {
    double delay_s = MW_PERIODS_BEHIND * track->period_s + MW_LEAST_MARGIN_S;
    bool ok = true;
    if (track->points.count) {
        const mw_track_point *last = &track->points.items[track->points.count - 1];
        if (mw_bytes_equal(mw_cell_bytes(&last->value), value)) return;
        time_s = fmax(time_s, last->time_s);
        /* After a pause, the old value is held until just now. Otherwise the move would seem to have begun back then.
         */
        if (time_s - last->time_s > delay_s) ok = append(track, time_s - delay_s, mw_cell_bytes(&last->value));
    }
    if (!ok || !append(track, time_s, value)) {
        mw_track_clear(track);
        return;
    }
    size_t stale = 0;
    while (stale + 1 < track->points.count && (track->points.items[stale + 1].time_s < time_s - delay_s - KEPT_S ||
                                               track->points.count - stale > MW_MAX_TRACK_POINTS))
        stale++;
    forget_oldest(track, stale);
}

mw_bytes mw_track_value(const mw_track *track, double time_s) {
    return mw_cell_bytes(&track->points.items[find_point(track, time_s)].value);
}

bool mw_track_interpolate(const mw_track *track, double time_s, mw_numbers *numbers) {
    const mw_type *type = track->field->type;
    size_t index = find_point(track, time_s);
    const mw_track_point *from = &track->points.items[index], *to = from + 1;
    if (!mw_numbers_read(type, mw_cell_bytes(&from->value), numbers)) return false;
    mw_numbers later;
    if (index + 1 == track->points.count || time_s <= from->time_s ||
        !mw_numbers_read(type, mw_cell_bytes(&to->value), &later))
        return true;
    double fraction = (time_s - from->time_s) / (to->time_s - from->time_s);
    *numbers = mw_numbers_add(*numbers, mw_numbers_difference(type, *numbers, later), fraction);
    return true;
}

void mw_tracks_drop(mw_map *tracks, const mw_entity *entity) {
    mw_track *track = mw_map_get(tracks, entity->id);
    if (!track || track->entity != entity) return;
    for (mw_track *next; track; track = next) {
        next = track->next;
        mw_track_clear(track);
        free(track->points.items);
        free(track);
    }
    mw_map_remove(tracks, entity->id);
}

static bool has_point_after(const mw_track *track, double time_s) {
    while (track && !(track->points.count && track->points.items[track->points.count - 1].time_s > time_s))
        track = track->next;
    return track != NULL;
}

/* Dropping an entity's tracks may move another's into their slot of the map, which is therefore looked at again. */
void mw_tracks_expire(mw_map *tracks, double time_s) {
    size_t cursor = 0;
    for (const mw_track *first; (first = mw_map_next(tracks, &cursor));) {
        if (has_point_after(first, time_s)) continue;
        mw_tracks_drop(tracks, first->entity);
        cursor--;
    }
}
