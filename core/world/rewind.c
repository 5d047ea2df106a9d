#include "world/rewind.h"

#include <math.h>

#include "world/track.h"

static bool is_owned(const mw_world *world, const mw_entity *entity, uint32_t player) {
    for (int depth = 0; entity && depth < MW_MAX_FAMILY_DEPTH; depth++) {
        if (mw_entity_ref(entity, MW_FIELD_OWNER) == player) return true;
        entity = mw_world_find_parent(world, entity);
    }
    return false;
}

/* A server samples only what somebody sees, so the tracks of anything else are out of date. */
static const mw_track *find_history(const mw_world *world, const mw_entity *entity, uint32_t field) {
    if (!(entity->table->layout->stream_mask >> field & 1) || (world->is_server && !entity->watchers)) return NULL;
    const mw_track *track = mw_track_find(&world->tracks, entity, field);
    return track && track->points.count ? track : NULL;
}

static bool is_drawn_in_present(const mw_rewind *rewind, const mw_track *track, uint32_t field) {
    if (rewind->is_predicted) return rewind->is_predicted(rewind->context, rewind->player, track->entity);
    return track->easing.is_predicted || track->entity->guessed >> field & 1;
}

mw_bytes mw_rewound_field(const mw_world *world, const mw_rewind *rewind, const mw_entity *entity, uint32_t field,
                          mw_buf *scratch) {
    const mw_track *track = find_history(world, entity, field);
    if (!track || is_owned(world, entity, rewind->player) || is_drawn_in_present(rewind, track, field))
        return mw_entity_field(entity, field);
    const mw_type *type = track->field->type;
    double behind_s = rewind->is_smoothed ? MW_PERIODS_BEHIND * track->period_s : 0;
    double time_s = fmax(rewind->drawn_s - behind_s, rewind->earliest_s);
    mw_numbers numbers;
    if (!rewind->is_smoothed || !mw_type_axes(type) || !mw_track_interpolate(track, time_s, &numbers))
        return mw_track_value(track, time_s);
    mw_buf_clear(scratch);
    mw_numbers_write(type, numbers, scratch);
    return scratch->failed ? mw_track_value(track, time_s) : mw_buf_bytes(scratch);
}
