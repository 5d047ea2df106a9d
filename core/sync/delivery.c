#include "sync/delivery.h"

#include "sync/replica.h"

#define SPARE_TICKS 3

/* Marks the samples that the lost packet carried as unsent. The entity is sent again only if one was its newest. */
static void lose_sample(const mw_replica *replica, uint64_t id, uint8_t tag) {
    mw_watcher *watcher = mw_map_get(&replica->watchers, id);
    if (!watcher || !watcher->introduced) return;
    if ((uint8_t)watcher->packet_tags == tag) mw_watcher_enqueue(watcher, MW_STREAMS);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(watcher->packet_tags >> shift) == tag) watcher->packet_tags &= ~(0xFFULL << shift);
    }
}

/* Loses the samples of the oldest packet: all of them, or if it arrived in part, those that named a batch which the
 * client may have lacked. */
static void lose_samples(const mw_replica *replica, mw_bytes sent, bool all) {
    for (mw_reader reader = mw_reader_of(sent); reader.left;) {
        uint64_t entry = mw_read_uint(&reader, UINT64_MAX);
        if (all || entry & 1) lose_sample(replica, entry >> 1, mw_packet_tag(replica->in_flight.first));
    }
}

/* Takes the packets before `end` out of flight. Any that the acknowledgement does not confirm is lost. */
static void retire(mw_replica *replica, uint64_t end, mw_ack ack) {
    mw_in_flight *in_flight = &replica->in_flight;
    size_t packets = 0, samples = 0;
    for (; in_flight->first < end && packets < in_flight->ends.count; in_flight->first++, packets++) {
        uint64_t back = ack.packets - 1 - in_flight->first;
        bool missed = back >= 32 || ack.missed >> back & 1, partial = missed || ack.partial >> back & 1;
        mw_bytes sent = {in_flight->samples.items, in_flight->ends.items[packets]};
        if (partial && sent.size > samples)
            lose_samples(replica, (mw_bytes){sent.data + samples, sent.size - samples}, missed);
        samples = in_flight->ends.items[packets];
    }
    MW_SHIFT(in_flight->ends, packets);
    MW_SHIFT(in_flight->samples, samples);
    for (size_t i = 0; i < in_flight->ends.count; i++) in_flight->ends.items[i] -= samples;
}

bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack) {
    const uint64_t *sent = replica->peer->seal.sent;
    if (ack.batches > sent[MW_CHANNEL_ORDERED] || ack.packets > sent[MW_CHANNEL_UNRELIABLE]) return false;
    replica->ack = ack;
    retire(replica, ack.packets, ack);
    return true;
}

void mw_in_flight_add(mw_replica *replica, uint64_t tick) {
    mw_in_flight *in_flight = &replica->in_flight;
    if (!MW_PUSH(in_flight->ends, in_flight->samples.count)) mw_replica_fail(replica);
    in_flight->last_tick = tick;
}

/* While packets follow each other, the next to arrive reveals a loss. Only the last needs a time-out. */
void mw_in_flight_expire(mw_replica *replica, const mw_tick *tick) {
    const mw_in_flight *in_flight = &replica->in_flight;
    if (!in_flight->ends.count) return;
    uint64_t patience = replica->peer->conn->round_trip_ms * tick->hz / 1000 + MW_ACK_QUIET_TICKS + SPARE_TICKS;
    size_t kept = tick->number - in_flight->last_tick < patience ? MW_MAX_IN_FLIGHT : 0;
    if (in_flight->ends.count > kept) retire(replica, in_flight->first + in_flight->ends.count - kept, replica->ack);
}
