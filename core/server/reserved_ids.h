/* The entity ids that a server sets aside for one client. That client gives them to the entities that its predictions
 * spawn, and the server gives the same ones to the real entities, so the two never have to be matched up. */
#pragma once

#include "wire/prediction.h"
#include "world/world.h"

typedef struct {
    uint64_t first; /* 0 for no block */
    uint8_t used[MW_RESERVED_IDS / 8];
} mw_id_block;

/* The client moves on to a new block when it hears of it, so messages on their way may still name the one before. */
typedef struct {
    mw_id_block current, previous;
} mw_reserved_ids;

/* Starts a new block. */
void mw_reserved_ids_grant(mw_reserved_ids *ids, mw_world *world);
/* Whether a stamp's spawns show that the client is past the middle of the current block. */
bool mw_reserved_ids_run_low(const mw_reserved_ids *ids, mw_bytes spawns);
/* Whether the client may have an entity with this id. It may so only once. */
bool mw_reserved_ids_claim(mw_reserved_ids *ids, const mw_world *world, uint64_t id);
