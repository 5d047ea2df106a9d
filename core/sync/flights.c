#include "sync/flights.h"

#include "sync/parts.h"

#define SPARE_TICKS 3

static void lose_sample(const mw_replica *replica, uint64_t id, uint8_t tag) {
    mw_seen *seen = mw_map_get(&replica->seen, id);
    if (!seen || !seen->introduced) return;
    if ((uint8_t)seen->carriers == tag) mw_seen_enqueue(seen, MW_STREAMS);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(seen->carriers >> shift) == tag) seen->carriers &= ~(0xFFULL << shift);
    }
}

/* Those of the oldest packet: all, or only the gated. */
static void lose_samples(const mw_replica *replica, mw_bytes notes, bool all) {
    for (mw_reader reader = mw_reader_of(notes); reader.left;) {
        uint64_t note = mw_read_uint(&reader, UINT64_MAX);
        if (all || note & 1) lose_sample(replica, note >> 1, mw_packet_tag(replica->flights.first));
    }
}

void mw_flights_sum_up(mw_flights *flights) {
    flights->firsts = MW_EACH_BYTE * (flights->first % MW_TAGGED);
    flights->spares = MW_EACH_BYTE * (MW_TAGGED - 1 - flights->ends.count % MW_TAGGED);
    flights->next_tag = mw_packet_tag(flights->first + flights->ends.count);
}

/* Settles the packets before `end`, by an acknowledgement. What that does not cover is lost. */
static void settle(mw_replica *replica, uint64_t end, mw_ack ack) {
    mw_flights *flights = &replica->flights;
    size_t packets = 0, samples = 0;
    for (; flights->first < end && packets < flights->ends.count; flights->first++, packets++) {
        uint64_t back = ack.packets - 1 - flights->first;
        bool missed = back >= 32 || ack.missed >> back & 1, partial = missed || ack.partial >> back & 1;
        mw_bytes notes = {flights->samples.items, flights->ends.items[packets]};
        if (partial && notes.size > samples)
            lose_samples(replica, (mw_bytes){notes.data + samples, notes.size - samples}, missed);
        samples = flights->ends.items[packets];
    }
    MW_SHIFT(flights->ends, packets);
    MW_SHIFT(flights->samples, samples);
    for (size_t i = 0; i < flights->ends.count; i++) flights->ends.items[i] -= samples;
    mw_flights_sum_up(flights);
}

bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack) {
    const uint64_t *sent = replica->peer->seal.sent;
    if (ack.batches > sent[MW_CHANNEL_ORDERED] || ack.packets > sent[MW_CHANNEL_UNRELIABLE]) return false;
    replica->ack = ack;
    settle(replica, ack.packets, ack);
    return true;
}

void mw_flights_add(mw_replica *replica, uint64_t tick) {
    mw_flights *flights = &replica->flights;
    if (!MW_PUSH(flights->ends, flights->samples.count)) mw_replica_fail(replica);
    flights->last_tick = tick;
    mw_flights_sum_up(flights);
}

/* While packets follow each other, the next to arrive reveals a loss. Only the last needs a time-out. */
void mw_flights_expire(mw_replica *replica, const mw_tick *tick) {
    const mw_flights *flights = &replica->flights;
    if (!flights->ends.count) return;
    uint64_t patience = replica->peer->conn->round_trip_ms * tick->hz / 1000 + MW_ACK_QUIET_TICKS + SPARE_TICKS;
    size_t kept = tick->number - flights->last_tick < patience ? MW_MAX_FLIGHTS : 0;
    if (flights->ends.count > kept) settle(replica, flights->first + flights->ends.count - kept, replica->ack);
}
