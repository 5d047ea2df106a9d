/* Interest management: who sees what.
 *
 * A family's root decides. If it is in a room, only the players in that room can see it. Then, if mw.show gave it a
 * list of players, they see it. Otherwise, if it has a `position` and the player has a focus, distance decides.
 * Otherwise everyone sees it. A list on any other member narrows that further, for the member and its descendants. */
#pragma once

#include "sync/state.h"

bool mw_sync_visible(const mw_replica *replica, const mw_entity *entity);
/* Likewise, between two ticks. The player may have left the entity's room since the last. */
bool mw_sync_still_visible(const mw_sync *sync, const mw_replica *replica, const mw_entity *entity);
/* `entity`, or an ancestor, must have a `position`. NULL removes the focus. */
void mw_sync_focus(mw_replica *replica, const mw_entity *entity, double radius, uint32_t mod);
/* Finds where the entity, or its nearest ancestor with a `position`, is. False if there is none, or it is NULL. */
bool mw_sync_locate(const mw_entity *entity, mw_point *at);

/* A tick calls these four in order, to bring the watchers into line with the world's committed changes. */

/* Moves each player to their room, and each focus to where its entity now is. */
void mw_interest_begin(mw_sync *sync);
/* For each entity that changed: moves it in the grid, and handles a spawn, a despawn, or a new parent, list or room.
 * Returns true if it has no family and only moved; mw_interest_leave may then be called for it at once. */
bool mw_interest_follow(mw_sync *sync, mw_entity *entity);
/* Shows each player who has moved their new room. Finds what has entered each focus, and what a moving focus has left
 * behind. */
void mw_interest_finish(mw_sync *sync);
/* For each entity that changed: if it is a root that moved out of a focus, hides it from that player. */
void mw_interest_leave(const mw_sync *sync, mw_entity *root);
