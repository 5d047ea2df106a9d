/* Finds an entity's descendants on a client, which keeps no links between the members of a family. */
#pragma once

#include "world/world.h"

/* Fills an empty list with the ids of `top` and its descendants, parents first. False means out of memory. */
bool mw_family_list(mw_world *world, const mw_entity *top, mw_ids *ids);
