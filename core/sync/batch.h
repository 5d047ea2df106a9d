/* Writes a peer's ordered batch for a tick. wire/frame.h has the layout. */
#pragma once

#include "sync/state.h"

/* Sends nothing if there is nothing to say. */
void mw_send_batch(mw_sync *sync, mw_replica *replica);
