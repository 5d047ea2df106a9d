/* Writes a peer's unreliable packets for a tick. wire/datagram.h has the layout.
 *
 * A sample takes one of two paths. Usually it is copied straight into the next packet of each watcher, at the moment
 * that it is taken. If it is long, belongs to a family, finds that packet full or was lost before, it joins the back of
 * the peer's MW_STREAMS queue instead. When the byte budget is short, the queue gives every family the same share. */
#pragma once

#include "sync/state.h"

/* Passes an entity's new sample to its watchers. `is_final` says that this tick will take no other of it. */
void mw_offer_sample(mw_sync *sync, mw_entity *entity, bool is_final);
/* Sends the peer's unreliable events and what was drafted; and with `with_samples`, its queue too. */
void mw_send_packets(mw_sync *sync, mw_replica *replica, bool with_samples);
