/* Which samples a peer is sure to have, at no cost for each acknowledgement.
 *
 * A record has a byte for each of its entity's last eight samples, the newest lowest: MW_UNSENT, MW_ARRIVED,
 * or the tag of the packet that carried it. Only a packet that was lost goes back to its records, and clears
 * its tag. So a tag of no packet in flight is that of one that arrived. Tags repeat every 128 packets, which
 * can only make an old sample seem unsure for a moment. */
#ifndef MW_SYNC_FLIGHTS_H
#define MW_SYNC_FLIGHTS_H

#include <string.h>

#include "sync/sync.h"

#define MW_MAX_FLIGHTS 64
#define MW_EACH_BYTE 0x0101010101010101ULL

enum { MW_UNSENT, MW_ARRIVED, MW_TAGGED = 0x80 };

static inline uint8_t mw_packet_tag(uint64_t packet) {
    return (uint8_t)(packet | MW_TAGGED);
}

static inline bool mw_has_arrived(const mw_flights *flights, uint8_t carrier) {
    if (carrier < MW_TAGGED) return carrier == MW_ARRIVED;
    return (carrier - flights->first) % MW_TAGGED > flights->ends.count; /* the one being written counts too */
}

/* How many samples back the newest one lies that a delta can build on; 0 if there is none.
 * This is mw_has_arrived for all eight bytes at once, since a loop's length could not be predicted. */
static inline uint32_t mw_base_age(const mw_flights *flights, uint64_t carriers) {
    const uint64_t tops = MW_EACH_BYTE * MW_TAGGED;
    uint64_t settled = (((carriers | tops) - flights->firsts) & ~tops) + flights->spares;
    uint64_t arrived = ((carriers & settled) | (~carriers & carriers << 7)) & tops;
    return ((uint32_t)__builtin_ctzll(arrived >> 8 | 1ULL << 63) / 8 + 1) % MW_SAMPLE_HISTORY;
}

/* A sample's entry among `samples`. It is encoded once for all watchers. */
typedef struct {
    uint8_t data[MW_SHORT_BYTES];
    size_t size;
} mw_note;

static inline mw_note mw_note_of(uint64_t id, bool gated) {
    mw_note note = {0};
    uint64_t rest = id << 1 | gated;
    for (; rest >= 0x80; rest >>= 7) note.data[note.size++] = (uint8_t)(rest | 0x80);
    note.data[note.size++] = (uint8_t)rest;
    return note;
}

static inline bool mw_flights_have_room(const mw_flights *flights) {
    return flights->samples.count + MW_SHORT_BYTES <= flights->samples.capacity;
}

/* Adds it to the packet that is being written. There must be room. */
static inline void mw_flights_note(mw_flights *flights, mw_note note) {
    uint8_t *end = flights->samples.items + flights->samples.count;
    flights->samples.count += note.size;
    memcpy(end, note.data, sizeof note.data);
}

/* For a zeroed one, and whenever `first` or `ends` has changed. */
void mw_flights_sum_up(mw_flights *flights);
/* That packet has left. */
void mw_flights_add(mw_replica *replica, uint64_t tick);
/* Gives up on packets after too long a silence, or when there are too many, so that their samples go again. */
void mw_flights_expire(mw_replica *replica, const mw_tick *tick);

#endif
