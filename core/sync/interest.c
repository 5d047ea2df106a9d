#include "sync/interest.h"

#include <math.h>

#include "sync/history.h"
#include "sync/occupancy.h"
#include "sync/prefetch.h"
#include "sync/replica.h"
#include "world/rooms.h"

#define MIN_CUBE_SIDE 1e-3
#define MAX_RADIUS 1e150 /* its square is still finite */

/* What decides who sees a family. It is read once for all replicas. */
typedef struct {
    const mw_entity *root;
    uint64_t room;
    bool placed; /* it is seen by distance, from `at` */
    mw_point at;
} visibility;

static bool read_position(const mw_entity *entity, mw_point *at) {
    const mw_type *layout = entity->table->layout;
    if (!layout->position_mask) return false;
    uint32_t field = mw_first_field(layout->position_mask);
    *at = mw_point_of(layout->fields[field].type, mw_entity_field(entity, field));
    return true;
}

bool mw_sync_locate(const mw_entity *entity, mw_point *at) {
    while (entity && !read_position(entity, at)) entity = entity->parent;
    return entity != NULL;
}

static void read_visibility(const mw_entity *entity, visibility *family) {
    family->root = mw_family_root(entity);
    family->room = mw_entity_room(family->root);
    family->placed = !mw_entity_has_audience(family->root) && read_position(family->root, &family->at);
}

/* False if the entity has a list of players that leaves this one out. */
static bool is_shown(const mw_entity *entity, const mw_replica *replica) {
    mw_reader list = mw_reader_of(mw_entity_field(entity, MW_FIELD_AUDIENCE));
    if (!mw_read_byte(&list)) return true;
    for (uint64_t count = mw_read_uint(&list, UINT32_MAX); count > 0; count--) {
        if (mw_read_uint(&list, UINT32_MAX) == replica->peer->player) return true;
    }
    return false;
}

static bool is_shown_below_root(const mw_entity *entity, const mw_replica *replica) {
    while (entity->parent && is_shown(entity, replica)) entity = entity->parent;
    return !entity->parent;
}

/* Whether a player who sees the family goes on seeing it. */
static bool keeps(const visibility *family, const mw_replica *replica) {
    if (family->room && family->room != replica->room) return false;
    if (!family->placed) return is_shown(family->root, replica);
    return !replica->focus.id || mw_within(family->at, mw_with_margin(replica->focus.sphere));
}

/* Whether the player should see the family. In the margin of their focus, they do only if they did already. */
static bool reaches(const visibility *family, const mw_replica *replica) {
    if (!keeps(family, replica)) return false;
    if (!family->placed || !replica->focus.id || mw_within(family->at, replica->focus.sphere)) return true;
    return mw_replica_find(replica, family->root) != NULL;
}

bool mw_sync_visible(const mw_replica *replica, const mw_entity *entity) {
    visibility family;
    read_visibility(entity, &family);
    return reaches(&family, replica) && is_shown_below_root(entity, replica);
}

bool mw_sync_still_visible(const mw_sync *sync, const mw_replica *replica, const mw_entity *entity) {
    if (!mw_sync_visible(replica, entity)) return false;
    uint64_t room = mw_occupancy_is_current(sync) ? 0 : mw_entity_room(mw_family_root(entity));
    return !room || room == mw_player_room(sync->world, replica->peer->player);
}

void mw_sync_focus(mw_replica *replica, const mw_entity *entity, double radius, uint32_t mod) {
    mw_focus focus = {.id = entity ? entity->id : 0,
                      .mod = mod,
                      .sphere.radius = fmin(radius, MAX_RADIUS),
                      .previous = replica->focus.previous};
    if (!mw_sync_locate(entity, &focus.sphere.centre)) focus.id = 0;
    replica->needs_rescan = replica->needs_rescan || !replica->focus.id != !focus.id;
    replica->focus = focus;
}

static void set_seen(mw_replica *replica, mw_entity *entity, bool visible, mw_queue_kind queue) {
    mw_watcher *watcher = visible ? NULL : mw_replica_find(replica, entity);
    if (visible) mw_replica_watch(replica, entity, queue);
    else if (watcher) mw_watcher_hide(watcher);
}

