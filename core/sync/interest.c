/* Who sees what. A family's root decides: by its list of players if it has one, else by distance if it
 * has a `position` and the player a focus, and else everyone does. */
#include <math.h>

#include "sync/parts.h"

#define MIN_CUBE_SIDE 1e-3

/* What decides about a family, read once for all replicas. */
typedef struct {
    const mw_entity *root;
    mw_reader audience;
    bool listed, placed;
    mw_point at;
} reach;

static bool read_position(const mw_entity *entity, mw_point *at) {
    const mw_type *layout = entity->table->layout;
    if (!layout->position_mask) return false;
    uint32_t field = mw_first_field(layout->position_mask);
    const mw_type *type = layout->fields[field].type;
    mw_reader reader = mw_reader_of(mw_entity_field(entity, field));
    at->x = mw_type_read_float(type, &reader);
    at->y = mw_type_read_float(type, &reader);
    at->z = type->size == 3 ? mw_type_read_float(type, &reader) : 0;
    return true;
}

bool mw_sync_locate(const mw_entity *entity, mw_point *at) {
    while (entity && !read_position(entity, at)) entity = entity->parent;
    return entity != NULL;
}

static reach reach_of(const mw_entity *entity) {
    reach result = {.root = mw_family_root(entity)};
    result.audience = mw_reader_of(mw_entity_field(result.root, MW_FIELD_AUDIENCE));
    result.listed = mw_read_byte(&result.audience);
    result.placed = !result.listed && read_position(result.root, &result.at);
    return result;
}

static bool reaches(const reach *family, const mw_replica *replica) {
    const mw_focus *focus = &replica->focus;
    if (!family->listed) return !family->placed || !focus->id || mw_within(family->at, focus->centre, focus->radius);
    mw_reader list = family->audience;
    for (uint64_t count = mw_read_uint(&list, UINT32_MAX); count > 0; count--) {
        if (mw_read_uint(&list, UINT32_MAX) == replica->peer->player) return true;
    }
    return false;
}

bool mw_sync_visible(const mw_replica *replica, const mw_entity *entity) {
    reach family = reach_of(entity);
    return reaches(&family, replica);
}

void mw_sync_focus(mw_replica *replica, const mw_entity *entity, double radius) {
    mw_focus focus = {.id = entity ? entity->id : 0, .radius = radius, .moved = true};
    if (!mw_sync_locate(entity, &focus.centre)) focus.id = 0;
    replica->unsure = replica->unsure || (replica->focus.id && !focus.id);
    replica->focus = focus;
}

static void set_seen(mw_replica *replica, mw_entity *entity, bool visible, mw_queue_kind queue) {
    mw_seen *seen = visible ? NULL : mw_replica_find(replica, entity);
    if (visible) mw_replica_watch(replica, entity, queue);
    else if (seen) mw_seen_hide(seen);
}

static void set_family_seen(mw_replica *replica, mw_entity *top, bool visible, mw_queue_kind queue) {
    for (mw_entity *member = top; member; member = mw_family_next(top, member))
        set_seen(replica, member, visible, queue);
}

static mw_replica *replica_at(const mw_sync *sync, size_t index) {
    return sync->hub->peers.items[index]->replica;
}

static void place(mw_sync *sync, mw_entity *entity, const reach *family) {
    if (sync->grid.side == 0) return;
    if (entity->dead || family->root != entity || !family->placed) {
        mw_grid_remove(&sync->grid, entity);
    } else if (!mw_grid_place(&sync->grid, entity, family->at)) {
        for (size_t i = 0; i < sync->hub->peers.count; i++) {
            if (replica_at(sync, i) && replica_at(sync, i)->focus.id) mw_replica_fail(replica_at(sync, i));
        }
    }
}

/* The grid's cubes are about as wide as the average player sees. */
static void size_grid(mw_sync *sync, double radius_sum, size_t focused) {
    mw_grid *grid = &sync->grid;
    double side = focused ? fmax(radius_sum / (double)focused, MIN_CUBE_SIDE) : 0;
    grid->round++;
    if (!sync->reshaped && side <= grid->side * 2 && side >= grid->side / 2) return;
    mw_grid_clear(grid);
    grid->side = side;
    for (uint32_t id = 1; focused && id < MW_MAX_TABLES; id++) {
        const mw_table *table = mw_world_table(sync->world, id);
        for (mw_entity *entity = table && table->layout->position_mask ? table->first : NULL; entity;
             entity = entity->next) {
            reach family = reach_of(entity);
            place(sync, entity, &family);
        }
    }
}

/* A focus whose entity is gone stays where it last was. */
static void follow_focuses(mw_sync *sync) {
    double radius_sum = 0;
    size_t focused = 0;
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        mw_replica *replica = replica_at(sync, i);
        if (!replica || !replica->focus.id) continue;
        mw_focus *focus = &replica->focus;
        mw_point at;
        if (mw_sync_locate(mw_world_find(sync->world, focus->id), &at) && !mw_within(at, focus->centre, 0)) {
            focus->centre = at;
            focus->moved = true;
        }
        replica->unsure = replica->unsure || sync->reshaped;
        radius_sum += focus->radius;
        focused++;
    }
    size_grid(sync, radius_sum, focused);
    sync->reshaped = false;
}

