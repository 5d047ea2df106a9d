/* The history that mw.rewind reads, as tracks (world/track.h) of the samples that clients are sent; and teleports,
 * which cut both that history and the clients' own. */
#pragma once

#include "sync/state.h"

/* Records a sample that is about to become the entity's latest. */
void mw_history_record(const mw_sync *sync, const mw_entity *entity, mw_bytes sample);
/* This tick's move of the entity and its descendants is not to be smoothed, nor rewound across. */
void mw_history_teleport(mw_sync *sync, mw_entity *entity);
/* After a tick has been sent: forgets what no rewind can reach. */
void mw_history_trim(mw_sync *sync);
