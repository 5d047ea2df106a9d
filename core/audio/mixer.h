/* What a client hears: a jitter buffer, a decoder and a gain for each speaker, and the sum of their sound.
 * Its memory is bounded by MW_MAX_MIXED_VOICES, and nothing is decoded unless mw_mixer_read is called. */
#pragma once

#include "audio/codec.h"
#include "audio/jitter.h"

typedef struct {
    uint32_t speaker;
    uint8_t distance;         /* from the newest frame */
    uint16_t newest_sequence; /* of those that have arrived */
    double speaking_until_s;  /* by the clock of mw_mixer_put */
    bool is_announced;        /* the owner has told others that this player is speaking; it sets and clears this */
    float gain;               /* set by the owner. It starts at 0, so that a muted player is never heard */
    float current_gain;       /* follows `gain` within a few milliseconds, because a jump would click */
    mw_jitter jitter;
    mw_opus_decoder *decoder;
    bool is_playing;
    double level, peak_level; /* of the last frame, and of the recent ones */
    int16_t samples[MW_FRAME_SAMPLES];
    size_t unread; /* at the end of `samples` */
} mw_voice_stream;

/* A zeroed one is ready. */
typedef struct {
    mw_voice_stream *streams[MW_MAX_MIXED_VOICES];
    size_t count;
    uint64_t samples_read;          /* the jitter buffers' clock */
    uint64_t received, late;        /* frames */
    uint64_t played[MW_PLAY_COUNT]; /* frames, by how they were played */
} mw_mixer;

/* Takes a frame. It is dropped if memory runs out, or if as many others are speaking as there can be streams. */
void mw_mixer_put(mw_mixer *mixer, const mw_voice_frame *frame, double now_s);
/* Gives the next samples, which are silence where nobody speaks. False if a decoder could not be created. */
bool mw_mixer_read(mw_mixer *mixer, int16_t *samples, size_t count, double now_s);
/* Returns NULL if the player has no stream. */
mw_voice_stream *mw_mixer_find(const mw_mixer *mixer, uint32_t speaker);
void mw_mixer_free(mw_mixer *mixer);