/* A client must learn that a family's members have changed no later than it gets their next sample. */
static void resample_family(const mw_sync *sync, uint64_t member_id) {
    const mw_entity *member = mw_world_find(sync->world, member_id);
    for (size_t i = 0; member && i < sync->hub->peers.count; i++) {
        if (replica_at(sync, i)) mw_sync_resample(replica_at(sync, i), member);
    }
}

/* For a root that moved: those whom it has come near find it through the grid. */
static void leave_watchers(mw_entity *root, const reach *family) {
    for (mw_entity *member = root; member; member = mw_family_next(root, member)) {
        for (mw_seen *seen = member->watchers, *next; seen; seen = next) {
            next = seen->next;
            if (!reaches(family, seen->replica)) mw_seen_hide(seen);
        }
    }
}

static void follow_entity(mw_sync *sync, mw_entity *entity) {
    bool adopted = !entity->fresh && entity->changed >> MW_FIELD_PARENT & 1;
    bool regrouped = entity->fresh || adopted || entity->changed >> MW_FIELD_AUDIENCE & 1;
    bool moved = sync->grid.side > 0 && !entity->parent && entity->changed & entity->table->layout->position_mask;
    if (!entity->dead && !regrouped && !moved) return;

    reach family = reach_of(entity);
    place(sync, entity, &family);
    if (entity->dead) {
        while (entity->watchers) mw_seen_hide(entity->watchers);
    } else if (regrouped) {
        for (size_t i = 0; i < sync->hub->peers.count; i++) {
            mw_replica *replica = replica_at(sync, i);
            if (replica) set_family_seen(replica, entity, reaches(&family, replica), MW_CHANGES);
        }
    } else {
        leave_watchers(entity, &family);
    }
}

static void follow_kin(const mw_sync *sync, mw_entity *entity) {
    uint64_t parent_id = entity->parent && !entity->dead ? entity->parent->id : 0;
    if (parent_id == entity->known_parent) return;
    resample_family(sync, entity->known_parent);
    if (!entity->fresh) resample_family(sync, entity->id);
    entity->known_parent = parent_id;
}

static void come_near(void *replica, mw_entity *root) {
    if (!mw_replica_find(replica, root)) set_family_seen(replica, root, true, MW_ARRIVALS);
}

/* Hiding changes the map, so those to hide are listed first. */
static void hide_distant(mw_sync *sync, mw_replica *replica) {
    mw_buf *distant = &sync->scratch;
    mw_buf_clear(distant);
    size_t cursor = 0;
    for (const mw_seen *seen; (seen = mw_map_next(&replica->seen, &cursor));) {
        const mw_entity *root = mw_family_root(seen->entity);
        const mw_occupant *occupant = root->cube ? &root->cube->occupants.items[root->place_in_cube] : NULL;
        if (!occupant || mw_within(occupant->at, replica->focus.centre, replica->focus.radius)) continue;
        mw_write_uint(distant, seen->entity->id);
    }
    if (distant->failed) mw_replica_fail(replica);
    for (mw_reader ids = mw_reader_of(mw_buf_bytes(distant)); ids.left;) {
        mw_seen_hide(mw_map_get(&replica->seen, mw_read_uint(&ids, UINT64_MAX)));
    }
}

static void reconsider_all(const mw_sync *sync, mw_replica *replica) {
    for (uint32_t id = 1; id < MW_MAX_TABLES; id++) {
        mw_entity *entity = replica->subscribed[id] ? sync->world->tables[id]->first : NULL;
        for (; entity; entity = entity->next) set_seen(replica, entity, mw_sync_visible(replica, entity), MW_ARRIVALS);
    }
}

static void look_around(mw_sync *sync, mw_replica *replica) {
    mw_focus *focus = &replica->focus;
    if (replica->unsure) {
        reconsider_all(sync, replica);
    } else if (focus->id) {
        if (focus->moved) hide_distant(sync, replica);
        mw_grid_query(&sync->grid, focus->centre, focus->radius, !focus->moved, come_near, replica);
    }
    replica->unsure = focus->moved = false;
}

void mw_interest_update(mw_sync *sync) {
    const mw_world *world = sync->world;
    follow_focuses(sync);
    for (size_t i = 0; i < world->changed.count; i++) follow_entity(sync, world->changed.items[i]);
    for (size_t i = 0; i < sync->hub->peers.count; i++) {
        if (replica_at(sync, i)) look_around(sync, replica_at(sync, i));
    }
    for (size_t i = 0; i < world->changed.count; i++) follow_kin(sync, world->changed.items[i]);
}
