/* The option `reconnect`. A core cannot change servers, since its mods and ids belong to one. So a second core, the
 * candidate, joins in the background, and takes the first one's place in the node. The first one is then retired: it
 * says goodbye, and is destroyed. lua/moonwire/node/client/reconnect.lua decides when. */
#pragma once

#include "api/node.h"

/* Follows an update of the node's own core. Returns how long the caller may wait. */
uint64_t mw_reconnect_update(mw_node *node, uint64_t now_ns);
