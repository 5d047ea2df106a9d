#include "sync/publish.h"

#include "sync/history.h"
#include "sync/packets.h"
#include "sync/replica.h"

static bool has_turn(const mw_tick *tick, double hz) {
    if (hz >= tick->hz) return true;
    return (uint64_t)((double)tick->number * hz / tick->hz) != (uint64_t)((double)tick->previous * hz / tick->hz);
}

/* The new sample has the current value of `fields`, and the last sample's for the rest. */
static bool take_sample(mw_sync *sync, mw_entity *entity, uint64_t fields, bool on_turn) {
    const mw_type *layout = entity->table->layout;
    mw_stream *stream = entity->stream;
    mw_reader last = mw_reader_of(mw_stream_sample(stream, stream->version));
    bool all_current = !(stream->unpublished & ~fields);
    mw_buf_clear(&sync->scratch);
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1) {
        uint32_t field = mw_first_field(rest);
        mw_bytes before = all_current ? (mw_bytes){0} : mw_type_check(layout->fields[field].type, &last, NULL);
        mw_write_raw(&sync->scratch, all_current || fields >> field & 1 ? mw_entity_field(entity, field) : before);
    }
    if (sync->scratch.failed || !mw_stream_keep(stream, stream->version + 1, mw_buf_bytes(&sync->scratch)))
        return false;
    if (sync->keeps_history) mw_history_record(sync, entity, mw_buf_bytes(&sync->scratch));

    stream->version++;
    stream->layout = layout;
    stream->unpublished &= ~fields;
    stream->time_us = sync->tick.time_us;
    stream->items_tick = 0;
    mw_offer_sample(sync, entity, on_turn && !stream->unpublished);
    return true;
}

bool mw_stream_publish(mw_sync *sync, mw_entity *entity) {
    const mw_stream *stream = mw_entity_stream(sync->world, entity);
    if (!stream) return false;
    return (stream->layout == entity->table->layout && !stream->unpublished) ||
           take_sample(sync, entity, UINT64_MAX, false);
}

/* Samples the changed fields whose turn it is. Returns whether any change is left for a later tick. */
static bool publish_due(mw_sync *sync, mw_entity *entity) {
    const mw_stream *stream = entity->stream;
    if (stream->layout != entity->table->layout) return false;
    uint64_t due = 0;
    for (uint64_t rest = stream->unpublished; rest; rest &= rest - 1) {
        uint32_t field = mw_first_field(rest);
        if (has_turn(&sync->tick, stream->layout->fields[field].stream_hz)) due |= 1ULL << field;
    }
    if (due) take_sample(sync, entity, due, true);
    return stream->unpublished != 0;
}

/* An entity that nobody sees is sampled when somebody next does. */
void mw_stream_touch(mw_sync *sync, mw_entity *entity, uint64_t fields) {
    mw_stream *stream = entity->stream;
    if (!stream) return;
    stream->unpublished |= fields;
    if (stream->listed || !entity->watchers || !publish_due(sync, entity)) return;
    stream->listed = MW_PUSH(sync->unpublished, entity->id);
    for (uint32_t i = 0; i < entity->watcher_count && !stream->listed; i++)
        mw_replica_fail(entity->watchers[i].replica);
}

void mw_stream_publish_due(mw_sync *sync) {
    size_t kept = 0;
    for (size_t i = 0; i < sync->unpublished.count; i++) {
        mw_entity *entity = mw_map_get(&sync->world->entities, sync->unpublished.items[i]);
        if (!entity || !entity->stream) continue; /* a restore may have given its id to a new entity */
        entity->stream->listed = publish_due(sync, entity);
        if (entity->stream->listed) sync->unpublished.items[kept++] = entity->id;
    }
    sync->unpublished.count = kept;
}
