/* The events that a server's mods send to players. Each is encoded at once, and queued when its transaction commits. */
#pragma once

#include "server/state.h"

/* The server's mw_side.release_held. */
bool mw_release_event(void *side, mw_peer *peer, uint32_t id, mw_bytes fields);
