/* Rooms. Any entity can be one, and what is in it is seen only by the players who are in it too (sync/interest.h).
 *
 * An entity's room is a built-in reference field, which every member of a family has the same. A player is in a room by
 * way of an *occupant*: an entity in that room, which has the player as its owner and their id as its key. Each mod has
 * two tables of occupants, one for its saved rooms and one for the rest. So transactions, saves, a standby and clients
 * all follow rooms as they do any other field, and a room needs no state of its own.
 *
 * A room is given by its id, or 0 for none. An entity can outlast its room, as when only the entity was saved. It is
 * then still in that room, where nobody sees it. Each function that returns a bool returns false if memory runs out. */
#pragma once

#include "world/index.h"

/* Whether any of the table's entities may be in a room. */
static inline bool mw_table_has_rooms(const mw_table *table) {
    return table->has_placed && table->layout->room_field && !table->layout->hidden;
}

static inline uint64_t mw_entity_room(const mw_entity *entity) {
    const mw_table *table = entity->table;
    return table->has_placed && table->layout->room_field ? mw_entity_ref(entity, table->layout->room_field) : 0;
}

/* The occupant that says where the player is, or NULL. */
mw_entity *mw_rooms_find_occupant(const mw_world *world, uint64_t player);
uint64_t mw_player_room(const mw_world *world, uint64_t player);

/* Puts an entity and its descendants in a room. */
bool mw_rooms_place(mw_world *world, mw_entity *top, uint64_t room);
/* `room` may be NULL. */
bool mw_rooms_place_player(mw_world *world, uint64_t player, const mw_entity *room);

/* After saved rows have joined a world that has moved on without them: puts each family wholly in its root's room, and
 * leaves each player one occupant. */
bool mw_rooms_mend(mw_world *world);

/* Gives the entities of a table that has rooms which are in the room, in the order of their ids. */
bool mw_rooms_range(mw_world *world, mw_table *table, uint64_t room, mw_range *range);
/* Appends the ids of all that is in a room, occupants too, table by table. */
bool mw_rooms_list(mw_world *world, uint64_t room, mw_ids *ids);
/* Despawns what is in each entity that the journal has despawned from `mark` on. With `spares_saved`, a family that has
 * a saved member stays, since its room is only being unloaded or restored. */
bool mw_rooms_clear_despawned(mw_world *world, size_t mark, bool spares_saved);
