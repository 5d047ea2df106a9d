/* One speaker's adaptive jitter buffer. It puts frames in order, and decides when each is played. It neither allocates
 * nor decodes, and reads no clock: the caller passes the time, as the milliseconds of sound that it has played.
 *
 * A frame's transit is its time of arrival less its place in the talkspurt. The buffer aims to play each frame one
 * frame later than nine in ten of the recent transits. The extra frame is for FEC, since the copy of a lost frame
 * travels in the next one. The buffer moves towards that aim by inserting or skipping a frame, in a pause if it can. */
#pragma once

#include "wire/voice.h"

#define MW_JITTER_HISTORY 64 /* the transits that count as recent */

typedef struct {
    bool is_held, is_end;
    uint16_t size;
    uint8_t payload[MW_MAX_VOICE_PAYLOAD_BYTES];
} mw_jitter_slot;

/* A zeroed one is idle. Places count frames from the first that arrived in the talkspurt, and may be negative. */
typedef struct {
    enum { MW_JITTER_IDLE, MW_JITTER_WAITING, MW_JITTER_PLAYING } state;
    mw_jitter_slot slots[MW_JITTER_FRAMES]; /* by sequence number */
    uint16_t next_sequence;                 /* of the frame to play next */
    int64_t next_place, newest_place;
    int64_t transits_ms[MW_JITTER_HISTORY];
    uint64_t arrivals;           /* in this talkspurt */
    int64_t spread_ms;           /* how far the slow transits lie above the median; it outlasts the talkspurt */
    bool has_spread;             /* that has been measured */
    int64_t stragglers_until_ms; /* until then, a frame of the talkspurt that has ended starts no new one */
    int misses;                  /* frames in a row that were not there to play */
    int postponed;               /* frames in a row at which a change of delay has waited for a pause */
} mw_jitter;

typedef enum {
    MW_PLAY_NOTHING,   /* no talkspurt is being played */
    MW_PLAY_FRAME,     /* decode the payload */
    MW_PLAY_RECOVERED, /* the frame is missing: decode its copy in the payload, which is the next frame's */
    MW_PLAY_CONCEALED, /* the frame and its copy are missing */
    MW_PLAY_INSERTED,  /* conceal too: the buffer is lengthening its delay */
    MW_PLAY_COUNT,
} mw_play;

/* Copies a frame, whose payload must fit a slot. False if it came too late to be played, or twice. */
bool mw_jitter_put(mw_jitter *jitter, const mw_voice_frame *frame, int64_t now_ms);
/* Says what to play for the next 20 ms. After MW_PLAY_NOTHING it may be asked again at any time. `is_pause` tells that
 * the last frame was nearly silent. The payload is valid until the next put. */
mw_play mw_jitter_get(mw_jitter *jitter, int64_t now_ms, bool is_pause, mw_bytes *payload);
/* Drops the frames that are held, and ends the talkspurt. */
void mw_jitter_clear(mw_jitter *jitter);
