#include "sync/history.h"

#include "sync/replica.h"
#include "world/track.h"

static bool is_drawn(const mw_entity *entity) {
    for (uint32_t i = 0; i < entity->watcher_count; i++) {
        if (entity->watchers[i].introduced) return true;
    }
    return false;
}

/* A field gets its track when it first changes, starting with the value that it had. */
void mw_history_record(const mw_sync *sync, const mw_entity *entity, mw_bytes sample) {
    const mw_stream *stream = entity->stream;
    const mw_type *layout = entity->table->layout;
    mw_map *tracks = &sync->world->tracks;
    if (stream->layout != layout || !is_drawn(entity)) {
        mw_tracks_drop(tracks, entity);
        return;
    }
    mw_reader old = mw_reader_of(mw_stream_sample(stream, stream->version)), new = mw_reader_of(sample);
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1) {
        uint32_t field = mw_first_field(rest);
        const mw_type *type = layout->fields[field].type;
        mw_bytes before = mw_type_check(type, &old, NULL), value = mw_type_check(type, &new, NULL);
        if (mw_bytes_equal(before, value)) continue;
        mw_track *track = mw_track_find(tracks, entity, field);
        if (!track) track = mw_track_create(tracks, entity, field, sync->tick.hz);
        if (track && !track->points.count) mw_track_add(track, (double)stream->time_us / 1e6, before);
        if (track) mw_track_add(track, (double)sync->tick.time_us / 1e6, value);
    }
}

/* The new place goes in a batch, since a sample that arrived ahead of the news would be smoothed. */
void mw_history_teleport(mw_sync *sync, mw_entity *entity) {
    for (mw_entity *member = entity; member; member = mw_family_next(entity, member)) {
        mw_tracks_drop(&sync->world->tracks, member);
        bool is_listed = !sync->keeps_history || MW_PUSH(sync->teleported, member->id);
        for (uint32_t i = 0; i < member->watcher_count; i++) {
            mw_watcher *watcher = &member->watchers[i];
            if (!is_listed) mw_replica_fail(watcher->replica);
            if (!watcher->introduced) continue;
            watcher->teleported = true;
            watcher->resample = watcher->resample || member->table->layout->stream_mask;
            mw_watcher_enqueue(watcher, MW_CHANGES);
        }
    }
}

void mw_history_trim(mw_sync *sync) {
    mw_world *world = sync->world;
    /* This tick's sample of a teleported entity has started its tracks again, from the place that it left. */
    for (size_t i = 0; i < sync->teleported.count; i++) {
        const mw_entity *entity = mw_world_find(world, sync->teleported.items[i]);
        if (entity) mw_tracks_drop(&world->tracks, entity);
    }
    sync->teleported.count = 0;
    bool is_new_second = sync->tick.number / sync->tick.hz != sync->tick.previous / sync->tick.hz;
    if (is_new_second) mw_tracks_expire(&world->tracks, (double)sync->tick.time_us / 1e6 - MW_MAX_REWIND_MS / 1e3);
}
