#include "client/smoothing.h"

#include <math.h>

#include "world/journal.h"

#define MOST_MARGIN_S 0.15
#define MEAN_WEIGHT (1.0 / 16) /* of each packet in the running means */
#define MARGIN_SLEW 0.1        /* by this share, at most, drawn time runs fast or slow while the margin changes */
#define RESUMED_SPEED 0.5      /* of drawn time, while a field that is no longer predicted falls back into the past */
#define CORRECTION_DECAY_S 0.06
#define CORRECTION_ENDS_S 0.5
#define FRAME_S 0.1 /* what was drawn at most this long ago is still on the screen */
#define IN_USE_S 1.0

void mw_smoothing_measure(mw_smoothing *self, double sent_s) {
    double error_s = fmin(self->state->time.server_s - sent_s, MOST_MARGIN_S) - self->lateness_s;
    self->lateness_s += error_s * MEAN_WEIGHT;
    self->deviation_s += (fabs(error_s) - self->deviation_s) * MEAN_WEIGHT;
}

/* The server's time that is being drawn, before each field's own periods. */
static double read_clock(mw_smoothing *self) {
    const mw_time *time = &self->state->time;
    double wanted_s = fmin(fmax(self->lateness_s + 2 * self->deviation_s, MW_LEAST_MARGIN_S), MOST_MARGIN_S);
    double most_s = (time->real_s - self->slewed_at_s) * MARGIN_SLEW;
    self->extra_margin_s += fmax(-most_s, fmin(most_s, wanted_s - MW_LEAST_MARGIN_S - self->extra_margin_s));
    self->slewed_at_s = time->real_s;
    return time->server_s - MW_LEAST_MARGIN_S - self->extra_margin_s;
}

static mw_track *track_of(const mw_world *world, const mw_undo *undo) {
    if (undo->kind != MW_UNDO_WRITE || undo->entity->dead) return NULL;
    return mw_track_find(&world->tracks, undo->entity, undo->field);
}

static void add_present_value(mw_track *track, uint32_t field, double time_s) {
    const mw_entity *entity = track->entity;
    mw_bytes value = mw_entity_field(entity, field);
    if (track->field->stream_hz > 0 && entity->sampled_s > 0) time_s = entity->sampled_s;
    if (mw_numbers_read(track->field->type, value, &(mw_numbers){0})) mw_track_add(track, time_s, value);
    else mw_track_clear(track);
}

void mw_smoothing_record(mw_smoothing *self, size_t mark, double time_s) {
    const mw_world *world = &self->state->world;
    self->newest_s = fmax(self->newest_s, time_s);
    for (size_t i = mark; world->tracks.count && i < world->journal.count; i++) {
        mw_track *track = track_of(world, &world->journal.items[i]);
        if (track) add_present_value(track, world->journal.items[i].field, time_s);
    }
}

/* Without memory for the list, the teleport is only eased like a correction. */
void mw_smoothing_teleport(mw_smoothing *self, const mw_entity *entity) {
    (void)MW_PUSH(self->teleported, entity->id);
    for (mw_track *track = mw_map_get(&self->state->world.tracks, entity->id); track; track = track->next) {
        mw_track_clear(track);
        track->easing = (mw_easing){0};
    }
}

static mw_numbers scaled(mw_numbers numbers, double factor) {
    return mw_numbers_add((mw_numbers){0}, numbers, factor);
}

static mw_numbers step_left(const mw_easing *easing, const mw_time *time, double real_s) {
    return scaled(easing->step.size, fmin(1, fmax(0, 1 - (real_s - easing->step.since_s) * time->tick_hz)));
}

static mw_numbers correction_left(const mw_easing *easing, double real_s) {
    double age_s = real_s - easing->correction.since_s;
    return scaled(easing->correction.size, age_s < CORRECTION_ENDS_S ? exp(-age_s / CORRECTION_DECAY_S) : 0);
}

static bool is_predicted(const mw_entity *entity, uint32_t field) {
    return entity->provisional || entity->guessed >> field & 1;
}

/* Leaves `numbers` as they are if the track is empty. */
static void read_history(mw_smoothing *self, const mw_track *track, mw_numbers *numbers) {
    double clock_s = read_clock(self), resumed_s = track->easing.resumed_s;
    double time_s = clock_s - MW_PERIODS_BEHIND * track->period_s;
    if (resumed_s > 0) time_s = fmax(time_s, resumed_s + fmax(0, clock_s - resumed_s) * RESUMED_SPEED);
    if (track->points.count) mw_track_interpolate(track, time_s, numbers);
}

static void set_predicted(const mw_smoothing *self, mw_easing *easing, bool is_now_predicted) {
    if (easing->is_predicted && !is_now_predicted) easing->resumed_s = self->newest_s;
    easing->is_predicted = is_now_predicted;
}