static void set_family_seen(mw_replica *replica, mw_entity *top, bool visible, mw_queue_kind queue) {
    for (mw_entity *member = top; member; member = mw_family_next(top, member))
        set_seen(replica, member, visible && is_shown_below_root(member, replica), queue);
}

static mw_replica *replica_at(const mw_sync *sync, size_t index) {
    return sync->hub->peers.items[index]->replica;
}

/* While there is a grid, each root is in it, among the `unplaced`, or found through its room. */
static void place(mw_sync *sync, mw_entity *entity, const visibility *family) {
    if (sync->grid.side == 0) return;
    bool is_root = !entity->dead && family->root == entity, placed = is_root && family->placed;
    if (!entity->cube) mw_map_remove(&sync->unplaced, entity->id);
    if (!placed) mw_grid_remove(&sync->grid, entity);
    if (!is_root || (!placed && family->room)) return;
    if (placed ? mw_grid_place(&sync->grid, entity, family->at, family->room)
               : mw_map_put(&sync->unplaced, entity->id, entity))
        return;
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        if (replica_at(sync, i) && replica_at(sync, i)->focus.id) mw_replica_fail(replica_at(sync, i));
    }
}

/* Starts the grid's next round. It is rebuilt if its cubes are no longer about as wide as the average focus. */
static void size_grid(mw_sync *sync, double radius_sum, size_t focused) {
    mw_grid *grid = &sync->grid;
    double side = focused ? fmax(radius_sum / (double)focused, MIN_CUBE_SIDE) : 0;
    grid->round++;
    if (!sync->world->positions_reshaped && side <= grid->side * 2 && side >= grid->side / 2) return;
    mw_grid_clear(grid);
    mw_map_free(&sync->unplaced);
    grid->side = side;
    for (uint32_t id = 1; focused && id <= sync->world->last_table; id++) {
        const mw_table *table = mw_world_table(sync->world, id);
        for (mw_entity *entity = table ? table->first : NULL; entity; entity = entity->next) {
            visibility family;
            read_visibility(entity, &family);
            place(sync, entity, &family);
        }
    }
    /* The new grid knows nothing of who moved where, so each focus must scan all that is around it. */
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        if (replica_at(sync, i) && replica_at(sync, i)->focus.id) replica_at(sync, i)->needs_rescan = true;
    }
}

/* A focus whose entity is gone stays where it last was. */
void mw_interest_begin(mw_sync *sync) {
    double radius_sum = 0;
    size_t focused = 0;
    mw_occupancy_update(sync);
    for (size_t i = 0; i < sync->replicas.count; i++) {
        mw_prefetch_focus(sync, i);
        mw_focus *focus = &sync->replicas.items[i]->focus;
        if (!focus->id) continue;
        const mw_entity *entity = mw_world_find_cached(sync->world, focus->id, &focus->cache);
        if (mw_entity_exists(entity)) mw_sync_locate(entity, &focus->sphere.centre);
        radius_sum += focus->sphere.radius;
        focused++;
    }
    size_grid(sync, radius_sum, focused);
    sync->world->positions_reshaped = false;
}

/* A client must learn that a family's members have changed no later than it gets their next sample. */
static void resample_family(const mw_sync *sync, uint64_t member_id) {
    const mw_entity *member = mw_world_find(sync->world, member_id);
    if (!member) return;
    mw_replica_span viewers = mw_occupancy_viewers(sync, mw_entity_room(mw_family_root(member)));
    for (size_t i = 0; i < viewers.count; i++) mw_sync_resample(viewers.items[i], member);
}

static bool has_moved(const mw_sync *sync, const mw_entity *entity) {
    return sync->grid.side > 0 && !entity->parent && entity->changed & entity->table->layout->position_mask;
}

/* Entering a focus is found through the grid. Leaving one is found here, from the entity's own watchers.
 *
 * The entity's sample may be copied into their packets next, before the views are updated. So this must drop every
 * watcher that the update would, including those who have just left the room. */
void mw_interest_leave(const mw_sync *sync, mw_entity *root) {
    if (!has_moved(sync, root)) return;
    visibility family = {.root = root, .room = mw_entity_room(root), .placed = true, .at = root->at};
    if (!root->cube) read_visibility(root, &family);
    for (mw_entity *member = root; member; member = mw_family_next(root, member)) {
        for (uint32_t i = member->watcher_count; i-- > 0;) {
            if (!keeps(&family, member->watchers[i].replica)) mw_watcher_hide(&member->watchers[i]);
        }
    }
}

