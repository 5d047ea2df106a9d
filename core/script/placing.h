/* Puts entities in rooms for a script, or raises. world/rooms.h explains rooms. */
#pragma once

#include "script/script.h"

/* Puts the entity in the room at `index`, which is an entity or nil. */
void mw_place_entity(lua_State *L, mw_entity *entity, int index);
/* After an entity has been given a parent: puts it in that one's room. */
void mw_place_with_parent(lua_State *L, mw_entity *entity);
