/* What a sealed packet on the unreliable channel holds. One that is overtaken is never opened, so
 * each end sees the other's in order, with gaps. A packet's number is the counter that seals it.
 *
 * server to client
 *   uint   how many ordered batches were sent before this
 *   uint   game time in microseconds
 *   uint   the serial of the last input that arrived
 *   then items:
 *     uint   0 for an event; or an entity's id, by its step from the last one in the packet (mw_id_step)
 *     byte   MW_ITEM_*
 *     uint   with MW_ITEM_LATE: how many microseconds old the sample is
 *     uint   with MW_ITEM_NEEDS_BATCH: how many of those batches the client may lack; the rest is then in a blob
 *     a sample or a delta (sample.h); or a uint message and its fields
 *   one item may instead be: uint 0, byte MW_ITEM_PROGRESS, and a blob with a progress report (prediction.h)
 *
 * A client ignores a packet that a later batch has overtaken, and skips an item that depends on a
 * batch which it lacks. A family's items share a packet and depend on the same batch, so they apply together or not at
 * all. A progress report depends on every batch before it; without one, only its first number counts.
 *
 * client to server
 *   uint   how many ordered batches arrived
 *   uint   1 + the number of the last packet that was applied
 *   uint   a bit for that packet and each of the 31 before it that were not applied
 *   uint   likewise, for those in which an item was skipped
 *   then the oldest inputs that are not acknowledged, each: uint serial, uint message, blob fields
 *   or else uint 0, uint the first one's number, and predicted inputs in order,
 *     each: uint message, blob stamp, blob fields
 *     and before any of those: uint 0, uint how many requests must have run before it and the rest
 */
#pragma once

#include "wire/bytes.h"

enum {
    MW_ITEM_SLOT = 0x07,   /* where in its history the client keeps this sample */
    MW_ITEM_AGE_SHIFT = 3, /* three bits: how many slots back the delta's base is; 0 for a whole sample */
    MW_ITEM_LATE = 0x40,
    MW_ITEM_NEEDS_BATCH = 0x80,
    MW_ITEM_PROGRESS = 0x01, /* after the id 0 */
};

/* An entity's id grows with the age of its world, but those that change in one tick are often close. So an item gives
 * the zigzag form of the difference from the id before it, plus 1. Before a packet's first comes 0. */
static inline uint64_t mw_id_step(uint64_t previous, uint64_t id) {
    return mw_zigzag((int64_t)(id - previous)) + 1;
}

/* Reads the start of an item, and returns its entity's id, which it also stores in `previous`; or else 0. */
static inline uint64_t mw_read_item_id(mw_reader *reader, uint64_t *previous) {
    uint64_t step = mw_read_uint(reader, UINT64_MAX);
    if (!step) return 0;
    *previous += (uint64_t)mw_unzigzag(step - 1);
    if (*previous == 0 || *previous > INT64_MAX) mw_reader_fail(reader);
    return reader->failed ? 0 : *previous;
}

/* A client acknowledges with its inputs. Without any, it waits for this many packets, or for this many ticks
 * without one; but not after a loss, nor while the bases of its deltas are this old. */
enum { MW_ACK_EVERY_PACKETS = 8, MW_ACK_QUIET_TICKS = 2, MW_ACK_BASE_AGE = 5 };

typedef struct {
    uint64_t batches, packets;
    uint32_t missed, partial;
} mw_ack;

/* Records that packet number `packets - 1` was applied, `whole` or in part, and that any between it and the previous
 * one were lost. */
static inline void mw_ack_record(mw_ack *ack, uint64_t packets, bool whole) {
    uint64_t gap = packets - ack->packets;
    ack->missed = gap < 32 ? ack->missed << gap | ((1U << gap) - 2) : UINT32_MAX - 1;
    ack->partial = (gap < 32 ? ack->partial << gap : 0) | !whole;
    ack->packets = packets;
}

static inline void mw_ack_write(mw_buf *out, mw_ack ack) {
    mw_write_uint(out, ack.batches);
    mw_write_uint(out, ack.packets);
    mw_write_uint(out, ack.missed);
    mw_write_uint(out, ack.partial);
}
