/* Tracks which samples have reached a peer, so that a delta can use one of them as its baseline, and a lost one is sent
 * again.
 *
 * A watcher's `packet_tags` has a byte for each of its entity's last eight samples, the newest lowest. Each is
 * MW_UNSENT, MW_ARRIVED, or the tag of the packet that carried it. An acknowledgement touches no watcher. Only a packet
 * that was lost goes back to its watchers, and clears its tag there. So a tag that belongs to no packet in flight
 * belongs to one that arrived. Tags repeat every 128 packets, which can only make an old sample seem unconfirmed for a
 * moment. */
#pragma once

#include <string.h>

#include "sync/state.h"

#define MW_MAX_IN_FLIGHT 64

enum { MW_UNSENT, MW_ARRIVED, MW_TAGGED = 0x80 };

static inline uint8_t mw_packet_tag(uint64_t packet) {
    return (uint8_t)(packet | MW_TAGGED);
}

static inline bool mw_has_arrived(const mw_in_flight *in_flight, uint8_t tag) {
    if (tag < MW_TAGGED) return tag == MW_ARRIVED;
    return (tag - in_flight->first) % MW_TAGGED >
           in_flight->ends.count; /* the packet that is being written counts too */
}

/* Returns how many samples back the newest one that has arrived is, or 0 if none has. */
static inline uint32_t mw_baseline_age(const mw_in_flight *in_flight, uint64_t packet_tags) {
    for (uint32_t age = 1; age < MW_SAMPLE_HISTORY; age++) {
        if (mw_has_arrived(in_flight, (uint8_t)(packet_tags >> 8 * age))) return age;
    }
    return 0;
}

/* The tag of the packet that is being written. */
static inline uint8_t mw_next_tag(const mw_in_flight *in_flight) {
    return mw_packet_tag(in_flight->first + in_flight->ends.count);
}

/* Says what a packet carried, in case it is lost: a uint of the entity's id times 2, plus 1 if it depended on a batch.
 */
typedef struct {
    uint8_t data[MW_SHORT_BYTES];
    size_t size;
} mw_sent_sample;

static inline mw_sent_sample mw_sent_sample_of(uint64_t id, bool needs_batch) {
    mw_sent_sample sent = {0};
    uint64_t rest = id << 1 | needs_batch;
    for (; rest >= 0x80; rest >>= 7) sent.data[sent.size++] = (uint8_t)(rest | 0x80);
    sent.data[sent.size++] = (uint8_t)rest;
    return sent;
}

static inline bool mw_in_flight_has_room(const mw_in_flight *in_flight) {
    return in_flight->samples.count + MW_SHORT_BYTES <= in_flight->samples.capacity;
}

/* Records a sample as part of the packet that is being written. There must be room. */
static inline void mw_in_flight_record(mw_in_flight *in_flight, mw_sent_sample sent) {
    uint8_t *end = in_flight->samples.items + in_flight->samples.count;
    in_flight->samples.count += sent.size;
    memcpy(end, sent.data, sizeof sent.data);
}

/* Records that the packet which was being written has been sent. */
void mw_in_flight_add(mw_replica *replica, uint64_t tick);
/* Takes packets for lost after too long a silence, or when there are too many, so that their samples go again. */
void mw_in_flight_expire(mw_replica *replica, const mw_tick *tick);
/* Takes the peer's acknowledgement. False if it acknowledges what was never sent. */
bool mw_sync_acknowledge(mw_replica *replica, mw_ack ack);
