/* Writes a peer's ordered batch for a tick. wire/frame.h has the layout. */
#ifndef MW_SYNC_BATCH_H
#define MW_SYNC_BATCH_H

#include "sync/state.h"

/* Sends nothing if there is nothing to say. */
void mw_send_batch(mw_sync *sync, mw_replica *replica);

#endif
