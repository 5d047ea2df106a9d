/* The client's side of replication: applies the server's state frames, through the journal. */
#ifndef MW_SYNC_MIRROR_H
#define MW_SYNC_MIRROR_H

#include "wire/frame.h"
#include "world/world.h"

/* Applies the body of a DOUBT, SWEEP, SPAWN, CHANGE or DESPAWN frame.
 * One that is malformed or does not fit the world fails the reader, as does running out of memory. */
void mw_mirror_apply(mw_world *world, mw_frame frame, mw_reader *reader);

#endif