static void hide_from_outsiders(mw_entity *top, uint64_t room) {
    for (mw_entity *member = top; member; member = mw_family_next(top, member)) {
        for (uint32_t i = member->watcher_count; i-- > 0;) {
            if (member->watchers[i].replica->room != room) mw_watcher_hide(&member->watchers[i]);
        }
    }
}

/* Works out afresh who sees an entity and its descendants. */
static void regroup(const mw_sync *sync, mw_entity *entity, const visibility *family) {
    if (family->room) hide_from_outsiders(entity, family->room);
    mw_replica_span viewers = mw_occupancy_viewers(sync, family->room);
    for (size_t i = 0; i < viewers.count; i++)
        set_family_seen(viewers.items[i], entity, reaches(family, viewers.items[i]), MW_CHANGES);
}

static bool has_changed_room(const mw_entity *entity) {
    uint32_t field = entity->table->layout->room_field;
    return !entity->fresh && field && entity->changed >> field & 1;
}

bool mw_interest_follow(mw_sync *sync, mw_entity *entity) {
    bool adopted = !entity->fresh && entity->changed >> MW_FIELD_PARENT & 1;
    bool regrouped = entity->fresh || adopted || entity->changed >> MW_FIELD_AUDIENCE & 1 || has_changed_room(entity);
    if (!entity->dead && !regrouped && !has_moved(sync, entity)) return false;

    visibility family;
    read_visibility(entity, &family);
    place(sync, entity, &family);
    if (entity->dead) {
        while (entity->watcher_count) mw_watcher_hide(&entity->watchers[entity->watcher_count - 1]);
    } else if (regrouped) {
        regroup(sync, entity, &family);
        if (has_changed_room(entity) && entity == family.root) mw_history_teleport(sync, entity);
    }
    /* An entity that may have lost a child in this tick must not send a sample before its watchers hear of that. */
    return !entity->dead && !regrouped && !entity->first_child && !sync->world->uncoupled;
}

static void follow_parent_change(const mw_sync *sync, mw_entity *entity) {
    if (!entity->dead && !entity->fresh && !(entity->changed >> MW_FIELD_PARENT & 1)) return;
    uint64_t parent_id = entity->parent && !entity->dead ? entity->parent->id : 0;
    if (parent_id == entity->known_parent) return;
    resample_family(sync, entity->known_parent);
    if (!entity->fresh) resample_family(sync, entity->id);
    entity->known_parent = parent_id;
}

/* An mw_grid_fn. */
static void cross_edge(void *context, mw_entity *root, bool inside) {
    mw_replica *replica = context;
    uint64_t room = mw_entity_room(root);
    set_family_seen(replica, root, inside && (!room || room == replica->room), MW_ARRIVALS);
}

static bool is_visible(const mw_watcher *watcher, const void *unused) {
    (void)unused;
    return mw_sync_visible(watcher->replica, mw_watcher_entity(watcher));
}

static void spend_rows(mw_sync *sync, size_t rows) {
    sync->rows_left -= rows < sync->rows_left ? rows : sync->rows_left;
}

static void watch_table_in(mw_sync *sync, mw_replica *replica, mw_table *table, uint64_t room) {
    mw_range range = {0};
    if (!mw_rooms_range(sync->world, table, room, &range)) mw_replica_fail(replica);
    for (uint32_t at = range.from; at < range.to; at++) {
        mw_entity *entity = (mw_entity *)mw_tree_at(range.tree, at)->entity;
        if (mw_sync_visible(replica, entity)) mw_replica_watch(replica, entity, MW_ARRIVALS);
    }
    spend_rows(sync, range.to - range.from);
}

static void watch_table(mw_sync *sync, mw_replica *replica, mw_table *table) {
    if (mw_table_has_rooms(table)) {
        watch_table_in(sync, replica, table, 0);
        if (replica->room) watch_table_in(sync, replica, table, replica->room);
        return;
    }
    for (mw_entity *entity = table->first; entity; entity = entity->next) {
        if (mw_sync_visible(replica, entity)) mw_replica_watch(replica, entity, MW_ARRIVALS);
    }
    spend_rows(sync, table->count);
}

