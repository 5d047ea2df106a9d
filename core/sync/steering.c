#include "sync/steering.h"

#include "sync/replica.h"

void mw_steering_wake(const mw_sync *sync, mw_steering *steering) {
    steering->until_tick = sync->tick.number + sync->tick.hz + 1;
}

static mw_steered *find_or_add(mw_steering *steering, uint64_t root_id) {
    for (size_t i = 0; i < steering->families.count; i++) {
        if (steering->families.items[i].root_id == root_id) return &steering->families.items[i];
    }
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
    family->until_tick = replica->steering->until_tick;
    watcher->steered = true;
}

void mw_steering_expire(const mw_sync *sync, mw_replica *replica) {
    mw_steering *steering = replica->steering;
    size_t kept = 0;
    for (size_t i = 0; i < steering->families.count; i++) {
        mw_steered family = steering->families.items[i];
        mw_watcher *watcher = mw_map_get(&replica->watchers, family.root_id);
        if (!watcher || !watcher->steered) continue; /* it left the peer's view */
        watcher->steered = family.until_tick > sync->tick.number && !mw_watcher_entity(watcher)->parent;
        if (watcher->steered) steering->families.items[kept++] = family;
        else mw_sync_resample(replica, mw_watcher_entity(watcher));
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
        for (const mw_entity *member = root; member; member = mw_family_next(root, member))
            write_member(replica, member, out);
    }
}
