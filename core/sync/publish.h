/* Takes samples of `stream` fields. All fields of one rate have their turn on the same ticks. So a family is sampled at
 * one instant, and a peer's share of the samples fills few packets. */
#pragma once

#include "sync/state.h"

/* Records that these stream fields changed, and takes a sample if it is their turn. */
void mw_stream_touch(mw_sync *sync, mw_entity *entity, uint64_t fields);
/* Takes a sample of each entity that has an earlier change whose turn it now is. */
void mw_stream_publish_due(mw_sync *sync);
/* Takes a sample now, unless the last one is current. False means out of memory. */
bool mw_stream_publish(mw_sync *sync, mw_entity *entity);
