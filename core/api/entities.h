/* What the functions of moonwire.h that read entities share. */
#pragma once

#include "api/node.h"

/* Finds an entity type by the name that a game gave, or fails as a function of moonwire.h does. */
mw_result mw_find_table(mw_node *node, const char *name, const mw_table **out);
