#include "script/placing.h"

#include "script/handle.h"
#include "world/rooms.h"

static void place_family(lua_State *L, mw_entity *top, uint64_t room) {
    for (const mw_entity *member = top; room && member; member = mw_family_next(top, member)) {
        const mw_type *layout = member->table->layout;
        if (!layout->room_field && !member->dead)
            mw_raise(L, "%s has the most fields that a type can, and a room needs one more", layout->name);
    }
    if (!mw_rooms_place(&mw_state_of(L)->world, top, room)) mw_raise_no_memory(L);
}

/* A client may be in a room whose entity it does not see, so there any id will do. */
void mw_place_entity(lua_State *L, mw_entity *entity, int index) {
    mw_world *world = &mw_state_of(L)->world;
    const mw_handle *handle = mw_handle_test(L, index);
    if (!lua_isnil(L, index) && !(handle && handle->tag == MW_TAG_ENTITY))
        mw_raise(L, "a room is an entity, not %s", mw_type_name(L, index));
    uint64_t room = handle ? handle->id : 0;
    if (room && world->is_server && !mw_world_find(world, room)) mw_raise(L, "that room no longer exists");
    if (room == mw_entity_room(entity)) return;
    if (entity->parent || mw_world_find_parent(world, entity)) {
        mw_raise(L, "%s#%I has a parent, and is in that one's room; set its parent to nil first",
                 entity->table->layout->name, (lua_Integer)entity->id);
    }
    place_family(L, entity, room);
}

void mw_place_with_parent(lua_State *L, mw_entity *entity) {
    const mw_world *world = &mw_state_of(L)->world;
    const mw_entity *parent = world->has_rooms ? mw_world_find_parent(world, entity) : NULL;
    if (parent) place_family(L, entity, mw_entity_room(parent));
}