static void watch_room(mw_sync *sync, mw_replica *replica, mw_queue_kind queue) {
    sync->contents.count = 0;
    if (replica->room && !mw_rooms_list(sync->world, replica->room, &sync->contents)) mw_replica_fail(replica);
    for (size_t i = 0; i < sync->contents.count; i++) {
        mw_entity *entity = mw_world_find(sync->world, sync->contents.items[i]);
        if (!entity->parent && mw_sync_visible(replica, entity)) set_family_seen(replica, entity, true, queue);
    }
}

/* For a replica with a focus, the cost of this depends on what it sees and not on the size of the world. */
static void watch_all(mw_sync *sync, mw_replica *replica) {
    for (uint32_t id = 1; !replica->focus.id && id <= sync->world->last_table; id++) {
        if (replica->subscribed[id]) watch_table(sync, replica, sync->world->tables[id]);
    }
    if (!replica->focus.id) return;
    size_t cursor = 0;
    for (mw_entity *root; (root = mw_map_next(&sync->unplaced, &cursor));) {
        if (mw_sync_visible(replica, root)) set_family_seen(replica, root, true, MW_ARRIVALS);
    }
    watch_room(sync, replica, MW_ARRIVALS);
    mw_grid_compare(&sync->grid, NULL, replica->focus.sphere, replica->room, cross_edge, replica);
    spend_rows(sync, sync->unplaced.count + replica->watchers.count);
}

static void subscribe_wanted(mw_sync *sync, mw_replica *replica) {
    size_t rows = 0;
    for (size_t i = 0; i < replica->wanted.count; i++) {
        uint32_t id = replica->wanted.items[i];
        bool is_listed = false;
        for (size_t j = 0; j < replica->resyncs.count; j++) is_listed = is_listed || replica->resyncs.items[j] == id;
        if (!is_listed && !MW_PUSH(replica->resyncs, id)) mw_replica_fail(replica);
        replica->subscribed[id] = true;
        mw_peer_await(replica->peer, sync->world->tables[id]->commit); /* the state reveals which entities are gone */
        rows += sync->world->tables[id]->count;
    }
    if (replica->focus.id && rows > sync->unplaced.count + replica->watchers.count) watch_all(sync, replica);
    else {
        for (size_t i = 0; i < replica->wanted.count; i++)
            watch_table(sync, replica, sync->world->tables[replica->wanted.items[i]]);
    }
    replica->wanted.count = 0;
}

/* A new room goes among the changes, which have no budget, so that one batch takes the old room away and brings it. */
static void update_view(mw_sync *sync, mw_replica *replica) {
    mw_focus *focus = &replica->focus;
    if (replica->has_changed_room) {
        mw_replica_prune(replica, is_visible, NULL, true);
        mw_replica_drop_stranded(replica, sync->world);
        watch_room(sync, replica, MW_CHANGES);
        replica->has_changed_room = false;
    }
    if (replica->needs_rescan) {
        mw_replica_prune(replica, is_visible, NULL, true);
        watch_all(sync, replica);
    } else if (focus->id) {
        mw_grid_compare(&sync->grid, &focus->previous, focus->sphere, replica->room, cross_edge, replica);
    }
    replica->needs_rescan = false;
    focus->previous = focus->sphere;
}

static void update_views(mw_sync *sync) {
    bool wanting = false;
    for (size_t i = 0; i < sync->replicas.count; i++) {
        mw_replica *replica = sync->replicas.items[i];
        mw_prefetch_replica(sync, i);
        update_view(sync, replica);
        wanting = wanting || replica->wanted.count;
    }
    for (size_t i = 0; wanting && sync->rows_left && i < sync->hub->peers.count; i++) {
        if (replica_at(sync, i) && replica_at(sync, i)->wanted.count) subscribe_wanted(sync, replica_at(sync, i));
    }
}

void mw_interest_finish(mw_sync *sync) {
    const mw_world *world = sync->world;
    update_views(sync);
    for (size_t i = 0; i < world->changed.count; i++) follow_parent_change(sync, world->changed.items[i]);
}
