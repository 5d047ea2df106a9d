#include "sync/steering.h"

#include "sync/replica.h"

void mw_steering_wake(const mw_sync *sync, mw_steering *steering) {
    steering->until_tick = sync->tick.number + sync->tick.hz + 1;
}

/* A client that has heard of a change must hear of its end, even if no other report is due. */
void mw_steering_follow_rules(const mw_sync *sync, mw_steering *steering, bool is_fetching) {
    steering->changing_ticks = is_fetching ? steering->changing_ticks + 1 : 0;
    bool are_changing = is_fetching && steering->changing_ticks <= sync->tick.hz * MW_RULE_CHANGE_MS / 1000;
    if (steering->progress.are_rules_changing && !are_changing) steering->needs_batch = true;
    steering->progress.are_rules_changing = are_changing;
}

static mw_steered *find(const mw_steering *steering, uint64_t root_id) {
    for (size_t i = 0; i < steering->families.count; i++) {
        if (steering->families.items[i].root_id == root_id) return &steering->families.items[i];
    }
    return NULL;
}

static mw_steered *find_or_add(mw_steering *steering, uint64_t root_id) {
    mw_steered *family = find(steering, root_id);
    if (family) return family;
    if (steering->families.count == MW_MAX_STEERED_FAMILIES || !MW_PUSH(steering->families, ((mw_steered){root_id})))
        return NULL;
    return &steering->families.items[steering->families.count - 1];
}

/* A family that cannot be steered is sent in this tick's batch, which has a report too. */
void mw_steering_take(const mw_sync *sync, mw_replica *replica, const mw_entity *entity) {
    const mw_entity *root = mw_family_root(entity);
    mw_watcher *watcher = mw_replica_find(replica, root);
    mw_steered *family = watcher ? find_or_add(replica->steering, root->id) : NULL;
    if (!family) {
        mw_sync_resample(replica, root);
        return;
    }
    mw_steering_wake(sync, replica->steering);
    family->written_tick = sync->tick.number;
    watcher->steered = true;
}

bool mw_steering_is_ahead(const mw_sync *sync, const mw_replica *replica, const mw_entity *entity) {
    const mw_steered *family = replica->steering ? find(replica->steering, mw_family_root(entity)->id) : NULL;
    const mw_conn *conn = replica->peer->conn;
    return family && conn && sync->tick.number - family->written_tick <= conn->round_trip_ms * sync->tick.hz / 1000 + 1;
}

/* How long before this tick the member last changed; negative if it has changed since. */
static int64_t unchanged_for_us(const mw_sync *sync, const mw_entity *member) {
    const mw_stream *stream = member->stream;
    return !stream || stream->unpublished ? -1 : (int64_t)(sync->tick.time_us - stream->time_us);
}

/* Whether the member is still in the reports, after this many ticks more. */
static bool is_reported(const mw_sync *sync, const mw_entity *member, uint64_t ticks) {
    return unchanged_for_us(sync, member) + (int64_t)(ticks * 1000000 / sync->tick.hz) <= 1000000;
}

/* The ticks that share one send are allowed for, so that no member leaves the reports unnoticed. */
static bool has_parting_member(const mw_sync *sync, const mw_entity *root) {
    for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
        if (member->stream && is_reported(sync, member, 0) && !is_reported(sync, member, MW_MAX_CATCH_UP_TICKS))
            return true;
    }
    return false;
}

void mw_steering_expire(const mw_sync *sync, mw_replica *replica) {
    mw_steering *steering = replica->steering;
    size_t kept = 0;
    for (size_t i = 0; i < steering->families.count; i++) {
        mw_steered family = steering->families.items[i];
        mw_watcher *watcher = mw_map_get(&replica->watchers, family.root_id);
        if (!watcher || !watcher->steered) continue; /* it left the peer's view */
        const mw_entity *root = mw_watcher_entity(watcher);
        watcher->steered = sync->tick.number - family.written_tick <= sync->tick.hz && !root->parent;
        if (watcher->steered && root->first_child && has_parting_member(sync, root)) steering->needs_batch = true;
        if (watcher->steered) steering->families.items[kept++] = family;
        else mw_sync_resample(replica, root);
    }
    steering->families.count = kept;
    if (!steering->until_tick || steering->until_tick > sync->tick.number) return;
    steering->until_tick = 0;
    steering->needs_batch = true; /* in case all of the last second's reports were lost */
}

static void write_member(const mw_replica *replica, const mw_entity *member, mw_buf *out) {
    uint64_t fields = member->table->layout->stream_mask;
    const mw_watcher *watcher = fields ? mw_replica_find(replica, member) : NULL;
    if (!watcher || !watcher->introduced) return;
    size_t before = out->size;
    mw_write_uint(out, member->id);
    for (; fields; fields &= fields - 1) mw_write_raw(out, mw_entity_field(member, mw_first_field(fields)));
    member->table->sent_bytes += out->size - before;
}

void mw_steering_report(const mw_sync *sync, const mw_replica *replica, mw_buf *out) {
    const mw_steering *steering = replica->steering;
    mw_buf_clear(out);
    mw_progress_write(out, steering->progress);
    for (size_t i = 0; i < steering->families.count; i++) {
        const mw_entity *root = mw_world_find(sync->world, steering->families.items[i].root_id);
        for (const mw_entity *member = root; member; member = mw_family_next(root, member)) {
            if (!root->first_child || is_reported(sync, member, 0)) write_member(replica, member, out);
        }
    }
}
