/* The client's side of replication: applies the server's state, through the journal.
 * What is malformed or does not fit the world fails the reader, as does running out of memory. */
#pragma once

#include "wire/datagram.h"
#include "wire/frame.h"
#include "world/journal.h"

/* Applies the body of a RESYNC, SWEEP, SPAWN, CHANGE, DESPAWN or SAMPLE frame of the batch with this time. */
void mw_mirror_apply(mw_world *world, mw_frame frame, mw_reader *reader, double time_s);

/* Applies the body of a packet's item: a sample, or a delta, as `flags` say. */
void mw_mirror_sample(mw_world *world, uint64_t id, unsigned flags, mw_reader *reader, double time_s, mw_buf *scratch);

/* Applies the samples at the end of a progress report. No delta refers to them, so they are not kept. */
void mw_mirror_steered(mw_world *world, mw_reader *reader, double time_s);

/* After a commit: reports as changed each observed field that refers to an entity which has just
 * come into view. Its old value is empty, which stands for nil. */
void mw_mirror_resolve(const mw_world *world, mw_change_fn *notice, void *context);

/* When the server took the last sample of the entity's family; 0 if it has none. */
double mw_mirror_sampled_s(const mw_world *world, const mw_entity *entity);
