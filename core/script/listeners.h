/* Tells the VMs that observe a table of its entities' spawns, changes and despawns. */
#pragma once

#include "world/journal.h"

/* What scripts call each mw_change. NULL ends the list. */
extern const char *const mw_change_names[];

/* An mw_change_fn whose context is the mw_script. It queues an effect, so the listeners run at the next settling. */
void mw_listeners_queue(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old);