/* A move counts as begun at the last frame, so that part of it shows in the frame in which it is made. */
static void add_step(mw_easing *easing, const mw_time *time, mw_numbers back) {
    double frame_s = easing->frame_s < time->real_s ? easing->frame_s : easing->previous_frame_s;
    double since_s = fmax(frame_s, time->real_s - 1.0 / time->tick_hz);
    easing->step = (mw_offset){mw_numbers_add(step_left(easing, time, since_s), back, 1), since_s};
}

static void ease_write(mw_smoothing *self, mw_track *track, const mw_undo *write, bool is_move) {
    const mw_time *time = &self->state->time;
    const mw_type *type = track->field->type;
    mw_easing *easing = &track->easing;
    bool was_predicted = easing->is_predicted;
    set_predicted(self, easing, is_predicted(write->entity, write->field));
    mw_numbers old, present;
    if (!(was_predicted || easing->is_predicted) || mw_ids_have(&self->teleported, write->entity->id) ||
        !mw_numbers_read(type, mw_cell_bytes(&write->old.cell), &old) ||
        !mw_numbers_read(type, mw_entity_field(write->entity, write->field), &present))
        return;

    mw_numbers drawn = old;
    if (!was_predicted) read_history(self, track, &drawn);
    if (is_move) add_step(easing, time, mw_numbers_difference(type, present, old));
    mw_numbers jump = mw_numbers_difference(type, is_move ? old : present, drawn);
    if (!mw_numbers_equal(jump, (mw_numbers){0}))
        easing->correction = (mw_offset){mw_numbers_add(correction_left(easing, time->real_s), jump, 1), time->real_s};
}

void mw_smoothing_ease(mw_smoothing *self, bool is_move) {
    const mw_world *world = &self->state->world;
    for (size_t i = 0; world->tracks.count && i < world->journal.count; i++) {
        const mw_undo *undo = &world->journal.items[i];
        mw_track *track = undo->first ? track_of(world, undo) : NULL;
        if (track) ease_write(self, track, undo, is_move);
    }
}

static void note_frame(mw_smoothing *self, mw_easing *easing) {
    double real_s = self->state->time.real_s;
    self->has_drawn = true;
    self->drawn_s = read_clock(self);
    self->drawn_at_s = real_s;
    if (easing->frame_s == real_s) return;
    easing->previous_frame_s = easing->frame_s;
    easing->frame_s = real_s;
}

/* A field gets its track when it is first drawn. */
bool mw_smoothing_draw(mw_smoothing *self, const mw_entity *entity, uint32_t field, mw_numbers *drawn) {
    mw_world *world = &self->state->world;
    const mw_time *time = &self->state->time;
    const mw_type *type = entity->table->layout->fields[field].type;
    mw_numbers present;
    if (entity->dead || !mw_world_holds(world, entity->table->layout, field) ||
        !mw_numbers_read(type, mw_entity_field(entity, field), &present))
        return false;
    mw_track *track = mw_track_find(&world->tracks, entity, field);
    if (!track) track = mw_track_create(&world->tracks, entity, field, time->tick_hz);
    if (!track) return false;

    mw_easing *easing = &track->easing;
    set_predicted(self, easing, is_predicted(entity, field));
    if (!track->points.count && !easing->is_predicted) add_present_value(track, field, self->newest_s);
    note_frame(self, easing);
    *drawn = present;
    if (!easing->is_predicted) read_history(self, track, drawn);
    *drawn = mw_numbers_add(*drawn, step_left(easing, time, time->real_s), 1);
    *drawn = mw_numbers_confine(type, mw_numbers_add(*drawn, correction_left(easing, time->real_s), 1));
    return !mw_numbers_equal(*drawn, present);
}

bool mw_smoothing_is_used(const mw_smoothing *self) {
    return self->has_drawn && self->state->time.real_s - self->drawn_at_s < IN_USE_S;
}

/* Times are rounded up, so that the sample which was drawn does not seem to lie after them. */
mw_stamp mw_smoothing_stamp(mw_smoothing *self) {
    const mw_time *time = &self->state->time;
    bool is_smoothed = mw_smoothing_is_used(self);
    double drawn_s = self->newest_s;
    if (is_smoothed) drawn_s = time->real_s - self->drawn_at_s < FRAME_S ? self->drawn_s : read_clock(self);
    double sent_ms = ceil(time->tick_s * 1e3), ago_ms = fmin(fmax(sent_ms - ceil(drawn_s * 1e3), 0), INT32_MAX);
    return (mw_stamp){(uint64_t)sent_ms, (uint32_t)ago_ms, is_smoothed};
}
