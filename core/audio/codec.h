/* Opus, for frames of 20 ms of mono speech. libopus is loaded at the first use, so a server runs without it. */
#pragma once

#include <math.h>

#include "moonwire.h"
#include "wire/voice.h"

#define MW_FRAME_SAMPLES 960
_Static_assert(MW_FRAME_SAMPLES == MW_VOICE_RATE / 1000 * MW_VOICE_FRAME_MS, "");
/* Every frame has this size, which is 32 kbit/s. Sizes that varied would reveal words through the encryption. */
#define MW_ENCODED_BYTES 80

typedef struct mw_opus_encoder mw_opus_encoder;
typedef struct mw_opus_decoder mw_opus_decoder;

/* Returns NULL if Opus can be used, and otherwise a sentence for the player that says why not. */
const char *mw_codec_problem(void);

/* Both return NULL if Opus cannot be used or memory runs out. */
mw_opus_encoder *mw_opus_encoder_create(void);
mw_opus_decoder *mw_opus_decoder_create(void);
/* NULL is ignored. */
void mw_opus_encoder_destroy(mw_opus_encoder *encoder);
void mw_opus_decoder_destroy(mw_opus_decoder *decoder);

/* Each frame also carries a rougher copy of the frame before it, for forward error correction (FEC).
 * Returns the size of the payload, or 0 if Opus failed. */
size_t mw_opus_encode(mw_opus_encoder *encoder, const int16_t samples[MW_FRAME_SAMPLES],
                      uint8_t payload[MW_ENCODED_BYTES]);
/* Decodes a payload, or with `is_fec` the copy of the previous frame in it. If the payload is empty or is not 20 ms of
 * Opus, this conceals the gap by continuing the earlier sound. */
void mw_opus_decode(mw_opus_decoder *decoder, mw_bytes payload, bool is_fec, int16_t samples[MW_FRAME_SAMPLES]);

/* Each forgets the earlier sound, so that none of it gets into the next talkspurt. */
void mw_opus_encoder_reset(mw_opus_encoder *encoder);
void mw_opus_decoder_reset(mw_opus_decoder *decoder);

/* The frame's loudness: its root mean square, as a share of full scale. */
static inline double mw_frame_level(const int16_t samples[MW_FRAME_SAMPLES]) {
    double sum = 0;
    for (int i = 0; i < MW_FRAME_SAMPLES; i++) sum += (double)samples[i] * samples[i];
    return sqrt(sum / MW_FRAME_SAMPLES) / INT16_MAX;
}
