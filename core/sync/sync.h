/* A server's replication: sends each peer the part of the world that it may see. mirror.h is the client's half.
 *
 * No frame is ever queued, only a mark that an entity has changed for a peer. Frames are written from current data when
 * the peer can take them. So the changes of a peer that lags merge, and what it costs is bounded by what it sees.
 *
 * A family is a root entity and its descendants. It is seen whole or not at all, except for members that mw.show gave
 * lists of their own, and its `stream` fields travel together.
 *
 * A tick decides who sees what (interest.h), takes samples of the stream fields (publish.h), and then writes each
 * peer's ordered batch (batch.h) and unreliable packets (packets.h). Running out of memory anywhere in this folder
 * closes the peers concerned, because their copies would be wrong. */
#pragma once

#include "sync/state.h"

/* Gives a peer its replica. */
void mw_sync_attach(mw_sync *sync, mw_peer *peer);
void mw_sync_detach(mw_sync *sync, mw_peer *peer);
void mw_sync_free(mw_sync *sync);

/* Hands the world's committed changes to the replicas, reaps it, and sends each peer its share.
 * `last_ns` is what the whole of the last tick cost. */
void mw_sync_tick(mw_sync *sync, uint64_t number, uint32_t hz, uint64_t time_us, uint64_t last_ns);

/* Whether the changes since the last tick must wait for the next. Samples are taken only at ticks. */
bool mw_sync_needs_tick(const mw_sync *sync);
/* Between two ticks, unless mw_sync_needs_tick: hands over the changes and reaps as a tick does, but sends
 * only the batches that have an answer, out of what is left of the last tick's budgets. */
void mw_sync_answer_early(mw_sync *sync, uint64_t time_us);
