/* Computes `viewer` fields, whose value a mod's mw.view function gives for each player. */
#pragma once

#include "world/world.h"

/* The server's mw_sync_hooks.view, whose context is the mw_script. */
uint64_t mw_compute_view(void *context, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out);
